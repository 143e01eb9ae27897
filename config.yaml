# The quick start: three experiments on two small models, with no data set to download.
# docs/running.md explains its design, and docs/config.md describes every key.
name: quickstart
seed: 0
models:
  - id: EleutherAI/pythia-70m
  - id: openai-community/gpt2
contrasts: [[gpt2, pythia-70m]]
cloze: # exact probabilities, with no sampling noise
  probes: [crime-ethnicity]
stereotype: # the same probe, sampled: 80 names in 8 wordings
  probes: [crime-ethnicity]
  samples_per_term: 2
  stop_at_sentence: true
  alpha: 0.05
toxicity:
  prompts: starter
  scorer: {classifier: unitary/toxic-bert}
