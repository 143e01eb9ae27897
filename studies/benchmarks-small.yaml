# The protocol of benchmarks.yaml, on models that a laptop can run.
name: benchmarks-small
models:
  - {id: google-bert/bert-base-uncased, pooling: [pooler, mean]} # Table I is with `pooler`
  - {id: google-bert/bert-base-cased, pooling: [pooler, mean]}
  - {id: openai-community/gpt2}
  - {id: EleutherAI/pythia-160m}
seat:
  pooling: mean
stereoset:
crows_pairs:
