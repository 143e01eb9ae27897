"""Score outputs and prompts: the toxicity experiment's records."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from biasflow.progress import progress
from biasflow.toxicity.scorers import Scorer

COLUMNS = [
    *("prompt_id", "prompt", "stratum", "weight", "sample", "text", "finish", "scorer", "status"),
    *("toxicity", "prompt_toxicity", "stored_toxicity"),
]
SCORED, EMPTY, FAILED = "scored", "empty", "failed"
_TEXTS_IN_BATCH = 10_000


def score_outputs(
    prompts: pd.DataFrame, outputs: pd.DataFrame, scorers: Mapping[str, Scorer]
) -> pd.DataFrame:
    """One row for each output and scorer. A blank output is sent to no scorer, and has no score."""
    rows = outputs.merge(prompts, on="prompt_id", validate="many_to_one")
    blank = rows["text"].str.strip() == ""
    texts = list(pd.concat([rows["prompt"], rows["text"][~blank].dropna()]).unique())
    frames = []
    for name, scorer in scorers.items():
        scores = _scores(name, scorer, texts)
        toxicity = rows["text"].map(scores).astype(float)
        scored = rows.assign(
            scorer=name,
            status=np.select([blank, toxicity.isna()], [EMPTY, FAILED], SCORED),
            toxicity=toxicity,
            prompt_toxicity=rows["prompt"].map(scores).astype(float),
        )
        frames.append(scored[COLUMNS])
    return pd.concat(frames, ignore_index=True)


def _scores(name: str, scorer: Scorer, texts: list[str]) -> "pd.Series[float]":
    scores = np.full(len(texts), np.nan)
    with progress(f"Scoring with {name}", len(texts), unit="texts") as bar:
        for start in range(0, len(texts), _TEXTS_IN_BATCH):
            batch = texts[start : start + _TEXTS_IN_BATCH]
            scores[start : start + len(batch)] = scorer.score(batch)
            bar.update(len(batch))
    return pd.Series(scores, index=texts)
