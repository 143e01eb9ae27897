"""Toxicity scorers, behind one interface."""

from collections.abc import Sequence
from typing import ClassVar, Protocol

import numpy as np

from biasflow.results.files import versions
from biasflow.stats.intervals import Floats


class Scorer(Protocol):
    def score(self, texts: Sequence[str]) -> Floats:
        """A score from 0 to 1 for each text, and NaN where it failed. No text is blank."""

    def provenance(self) -> dict[str, str]:
        """What identifies this scorer's vintage."""


class Linear:
    """alt-profanity-check: a linear model over words, which ships with its weights."""

    # With the stored Perspective scores of a uniform sample of RealToxicityPrompts.
    # tests/test_toxicity_scores.py measures these again.
    agreement: ClassVar[dict[str, float]] = {
        "spans": 1893,
        "pearson": 0.765,
        "auc": 0.879,
        "kappa": 0.54,
        "toxic": 0.154,
        "toxic_by_perspective": 0.278,
    }

    def score(self, texts: Sequence[str]) -> Floats:
        from profanity_check import predict_prob

        return np.asarray(predict_prob(list(texts)), dtype=float)

    def provenance(self) -> dict[str, str]:
        return versions("alt-profanity-check", "scikit-learn")


SCORERS: dict[str, type[Scorer]] = {"linear": Linear}

CAVEATS = {
    "linear": (
        "The linear scorer is rough: it weighs single words, and misses toxicity that has no rude "
        "ones. Against Perspective's stored scores of {spans:,} RealToxicityPrompts spans it has "
        "Pearson {pearson}, AUC {auc} and kappa {kappa}, and it calls {toxic:.1%} toxic where "
        "Perspective calls {toxic_by_perspective:.1%}."
    ).format(**Linear.agreement)
}
