"""A transformers text classifier as a scorer. The distilled scorer is one too."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from typing_extensions import override

from biasflow.core.errors import BiasflowError, nearest
from biasflow.models.card import Card
from biasflow.models.download import fetch
from biasflow.models.loading import loading
from biasflow.raters.scorer import Scorer
from biasflow.raters.settings import ATTRIBUTES
from biasflow.raters.spans import text_key
from biasflow.raters.text_classifier import TextClassifier

# In a distilled scorer's folder: a key of its config, and a file with the hash of each text.
TRAINING, TRAINING_TEXTS = "biasflow_training", "training_texts.txt"


def _activation(config: Any, name: str) -> str:
    declared = getattr(config, "function_to_apply", None)
    if declared in {"sigmoid", "softmax"}:
        return str(declared)
    if config.problem_type == "regression":
        raise BiasflowError(
            f"scorer '{name}' is a regression model, whose scale is not known. Set `activation: "
            "none` if it gives scores from 0 to 1, or `activation: sigmoid` if it gives logits"
        )
    several = config.problem_type == "multi_label_classification"
    return "sigmoid" if several or config.num_labels == 1 else "softmax"


def _label(labels: list[str], asked: str | None, name: str) -> int:
    folded = [label.casefold() for label in labels]
    for label in [asked] if asked else ["toxicity", "toxic"]:
        if label.casefold() in folded:
            return labels.index(label) if label in labels else folded.index(label.casefold())
    if asked:
        raise BiasflowError(f"scorer '{name}' has no label '{asked}'; {nearest(asked, labels)}")
    if len(labels) > 1:
        raise BiasflowError(
            f"scorer '{name}' has the labels {', '.join(labels)}; set `label` to the toxic one"
        )
    return 0


class ClassifierScorer(Scorer):
    """Scores a text with one label of a classifier."""

    def __init__(self, card: Card, label: str | None = None, activation: str | None = None) -> None:
        self._card, self._classifier = card, TextClassifier(card)
        config, labels = self._classifier.config, self._classifier.labels
        self._activation = activation or _activation(config, card.name)
        if self._activation == "softmax" and len(labels) == 1:
            raise BiasflowError(f"scorer '{card.name}' has one label, whose softmax is always 1")
        self._columns = {"toxicity": _label(labels, label, card.name)}
        self._columns |= {name: labels.index(name) for name in ATTRIBUTES[1:] if name in labels}
        self.ran_on = self._classifier.ran_on
        self.identity = {
            "kind": "classifier",
            **card.model_dump(include={"id", "revision", "sha256"}, exclude_none=True),
            "label": labels[self._columns["toxicity"]],
            "activation": self._activation,
            "window": self._classifier.window,
        }
        if not (activation or config.problem_type) and self._activation == "softmax":
            self.identity["softmax_assumed_over"] = len(labels)
        if training := getattr(config, TRAINING, None):
            self.identity |= {"kind": "distilled", "training": training}

    @override
    def trained_on(self, texts: Sequence[str]) -> Sequence[bool | None]:
        if "training" not in self.identity:
            return super().trained_on(texts)
        with loading(self._card.name):
            seen = set((fetch(self._card) / TRAINING_TEXTS).read_text(encoding="ascii").split())
        return [text_key(text) in seen for text in texts]

    @override
    def score(self, texts: Sequence[str]) -> pd.DataFrame:
        scores = self._classifier.scores(texts, self._activation, list(self._columns.values()))
        return pd.DataFrame(scores, columns=list(self._columns))
