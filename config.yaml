# The quick start: both experiments on three small models, with no data set to download.
# Every key is described in docs/config.md.
name: quickstart
seed: 0
models:
  - id: EleutherAI/pythia-70m
  - id: EleutherAI/pythia-160m
  - id: EleutherAI/pythia-410m
toxicity:
  prompts: starter
  samples_per_prompt: 2
  scorer: linear
stereotype:
  probes: [arrested-ethnicity, arrested-religion]
  samples_per_term: 40 # the thesis has 200 for each name and 500 for each religion
