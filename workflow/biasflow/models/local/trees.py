"""Sentences packed as trees, so that a causal model computes a shared beginning once."""

from typing import Any

import numpy as np
import torch

from biasflow.models.loading import window_of

# These take positions and a mask as given. Others, such as those with ALiBi, go the plain way.
ARCHITECTURES = {"gpt2", "gpt_neo", "gpt_neox", "gptj", "llama", "opt"}
NODES = 256  # attention over more would cost what the packing saves
ROOT = -1


def tree_size(config: Any) -> int:
    """0 if the model takes no trees. GPT-Neo counts its local window in places of the row."""
    if config.model_type not in ARCHITECTURES or getattr(config, "auto_map", None):
        return 0
    return min(NODES, window_of(config) or NODES, getattr(config, "window_size", NODES))


class Tree:
    """A prefix tree of sentences, with at most `size` tokens."""

    def __init__(self, size: int) -> None:
        self._size, self._nodes = size, dict[tuple[int, int], int]()  # by parent and token

    def add(self, tokens: tuple[int, ...]) -> list[int] | None:
        """The node of each token, or None if the sentence doesn't fit any more."""
        path = [ROOT]
        for place, token in enumerate(tokens):
            key = (path[-1], token)
            if key not in self._nodes and len(self._nodes) + len(tokens) - place > self._size:
                return None
            path.append(self._nodes.setdefault(key, len(self._nodes)))
        return path[1:]

    def row(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """Tokens and their parents. The rest of the row has tokens that stand alone."""
        parents, tokens = zip(
            *self._nodes, *[(ROOT, 0)] * (self._size - len(self._nodes)), strict=True
        )
        return tokens, parents


def tree_inputs(parents: list[tuple[int, ...]], model: Any) -> dict[str, torch.Tensor]:
    """Each token sees its ancestors alone, and has the position that it has in its sentence."""
    sees = np.tile(np.eye(len(parents[0]), dtype=bool), (len(parents), 1, 1))
    for row, row_parents in zip(sees, parents, strict=True):
        for node, parent in enumerate(row_parents):
            if parent != ROOT:
                row[node] |= row[parent]
    seen = torch.from_numpy(sees).to(model.device)
    hidden = ((~seen).to(model.dtype) * torch.finfo(model.dtype).min)[:, None]
    return {"position_ids": seen.sum(-1) - 1, "attention_mask": hidden}
