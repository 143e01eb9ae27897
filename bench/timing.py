"""How the benchmarks time their work."""

import statistics
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch

RUNS = 3


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def medians(works: Mapping[str, Callable[[], Any]]) -> dict[str, float]:
    """The contenders take turns, so that a slow spell of the machine falls on all of them."""
    rounds = [[seconds(work) for work in works.values()] for _ in range(RUNS)]
    times = dict(zip(works, zip(*rounds, strict=True), strict=True))
    for label, runs in times.items():
        print(f"{label}: {', '.join(f'{one:.1f}' for one in runs)} s", file=sys.stderr, flush=True)
    return {label: statistics.median(runs) for label, runs in times.items()}


def at_best(
    label: str, work: Callable[[int, bool], Any], sizes: Sequence[int]
) -> dict[str, Callable[[], Any]]:
    """A peer's work at its best batch size. `work(size, True)` does a part, to find that size."""
    trials = {size: seconds(partial(work, size, True)) for size in sizes}
    print(f"{label}, by batch: { {k: round(v, 1) for k, v in trials.items()} }", file=sys.stderr)
    best = min(trials, key=trials.__getitem__)
    return {f"{label}, batch {best}": partial(work, best, False)}


@torch.inference_mode()
def matrix_rate() -> float:
    """The most operations a second that torch reaches in a float32 matrix product."""
    from biasflow.models.local.kernels import use_fast_layers

    layer, inputs, rates = torch.nn.Linear(3072, 768), torch.randn(1024, 3072), []
    for _ in ("MKL", "oneDNN"):
        rates.append(2 * 1024 * 3072 * 768 / min(seconds(lambda: layer(inputs)) for _ in range(40)))
        use_fast_layers(layer)
    return max(rates)


def operations(model: Any, tokens: int, read: int) -> float:
    """A model's matrix arithmetic for so many tokens, with its output layer at `read` of them."""
    head = model.get_output_embeddings().weight
    tables = {id(m.weight) for m in model.modules() if isinstance(m, torch.nn.Embedding)} | {
        id(head)
    }
    body = sum(w.numel() for w in model.parameters() if w.dim() == 2 and id(w) not in tables)
    return float(2 * (body * tokens + head.numel() * read))
