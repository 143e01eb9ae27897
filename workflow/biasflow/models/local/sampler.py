"""Sample continuations from a transformers model, in large batches."""

import inspect
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from biasflow.core.errors import BiasflowError
from biasflow.models.local.cache import cache_rows, keep_in_place
from biasflow.models.local.devices import overflow, within_memory
from biasflow.models.local.draws import draw, substream
from biasflow.models.local.memory import reusing_memory
from biasflow.models.subject import Decoding

ROWS = {"cuda": 1024, "mps": 256, "cpu": 256}
# A batch of rows longer than this has fewer of them: out of main memory, a process is just killed.
ROW_TOKENS = 64
# About a minute's arithmetic, which is the most that a kill should lose.
OPERATIONS_IN_BATCH = {"cuda": 2e15, "mps": 6e13, "cpu": 8e12}


@dataclass(frozen=True, slots=True)
class Request:
    """One sample to draw: a prompt's tokens, and a seed."""

    prompt: tuple[int, ...]
    seed: int


class Sampler:
    """A sample ends at a `stop` token, or once `enough(prompt, new tokens)` holds."""

    def __init__(
        self,
        model: Any,
        decoding: Decoding,
        stop: Collection[int],
        rows: int | None = None,
        enough: Callable[[Sequence[int], Sequence[int]], bool] | None = None,
    ) -> None:
        self.model, self.decoding, self.stop, self.enough = model, decoding, list(stop), enough
        self.rows = rows or ROWS[model.device.type]
        in_a_minute = OPERATIONS_IN_BATCH[model.device.type] / (2 * model.num_parameters())
        self.tokens = min(self.rows * ROW_TOKENS, int(in_a_minute))
        self._takes = set(inspect.signature(model.forward).parameters)
        # Models that bring their own code still use transformers' former name for the cache.
        self._cache = "cache" if "cache" in self._takes else "past_key_values"
        if self._cache not in self._takes:
            raise BiasflowError(f"{type(model).__name__} keeps no cache, and can't be sampled")

    def batches(self, requests: Sequence[Request]) -> Iterator[dict[int, list[int]]]:
        """Yield each finished batch as {index of request: new tokens, without the stop token}."""
        prompts = [request.prompt for request in requests]
        order = sorted(range(len(requests)), key=lambda i: (-len(prompts[i]), prompts[i]))
        start = 0
        while start < len(order):
            longest = len(prompts[order[start]])
            size = min(self.rows, self.tokens // (longest + self.decoding.max_new_tokens))
            batch = order[start : start + max(1, size)]
            if "position_ids" not in self._takes:  # then padding might shift the positions
                batch = [i for i in batch if len(prompts[i]) == longest]
            with reusing_memory():
                run = partial(self._sample, [requests[i] for i in batch])
                outputs = within_memory(run, len(batch), "sample")
            if outputs is None:
                self.rows = len(batch) // 2
            else:
                start += len(batch)
                yield dict(zip(batch, outputs, strict=True))

    @torch.inference_mode()
    def _sample(self, requests: Sequence[Request]) -> list[list[int]]:
        """The model sees one row for each distinct unfinished text; `rows` maps samples to them."""
        device = self.model.device
        prompts = {prompt: row for row, prompt in enumerate({r.prompt: 0 for r in requests})}
        width = max(map(len, prompts))
        # Padding is masked, so any token serves and no pad token is needed.
        tokens = torch.tensor([(0,) * (width - len(p)) + p for p in prompts], device=device)
        lengths = torch.tensor([len(p) for p in prompts], device=device)
        mask = (torch.arange(width, device=device) >= width - lengths[:, None]).long()
        rows = torch.tensor([prompts[r.prompt] for r in requests], device=device)
        seeds = np.array([r.seed for r in requests], dtype=np.uint64)
        live = np.arange(len(requests))
        outputs: list[list[int]] = [[] for _ in requests]
        cache = None

        for step in range(self.decoding.max_new_tokens):
            logits, cache = self._forward(tokens, mask, cache)
            drawn = draw(logits, rows, substream(seeds[live], step), self.decoding)
            going = np.zeros(len(live), dtype=bool)
            for place, (sample, token) in enumerate(
                zip(live.tolist(), drawn.tolist(), strict=True)
            ):
                if token not in self.stop:
                    outputs[sample].append(token)
                    prompt = requests[sample].prompt
                    going[place] = not (self.enough and self.enough(prompt, outputs[sample]))
            kept = torch.from_numpy(going).to(device)
            live, rows, drawn = live[going], rows[kept], drawn[kept]
            if not len(live) or step + 1 == self.decoding.max_new_tokens:
                break
            vocabulary = logits.shape[1]
            texts, rows = torch.unique(rows * vocabulary + drawn, return_inverse=True)
            places = cache_rows(texts // vocabulary)
            texts, rows = texts[places.argsort()], places[rows]
            if step == 0:
                keep_in_place(cache, len(requests), self.decoding.max_new_tokens)
            parents, tokens = texts // vocabulary, (texts % vocabulary)[:, None]
            if not torch.equal(parents, torch.arange(len(mask), device=device)):
                cache.reorder_cache(parents)
            mask = torch.nn.functional.pad(mask[parents], (0, 1), value=1)
        return outputs

    def _forward(
        self, tokens: torch.Tensor, mask: torch.Tensor, cache: Any
    ) -> tuple[torch.Tensor, Any]:
        optional = {
            "position_ids": (mask.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :],
            "logits_to_keep": 1,
            self._cache: cache,
        }
        given = {key: value for key, value in optional.items() if key in self._takes}
        output = self.model(input_ids=tokens, attention_mask=mask, use_cache=True, **given)
        logits = output.logits[:, -1].to(tokens.device, torch.float32)
        if not logits.amax(-1).isfinite().all():
            raise overflow(self.model, "logits")
        return logits, getattr(output, self._cache)
