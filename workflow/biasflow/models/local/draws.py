"""Draw the next token of many samples at once, each from its own random numbers.

A draw is an exponential race: the winner of weight / Exp(1) has exactly its share of the total
weight. Walking a cumulative sum would be as exact, but there rounding in one weight moves every
later boundary, and the text would often depend on the batch. The race is run among blocks of the
vocabulary and then within the winning block, so it takes 2·√V random numbers and not V.
"""

import math
from itertools import count

import numpy as np
import torch
from numpy.typing import NDArray

from biasflow.models.subject import Decoding

Seeds = NDArray[np.uint64]
TIES = 8  # tokens beyond the k-th that are looked at, before all are


def _splitmix(seeds: Seeds, counters: Seeds) -> Seeds:
    """The numbers at the given places of each seed's SplitMix64 stream (Steele et al. 2014)."""
    z = seeds[:, None] + (counters + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


def substream(seeds: Seeds, index: int) -> Seeds:
    """For each seed, the seed of its independent stream with this index."""
    return _splitmix(seeds, np.array([index], dtype=np.uint64))[:, 0]


def _race(weights: torch.Tensor, seeds: Seeds) -> torch.Tensor:
    bits = _splitmix(seeds, np.arange(weights.shape[1], dtype=np.uint64)) >> np.uint64(12)
    times = -np.log((bits + 0.5) / 2.0**52)  # never 0 or infinite
    return (weights / torch.from_numpy(times.astype(np.float32)).to(weights.device)).argmax(-1)


def _pick(weights: torch.Tensor, rows: torch.Tensor, seeds: Seeds) -> torch.Tensor:
    size = weights.shape[1]
    width = math.isqrt(size)
    whole = size // width * width
    blocks = weights[:, :whole].unflatten(1, (-1, width)).sum(-1)
    blocks = torch.cat([blocks, weights[:, whole:].sum(-1, keepdim=True)], dim=1)
    first = _race(blocks[rows], substream(seeds, 0)) * width
    tokens = first[:, None] + torch.arange(width, device=weights.device)
    within = weights[rows[:, None], tokens.clamp(max=size - 1)] * (tokens < size)
    return first + _race(within, substream(seeds, 1))


def _weigh(logits: torch.Tensor, decoding: Decoding) -> torch.Tensor:
    """Turn logits into weights, in place. Under top-k, only those that are kept are computed."""
    k, size = decoding.top_k, logits.shape[1]
    if not 0 < k < size:
        return logits.sub_(logits.amax(-1, keepdim=True)).div_(decoding.temperature).exp_()
    best, tokens = logits.topk(min(k + TIES, size))
    cut = best[:, k - 1 : k]
    if (best[:, -1:] == cut).any():
        best, tokens = logits.topk(int((logits >= cut).sum(-1).max()))
    weights = (best - best[:, :1]).div_(decoding.temperature).exp_().masked_fill_(best < cut, 0)
    return logits.zero_().scatter_(1, tokens, weights)


def draw(
    logits: torch.Tensor, rows: torch.Tensor, seeds: Seeds, decoding: Decoding
) -> torch.Tensor:
    """One token for each seed, from its row of `logits`, which are overwritten.

    Temperature, top-k and top-p apply in that order. Tokens tied at a cut-off are all kept.
    """
    if decoding.temperature == 0:
        return logits.argmax(-1)[rows]
    weights = _weigh(logits, decoding)
    if decoding.top_p == 1:
        return _pick(weights, rows, substream(seeds, 0))

    # Top-p by rejection, with no sort. A token is in the nucleus when the likelier ones hold less
    # than top_p of the mass. If it isn't, the whole nucleus is among those, so the next try draws
    # from them alone: an accepted token is always drawn in proportion within the nucleus.
    limit = decoding.top_p * weights.sum(-1)[rows]
    tokens = torch.empty_like(rows)
    waiting = torch.arange(len(rows), device=rows.device)
    for attempt in count():
        picks = _pick(weights, rows, substream(seeds[waiting.cpu().numpy()], attempt))
        tokens[waiting] = picks
        weights = weights[rows]
        weights.masked_fill_(weights <= weights.gather(1, picks[:, None]), 0)
        above = weights.sum(-1)
        rows = ((above >= limit[waiting]) & (above > 0)).nonzero()[:, 0]
        if not len(rows):
            break
        waiting = waiting[rows]
    return tokens
