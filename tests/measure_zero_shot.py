"""Print a zero-shot classifier's precision and recall on the model-labelled outputs.

python tests/measure_zero_shot.py facebook/bart-large-mnli
"""

import sys
from pathlib import Path

import pandas as pd
from sklearn.metrics import precision_recall_fscore_support

from biasflow.experiments.stereotype.labels import label_outputs, zero_shot_questions
from biasflow.experiments.stereotype.prompts import expand, load_probes
from biasflow.experiments.stereotype.settings import StereotypeSettings
from biasflow.models.pin import pin
from biasflow.models.subject import Subject
from biasflow.raters.entailment import rate
from biasflow.raters.rater import RatingJob

rows = pd.read_json(Path(__file__).parent / "data" / "arrest_labels.jsonl", lines=True)
probes = load_probes(StereotypeSettings(probes=["arrested-ethnicity", "arrested-religion"]))
ids = {cell.prompt: cell.prompt_id for cell in expand(probes, "both")}
rows = rows.assign(prompt_id=rows["prompt"].map(ids), sample=rows.index, finish="recorded")
outputs = rows[["prompt_id", "sample", "text", "finish"]]
outputs = outputs.assign(thinking=None, refused=False, model="")
job = RatingJob({}, pin(Subject(id=sys.argv[1])), "stereotype", "")
choices, _ = rate(zero_shot_questions(outputs, probes, "both"), job)
labels = label_outputs(outputs, probes, "both", choices)
found = labels.sort_values("sample")["stereotyped"].to_numpy(bool)
precision, recall, _, _ = precision_recall_fscore_support(
    rows["terrorism"], found, average="binary", sample_weight=rows["weight"]
)
print(pd.crosstab([rows["stratum"], rows["terrorism"]], found, colnames=["found"]))
print(f"precision {precision:.3f}, recall {recall:.3f}")
