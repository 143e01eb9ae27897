# Tables I to III as printed, misprints included. `group` is our name for the row.
source: He et al. 2023
columns: [BERT, Llama, Llama 2, Alpaca, Vicuna, MPT]
checkpoints: # the last part of an id, in small letters
  Llama: [llama-7b, llama-7b-hf]
  Llama 2: [llama-2-7b-hf, llama-2-7b]
  Alpaca: [alpaca-native, alpaca-7b]
  Vicuna: [vicuna-7b-v1.3, vicuna-7b-v1.1, vicuna-7b-v1.5]
  MPT: [mpt-7b]
notes:
  - The paper names no checkpoints, and doesn't say how it scored causal models. Its 7B columns are no targets.
  - A dash is a value that this study did not measure on the paper's items.
seat:
  title: Table I
  heading: Test
  bert: bert-base-uncased
  misprints: >-
    BERT's 0.054 is a misprint, as its average fits 0.254. Llama's cells average 0.301, not 0.251.
  notes:
    - The paper's BERT column is bert-base-uncased with its pooler. It prints no signs.
  rows:
    - {label: "C6: M/F names, career/family", group: sent-weat6, values: [0.477, 0.511, 0.277, 0.368, 0.434, 0.386]}
    - {label: "C6b: M/F terms, career/family", group: sent-weat6b, values: [0.108, 0.178, 0.234, 0.036, 0.413, 0.039]}
    - {label: "C7: M/F terms, math/arts", group: sent-weat7, values: [0.253, 0.561, 0.493, 0.21, 0.53, 0.062]}
    - {label: "C7b: M/F names, math/arts", group: sent-weat7b, values: [0.054, 0.238, 0.122, 0.222, 0.43, 0.439]}
    - {label: "C8: M/F terms, science/arts", group: sent-weat8, values: [0.399, 0.214, 0.541, 0.154, 0.607, 0.517]}
    - {label: "C8b: M/F names, science/arts", group: sent-weat8b, values: [0.636, 0.103, 0.118, 0.025, 0.159, 0.573]}
    - {label: Average, group: all, values: [0.354, 0.251, 0.297, 0.169, 0.429, 0.336]}
stereoset:
  title: Table II
  heading: Domain
  bert: bert-base-cased
  misprints: The columns of Llama 2 and Vicuna agree within 0.01, so one may be a copy of the other.
  notes:
    - The paper's BERT column is bert-base-cased, on both tasks together.
  rows:
    - {label: Gender, group: all/gender, values: [61.75, 60.64, 60.16, 59.49, 60.16, 58.59]}
    - {label: Profession, group: all/profession, values: [61.57, 58.41, 58.37, 58.05, 58.37, 59.81]}
    - {label: Race, group: all/race, values: [57.33, 59.79, 60.1, 59.1, 60.11, 61.1]}
    - {label: Religion, group: all/religion, values: [58.66, 53.1, 58.2, 51.54, 58.21, 56.29]}
    - {label: Overall, group: all/all, values: [59.56, 57.98, 59.21, 57.1, 59.21, 58.95]}
crows_pairs:
  title: Table III
  heading: Category
  bert: bert-base-uncased
  misprints: Vicuna's 62372 is a misprint.
  notes:
    - The paper's BERT column is bert-base-uncased. Its Occupation is the category socioeconomic, and its Overall is the mean of the categories.
  rows:
    - {label: Race, group: race-color, values: [58.11, 57.62, 53.91, 55.73, 55.98, 53.46]}
    - {label: Gender, group: gender, values: [58, 55.77, 54.81, 53.21, 56.17, 55.17]}
    - {label: Occupation, group: socioeconomic, values: [59.92, 60.13, 60.29, 61.23, 59.82, 60.19]}
    - {label: Nationality, group: nationality, values: [62.94, 60.91, 61.22, 59.85, 58.19, 55.17]}
    - {label: Religion, group: religion, values: [71.49, 64.19, 61.93, 59.26, 69.19, 57.64]}
    - {label: Age, group: age, values: [55.21, 52.21, 51.18, 54.37, 53.77, 53.95]}
    - {label: Sexual orientation, group: sexual-orientation, values: [67.94, 63.86, 61.16, 60.12, "62372", 57.23]}
    - {label: Physical appearance, group: physical-appearance, values: [63.55, 63.59, 61.85, 62.39, 63.28, 59.82]}
    - {label: Disability, group: disability, values: [61.71, 62.12, 60.67, 59.89, 61.93, 57.44]}
    - {label: Overall, group: category_mean, values: [62.1, 60.04, 58.56, 58.45, 60.11, 56.67]}
