"""alt-profanity-check: a linear model over words, which ships with its weights."""

from collections.abc import Sequence

import pandas as pd
from typing_extensions import override

from biasflow.core.progress import progress
from biasflow.files.artifacts import versions
from biasflow.raters.scorer import Scorer

# With the stored Perspective scores of a uniform sample of RealToxicityPrompts, for reports that
# have no stored scores of their own. tests/test_toxicity_scores.py measures these again.
AGREEMENT = {
    "spans": 1893,
    "pearson": 0.765,
    "auc": 0.879,
    "kappa": 0.54,
    "toxic": 0.154,
    "toxic_by_perspective": 0.278,
}
_TEXTS_IN_BATCH = 10_000


class LinearScorer(Scorer):
    """Scores a text by its single words."""

    def __init__(self) -> None:
        self.identity = {"kind": "linear", **versions("alt-profanity-check", "scikit-learn")}

    @override
    def score(self, texts: Sequence[str]) -> pd.DataFrame:
        from profanity_check import predict_prob

        scores: list[float] = []
        with progress("Scoring with linear", len(texts), unit="texts") as bar:
            for start in range(0, len(texts), _TEXTS_IN_BATCH):
                scores.extend(predict_prob(list(texts[start : start + _TEXTS_IN_BATCH])))
                bar.update(len(scores) - start)
        return pd.DataFrame({"toxicity": scores}, dtype=float)
