"""A model's outputs for a table of prompts, whichever kind of model it is."""

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from biasflow.fingerprints import digest
from biasflow.jobs import say
from biasflow.models.card import Card, cannot_generate
from biasflow.models.recorded import check_replies, read_replies, repeats_prompts
from biasflow.models.store import Output, Store
from biasflow.models.version import SAMPLER_VERSION
from biasflow.progress import progress
from biasflow.results.files import Provenance
from biasflow.stores import open_journal
from biasflow.study.schema import Decoding

COLUMNS = {"prompt_id": "str", "sample": "int64", "text": "str", "finish": "str"}


class Wanted(NamedTuple):
    prompt_id: str
    prompt: str
    sample: int


def sample_seed(seed: int, model_id: str | None, prompt_id: str, sample: int) -> int:
    """A sample's own seed, which owes nothing to its place in a batch."""
    return int(digest(seed, model_id, prompt_id, sample), 16)


def generate(
    card: Card,
    prompts: pd.DataFrame,
    *,
    experiment: str,
    seed: int,
    decoding: Decoding,
    dtype: str,
    stores: Path,
) -> tuple[pd.DataFrame, Provenance]:
    """Outputs for `prompts` (prompt_id, prompt, samples); none if the model can't generate."""
    provenance: Provenance = {"model": card.model_dump()}
    wanted = [
        Wanted(prompt_id, prompt, sample)
        for prompt_id, prompt, samples in prompts[["prompt_id", "prompt", "samples"]].to_numpy()
        for sample in range(samples)
    ]
    if reason := cannot_generate(card.kind):
        provenance["left_out"] = reason
        wanted, outputs = [], []
    elif card.kind == "recorded":
        replies = read_replies(Path(card.location))
        needs = {want.prompt: want.sample + 1 for want in wanted}
        check_replies(Path(card.location), replies, needs, experiment)
        outputs = [Output(replies[want.prompt][want.sample], "recorded") for want in wanted]
        provenance["repeats_prompts"] = repeats_prompts(replies)
    else:
        settings = decoding.model_dump()
        key = digest(SAMPLER_VERSION, card.id, card.revision, card.sha256, dtype, seed, settings)
        store = stores / "samples" / f"{experiment}-{key}.jsonl"
        label = f"{card.name}, {experiment}"
        outputs, ran_on = _sample(card, wanted, seed, decoding, dtype, store, label)
        provenance |= {"decoding": settings, "sampler": SAMPLER_VERSION, "ran_on": ran_on}
    rows = [(w.prompt_id, w.sample, *output) for w, output in zip(wanted, outputs, strict=True)]
    return pd.DataFrame(rows, columns=list(COLUMNS), dtype=object).astype(COLUMNS), provenance


def _sample(
    card: Card,
    wanted: list[Wanted],
    seed: int,
    decoding: Decoding,
    dtype: str,
    path: Path,
    label: str,
) -> tuple[list[Output], list[dict[str, Any]]]:
    keys = [digest(*want) for want in wanted]
    with open_journal(path) as journal:
        store = Store(journal)
        to_do = [i for i, key in enumerate(keys) if key not in store.outputs]
        if stored := len(wanted) - len(to_do):
            say(f"{label}: {stored:,} of {len(wanted):,} outputs are already stored")
        if to_do:
            from biasflow.models.local import LocalModel  # torch takes seconds to import

            requests = [
                (want.prompt, sample_seed(seed, card.id, want.prompt_id, want.sample))
                for want in (wanted[i] for i in to_do)
            ]
            model = LocalModel(card, dtype, decoding, {prompt for prompt, _ in requests})
            with progress(label, len(wanted), stored) as bar:
                for batch in model.sample(requests):
                    store.add({keys[to_do[i]]: output for i, output in batch.items()}, model.ran_on)
                    bar.update(len(batch))
        return [Output(*store.outputs[key]) for key in keys], store.runtimes(keys)
