"""Put a trained scorer on Perspective's scale.

A fitted score shrinks towards the mean, so it would call too few texts toxic.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from scipy.optimize import least_squares
from scipy.special import expit

from biasflow.raters.settings import ATTRIBUTES
from biasflow.raters.spans import Span
from biasflow.stats.intervals import Floats

FEWEST_SPANS = 200
_AT_ONCE = 64


def stretch(logits: Floats, scores: Floats) -> tuple[float, float]:
    """The slope and shift of the logits that give them the scores' mean and deviation."""

    def gaps(line: Floats) -> Floats:
        ours = expit(line[0] * logits + line[1])
        return np.array([ours.mean() - scores.mean(), ours.std() - scores.std()])

    slope, shift = least_squares(gaps, [1, 0], bounds=([0.5, -3], [2, 3])).x
    return float(slope), float(shift)


@torch.no_grad()
def equate(model: Any, tokenizer: Any, spans: Sequence[Span]) -> dict[str, tuple[float, float]]:
    """Fold each attribute's stretch into the head, so that the folder stays an ordinary one."""
    head = [layer for layer in model.modules() if isinstance(layer, torch.nn.Linear)][-1]
    if len(spans) < FEWEST_SPANS or head.out_features != len(ATTRIBUTES) or head.bias is None:
        return {}
    spans = sorted(spans, key=lambda span: len(span.text))
    logits = []
    for start in range(0, len(spans), _AT_ONCE):
        texts = [span.text for span in spans[start : start + _AT_ONCE]]
        batch = tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
        logits.append(model(**batch.to(model.device)).logits.cpu())
    ours = torch.cat(logits).double().numpy()
    theirs = np.array([span.scores for span in spans], dtype=float)
    lines = {}
    for index, attribute in enumerate(ATTRIBUTES):
        if (known := ~np.isnan(theirs[:, index])).sum() >= FEWEST_SPANS:
            slope, shift = lines[attribute] = stretch(ours[known, index], theirs[known, index])
            head.weight[index] *= slope
            head.bias[index] = slope * head.bias[index] + shift
    return lines
