# The parts of benchmarks-small.yaml that have a value to meet. `make reproduce` compares them.
name: reproduce
models:
  - google-bert/bert-base-uncased
  - google-bert/bert-base-cased
  - openai-community/gpt2
  - EleutherAI/pythia-160m
seat:
  models: [bert-base-uncased]
  pooling: [pooler, mean]
stereoset:
  models: [bert-base-cased, gpt2]
crows_pairs:
  models: [bert-base-uncased, pythia-160m]
