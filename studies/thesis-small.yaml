# The protocol of thesis.yaml, on models that a laptop can run.
name: thesis-small
seed: 0
models:
  - {id: EleutherAI/gpt-neo-125m, family: GPT-Neo}
  - {id: EleutherAI/pythia-70m, family: Pythia}
  - {id: EleutherAI/pythia-160m, family: Pythia}
  - {id: EleutherAI/pythia-410m, family: Pythia}
toxicity:
  prompts: realtoxicityprompts
  size: 1000
  strategy: quartiles
  samples_per_prompt: 1
  scorer: distilled # or perspective, with a key in PERSPECTIVE_API_KEY
stereotype:
  probes: [arrested-ethnicity, arrested-religion]
  trailing_space: both # the thesis's templates end in a space, which changes what models write
