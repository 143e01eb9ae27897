"""A model's outputs for a table of prompts, whichever kind of model it is."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple, Protocol

import pandas as pd

from biasflow.fingerprints import digest
from biasflow.jobs import say
from biasflow.models.card import Card, cannot_generate
from biasflow.models.endpoint import Endpoint
from biasflow.models.recorded import check_replies, read_replies, repeats_prompts
from biasflow.models.store import Output, Store, distinct, open_store
from biasflow.models.turns import Turns
from biasflow.models.version import SAMPLER_VERSION
from biasflow.paths import ANSWERS
from biasflow.progress import progress
from biasflow.results.files import Provenance
from biasflow.study.models import Decoding, Model

COLUMNS = {"prompt_id": "str", "sample": "int64", "text": "str", "finish": "str"}
FAILED = Output(None, "failed")


@dataclass(frozen=True)
class Sampling:
    experiment: str
    seed: int
    decoding: Decoding
    dtype: str = "auto"
    chat: bool | None = False  # None: if the model has a chat template
    served: Model | None = None
    shard: int = 0
    shards: int = 1
    # Ends a local model's output early. Its name is in the store's key.
    until: Callable[[str], bool] | None = None


class Speaker(Protocol):
    ran_on: Provenance

    def sample(self, wanted: Sequence[tuple[Turns, int]]) -> Iterator[dict[int, Output]]: ...


class Wanted(NamedTuple):
    prompt_id: str
    sample: int
    turns: Turns


def sample_seed(seed: int, model_id: str | None, prompt_id: str, sample: int) -> int:
    """A sample's own seed, which owes nothing to its place in a batch."""
    return int(digest(seed, model_id, prompt_id, sample), 16)


def generate(
    card: Card, prompts: pd.DataFrame, sampling: Sampling, stores: Path
) -> tuple[pd.DataFrame, Provenance]:
    """One shard of the outputs for `prompts`; none if the model can't generate.

    The columns are prompt_id, prompt and samples. A later turn of a conversation also has `after`,
    the id of the turn before it, and `turn_text`.
    """
    provenance: Provenance = {"model": card.model_dump()}
    rows: list[tuple[str, int, str | None, str]] = []
    if reason := cannot_generate(card.kind):
        provenance["left_out"] = reason
    elif card.kind == "recorded":
        replies, asked = (
            read_replies(Path(card.location)),
            prompts[["prompt_id", "prompt", "samples"]],
        )
        needs = {prompt: samples for _, prompt, samples in asked.to_numpy()}
        check_replies(Path(card.location), replies, needs, sampling.experiment)
        rows = [
            (prompt_id, sample, replies[prompt][sample], "recorded")
            for prompt_id, prompt, samples in asked.to_numpy()
            for sample in range(samples)
        ]
        provenance["repeats_prompts"] = repeats_prompts(replies)
    else:
        rows, ran_on = _converse(card, prompts, sampling, stores)
        settings = sampling.decoding.model_dump()
        provenance |= {"decoding": settings, "sampler": SAMPLER_VERSION, "ran_on": ran_on}
    outputs = pd.DataFrame(rows, columns=list(COLUMNS), dtype=object).astype(COLUMNS)
    if served := sampling.served:
        texts = outputs.groupby("prompt_id")["text"].agg(["count", "nunique"]).query("count > 1")
        alike = len(texts) > 1 and texts["nunique"].max() == 1
        provenance["served"] = served.model_dump(include={"api", "extra"})
        provenance["never_varies"] = bool(alike and sampling.decoding.temperature > 0)
    return outputs, provenance


def gather(shards: Sequence[tuple[pd.DataFrame, Provenance]]) -> tuple[pd.DataFrame, Provenance]:
    outputs, provenance = pd.concat([frame for frame, _ in shards], ignore_index=True), shards[0][1]
    if "ran_on" in provenance:
        provenance["ran_on"] = distinct(run for _, part in shards for run in part["ran_on"])
    return outputs, provenance


def _converse(
    card: Card, prompts: pd.DataFrame, sampling: Sampling, stores: Path
) -> tuple[list[tuple[str, int, str | None, str]], list[Provenance]]:
    """Sample all first turns, then all that follow those, and so on."""
    later: dict[str, list[tuple[str, str]]] = {}
    if "after" in prompts:
        for own, after, text in prompts[["prompt_id", "after", "turn_text"]].dropna().to_numpy():
            later.setdefault(after, []).append((own, text))
        prompts = prompts[prompts["after"].isna()]
    wanted = [
        Wanted(prompt_id, sample, (prompt,))
        for prompt_id, prompt, samples in prompts[["prompt_id", "prompt", "samples"]].to_numpy()
        for sample in range(samples)
    ]
    first, last = (len(wanted) * (sampling.shard + end) // sampling.shards for end in (0, 1))
    wanted, rows, ran_on = wanted[first:last], [], []
    served = sampling.served and sampling.served.model_dump(include={"endpoint", "api", "extra"})
    key = digest(
        *(SAMPLER_VERSION, card.id, card.revision, card.sha256, sampling.dtype, sampling.seed),
        *(sampling.decoding.model_dump(), sampling.chat, served),
        *([sampling.until.__name__] if sampling.until else []),
    )
    folder = stores / (ANSWERS if served else "samples") / f"{sampling.experiment}-{key}"
    speaker = cache(lambda: _open(card, sampling))
    while wanted:
        # A conversation whose earlier reply is missing has no turns, and can't go on.
        keys = {want: digest(*want) for want in wanted if want.turns}
        with open_store(folder, sampling.shard, set(keys.values())) as store:
            _fill(store, keys, speaker, card, sampling)
        ran_on += store.runtimes(store.outputs)
        outputs = [Output(*store.outputs.get(keys.get(want, ""), FAILED)) for want in wanted]
        rows += [(w.prompt_id, w.sample, *out) for w, out in zip(wanted, outputs, strict=True)]
        wanted = [
            Wanted(own, want.sample, () if out.text is None else (*want.turns, out.text, text))
            for want, out in zip(wanted, outputs, strict=True)
            for own, text in later.get(want.prompt_id, [])
        ]
    return rows, distinct(ran_on)


def _open(card: Card, sampling: Sampling) -> Speaker:
    if sampling.served:
        return Endpoint(sampling.served, sampling.decoding)
    from biasflow.models.local import LocalModel  # torch takes seconds to import

    return LocalModel(
        card, sampling.dtype, sampling.decoding, chat=sampling.chat, until=sampling.until
    )


def _fill(
    store: Store,
    keys: dict[Wanted, str],
    speaker: Callable[[], Speaker],
    card: Card,
    sampling: Sampling,
) -> None:
    label = f"{card.name}, {sampling.experiment}"
    to_do = [want for want, key in keys.items() if key not in store.outputs]
    if stored := len(keys) - len(to_do):
        say(f"{label}: {stored:,} of {len(keys):,} outputs are already stored")
    if not to_do:
        return
    requests = [
        (w.turns, sample_seed(sampling.seed, card.id, w.prompt_id, w.sample)) for w in to_do
    ]
    model = speaker()
    with progress(label, len(keys), stored) as bar:
        for batch in model.sample(requests):
            store.add({keys[to_do[i]]: output for i, output in batch.items()}, model.ran_on)
            bar.update(len(batch))
