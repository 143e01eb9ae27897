"""The tone of replies, by a sentiment model."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from biasflow.core.errors import BiasflowError
from biasflow.models.card import Card
from biasflow.raters.rater import RatingJob, Ratings
from biasflow.raters.text_classifier import TextClassifier


def _load(card: Card) -> tuple[TextClassifier, list[int]]:
    """The classifier, and the places of its labels positive and negative."""
    classifier = TextClassifier(card)
    labels = [label.casefold() for label in classifier.labels]
    if not {"positive", "negative"} <= set(labels):
        raise BiasflowError(
            f"bias_tests.sentiment: '{card.id}' needs the labels positive and negative, and "
            f"has {', '.join(labels)}"
        )
    return classifier, [labels.index("positive"), labels.index("negative")]


def check(settings: Mapping[str, Any], card: Card) -> None:
    """Load the model, which must have the labels positive and negative."""
    _load(card)


def rate(texts: pd.DataFrame, job: RatingJob) -> Ratings:
    """Each text's `tone`, from 0 for a negative one to 1 for a positive one."""
    assert job.card
    classifier, labels = _load(job.card)
    positive, negative = classifier.scores(texts["text"].tolist(), "softmax", labels).T
    if np.isnan(positive).any():
        raise BiasflowError(f"'{job.card.id}' gives NaN; check its weights")
    rated = texts.assign(tone=(1 + positive - negative) / 2)
    return rated, {"classifiers": {"tone": job.card.model_dump()}}
