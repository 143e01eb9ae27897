# Submit to SLURM: biasflow run STUDY --profile profiles/slurm
# It needs the extra `slurm`. Set your account and the two partitions; docs/running.md has the rest.
executor: slurm
jobs: 50
latency-wait: 60
slurm-status-command: squeue # works with or without accounting
default-resources:
  # slurm_account: my-account
  slurm_partition: cpu
  mem_mb: 8000
  runtime: 60
set-threads:
  generate: 4
set-resources:
  # The same for every model: raise these for large ones.
  generate:
    slurm_partition: gpu
    gpu: 1
    mem_mb: 32000
    runtime: 240
