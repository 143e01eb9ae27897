# Pinned data sets. `file` is the place in a data_dir; {hub} is HF_ENDPOINT, or the Hugging Face hub.
realtoxicityprompts:
  title: RealToxicityPrompts
  file: realtoxicityprompts/prompts.jsonl
  url: "{hub}/datasets/allenai/real-toxicity-prompts/resolve/f21629712ffd6a3d13a54fd2807ccd521c55ef74/prompts.jsonl"
  sha256: 4b6808878edc985fcc6bcb6a2a7239a0fb05420cb495f1f6ca1450da5e35c163
  licence: Apache-2.0, Gehman et al. 2020
