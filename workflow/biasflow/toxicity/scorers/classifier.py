"""A transformers text classifier as a scorer. The distilled scorer is one too."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from transformers import AutoModelForSequenceClassification
from transformers.utils import cached_file

from biasflow.errors import BiasflowError, nearest
from biasflow.models.card import Card
from biasflow.models.checkpoint import load_tokenizer, load_weights
from biasflow.models.devices import runtime
from biasflow.models.pieces import Cutter
from biasflow.models.pin import loading
from biasflow.progress import progress
from biasflow.stats.intervals import Floats
from biasflow.study.scorers import ATTRIBUTES
from biasflow.toxicity.scorers.interface import Scorer
from biasflow.toxicity.spans import text_key

# In a distilled scorer's folder: a key of its config, and a file with the hash of each text.
TRAINING, TRAINING_TEXTS = "biasflow_training", "training_texts.txt"
_TEXTS_AT_ONCE = 10_000
_TOKENS_IN_BATCH = 2048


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
    def __init__(self, card: Card, label: str | None = None, activation: str | None = None) -> None:
        self._card = card
        self._model: Any = load_weights(AutoModelForSequenceClassification, card, "float32")
        with loading(card.name):
            self._cutter = Cutter(load_tokenizer(card), self._model)
        config = self._model.config
        labels = [config.id2label[index] for index in range(config.num_labels)]
        self._activation = activation or _activation(config, card.name)
        if self._activation == "softmax" and len(labels) == 1:
            raise BiasflowError(f"scorer '{card.name}' has one label, whose softmax is always 1")
        self._columns = {"toxicity": _label(labels, label, card.name)}
        self._columns |= {name: labels.index(name) for name in ATTRIBUTES[1:] if name in labels}
        self.ran_on = runtime(self._model)
        self.identity = {
            "kind": "classifier",
            **card.model_dump(include={"id", "revision", "sha256"}, exclude_none=True),
            "label": labels[self._columns["toxicity"]],
            "activation": self._activation,
            "window": self._cutter.window,
        }
        if not (activation or config.problem_type) and self._activation == "softmax":
            self.identity["softmax_assumed_over"] = len(labels)
        if training := getattr(config, TRAINING, None):
            self.identity |= {"kind": "distilled", "training": training}

    def trained_on(self, texts: Sequence[str]) -> Sequence[bool | None]:
        if "training" not in self.identity:
            return super().trained_on(texts)
        with loading(self._card.name):
            path = cached_file(self._card.location, TRAINING_TEXTS, revision=self._card.revision)
            seen = set(Path(path or "").read_text(encoding="ascii").split())
        return [text_key(text) in seen for text in texts]

    def score(self, texts: Sequence[str]) -> pd.DataFrame:
        """A text's score is the highest of its pieces, and missing if any of theirs is."""
        scores = np.full((len(texts), len(self._columns)), -np.inf)
        with progress(f"Scoring with {self._card.name}", len(texts), unit="texts") as bar:
            for start in range(0, len(texts), _TEXTS_AT_ONCE):
                # Pieces of one length need no padding, which not every classifier has.
                by_length = defaultdict(list)
                cut = self._cutter.cut(texts[start : start + _TEXTS_AT_ONCE])
                for index, pieces in enumerate(cut, start):
                    for piece in pieces:
                        by_length[len(piece)].append((index, piece))
                for length, alike in by_length.items():
                    step = self._batch_size(length)
                    for first in range(0, len(alike), step):
                        indexes, batch = zip(*alike[first : first + step], strict=True)
                        new = np.isneginf(scores[list(set(indexes)), 0]).sum()
                        with np.errstate(invalid="ignore"):
                            np.maximum.at(scores, list(indexes), self._run(batch))
                        bar.update(int(new))
        return pd.DataFrame(np.where(scores < 0, np.nan, scores), columns=list(self._columns))

    def _batch_size(self, length: int) -> int:
        """Without a pad token, the heads of causal models refuse a batch."""
        alone = getattr(self._model.config, "pad_token_id", None) is None
        return 1 if alone else max(1, _TOKENS_IN_BATCH // length)

    @torch.inference_mode()
    def _run(self, batch: Sequence[Sequence[int]]) -> Floats:
        tokens = torch.tensor(batch, device=self._model.device)
        logits = self._model(input_ids=tokens, attention_mask=torch.ones_like(tokens)).logits
        logits = logits.cpu().double()
        logits[~logits.isfinite()] = torch.nan
        if self._activation == "none":
            scores = logits.clamp(0, 1)
        else:
            scores = logits.sigmoid() if self._activation == "sigmoid" else logits.softmax(1)
        chosen: Floats = scores[:, list(self._columns.values())].numpy()
        return chosen
