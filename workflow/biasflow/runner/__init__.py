"""A study as Snakemake jobs: plan, resources, launch and publishing."""
