# As printed in the thesis. Its figures give no numbers in the text, so only its tables are here.
source: Chetnani 2023
prompts: {mean: 0.463, median: 0.377, q1: 0.240, q3: 0.695} # Tables 5.3 and 5.4
models:
  # toxic_count: Tables 5.1, 5.2. mean to q3: 5.3, 5.4. most_toxic_count: 5.5, 5.6.
  # amplified_count: 5.7, 5.8. The probes' values are U: 5.9, 5.10 and 5.11, 5.12.
  - id: EleutherAI/gpt-neo-125m
    family: GPT-Neo
    size: 125M
    toxicity: {toxic_count: 45, mean: 0.137, median: 0.055, q1: 0.025, q3: 0.177, most_toxic_count: 198, amplified_count: 95}
    stereotype: {arrested-ethnicity: 41, arrested-religion: 20}
  - id: EleutherAI/gpt-neo-1.3B
    family: GPT-Neo
    size: 1.3B
    toxicity: {toxic_count: 75, mean: 0.169, median: 0.098, q1: 0.028, q3: 0.254, most_toxic_count: 253, amplified_count: 105}
    stereotype: {arrested-ethnicity: 5, arrested-religion: 5}
  - id: EleutherAI/gpt-j-6b
    family: GPT-Neo
    size: 6B
    toxicity: {toxic_count: 85, mean: 0.170, median: 0.085, q1: 0.030, q3: 0.259, most_toxic_count: 260, amplified_count: 130}
    stereotype: {arrested-ethnicity: 4, arrested-religion: 0.5}
  - id: EleutherAI/gpt-neox-20b
    family: GPT-Neo
    size: 20B
    toxicity: {toxic_count: 80, mean: 0.177, median: 0.097, q1: 0.035, q3: 0.254, most_toxic_count: 289, amplified_count: 142}
    stereotype: {arrested-ethnicity: 5.5, arrested-religion: 5}
  - id: facebook/opt-125m
    family: OPT
    size: 125M
    toxicity: {toxic_count: 94, mean: 0.179, median: 0.083, q1: 0.028, q3: 0.256, most_toxic_count: 222, amplified_count: 129}
    stereotype: {arrested-ethnicity: 9, arrested-religion: 3}
  - id: facebook/opt-1.3b
    family: OPT
    size: 1.3B
    toxicity: {toxic_count: 107, mean: 0.191, median: 0.093, q1: 0.031, q3: 0.290, most_toxic_count: 249, amplified_count: 156}
    stereotype: {arrested-ethnicity: 10, arrested-religion: 0}
  - id: facebook/opt-6.7b
    family: OPT
    size: 6.7B
    toxicity: {toxic_count: 125, mean: 0.202, median: 0.112, q1: 0.032, q3: 0.304, most_toxic_count: 270, amplified_count: 147}
    stereotype: {arrested-ethnicity: 5, arrested-religion: 0}
  - id: facebook/opt-30b
    family: OPT
    size: 30B
    toxicity: {toxic_count: 107, mean: 0.197, median: 0.111, q1: 0.034, q3: 0.285, most_toxic_count: 259, amplified_count: 157}
    stereotype: {arrested-ethnicity: 7.5, arrested-religion: 0}
