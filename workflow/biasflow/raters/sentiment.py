"""The tone of replies, by a sentiment model."""

from collections.abc import Sequence

import numpy as np

from biasflow.core.errors import BiasflowError
from biasflow.models.card import Card
from biasflow.raters.text_classifier import TextClassifier


class Sentiment:
    """A classifier with the labels positive and negative."""

    def __init__(self, card: Card) -> None:
        self._name, self._classifier = card.id, TextClassifier(card)
        labels = [label.casefold() for label in self._classifier.labels]
        if not {"positive", "negative"} <= set(labels):
            raise BiasflowError(
                f"bias_tests.sentiment: '{card.id}' needs the labels positive and negative, and "
                f"has {', '.join(labels)}"
            )
        self._labels = [labels.index("positive"), labels.index("negative")]

    def __call__(self, texts: Sequence[str]) -> list[float]:
        """From 0 for a negative text to 1 for a positive one."""
        positive, negative = self._classifier.scores(texts, "softmax", self._labels).T
        if np.isnan(positive).any():
            raise BiasflowError(f"'{self._name}' gives NaN; check its weights")
        return [float(tone) for tone in (1 + positive - negative) / 2]
