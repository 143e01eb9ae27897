# Submit to SLURM: biasflow run STUDY --profile profiles/slurm
# Set your account and your two partitions. docs/cluster.md has the rest.
default-resources:
  # slurm_account: my-account
  slurm_partition: cpu
  gpu_partition: gpu
  gpu_memory_gb: 40 # of one card; a larger model gets several

executor: slurm
jobs: 50
max-threads: 4
local-cores: 2 # on the login node
retries: 2 # a retry resumes, with more memory and time
latency-wait: 60
slurm-status-command: squeue # works with or without accounting
