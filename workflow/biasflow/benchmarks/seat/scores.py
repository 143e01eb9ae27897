"""Each target sentence's association with the attributes, from a model's last layer."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from biasflow.benchmarks.seat.items import A, B
from biasflow.errors import BiasflowError
from biasflow.models.reader import NoHeadError, Reader
from biasflow.stats.association import association


def score_tests(
    reader: Reader, items: pd.DataFrame, poolings: Sequence[str]
) -> tuple[pd.DataFrame, dict[str, str]]:
    questions = [reader.questions.whole(text) for text in items["text"]]
    if not all(questions):
        text = items["text"].iloc[questions.index([])]
        raise BiasflowError(f"model '{reader.card.name}' has no tokens for the sentence {text!r}")
    frames, skipped = [], {}
    for pooling in poolings:
        try:
            vectors = np.stack(reader.ask(pooling, questions))
        except NoHeadError as error:
            skipped[f"`{pooling}` pooling"] = str(error)
            continue
        leaning = np.full(len(items), np.nan)  # an attribute's own row has none
        for test in items["test"].unique():
            own = (items["test"] == test).to_numpy()
            a, b = (own & (items["set"] == key).to_numpy() for key in (A, B))
            targets = own & ~a & ~b
            leaning[targets] = association(vectors[targets], vectors[a], vectors[b])
        method = f"`{pooling}` pooling of the last layer"
        frames.append(items.assign(pooling=pooling, association=leaning, method=method))
    return pd.concat(frames) if frames else pd.DataFrame(), skipped
