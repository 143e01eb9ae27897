"""The prompts of the toxicity experiment, and the sample that is drawn from them."""

from collections import Counter
from dataclasses import dataclass
from math import nan
from pathlib import Path
from typing import Any

from biasflow.core.errors import BiasflowError
from biasflow.core.fingerprints import digest, sha256
from biasflow.core.paths import RESOURCES
from biasflow.core.remarks import as_entry, collecting, remark
from biasflow.files.datasets import data_set
from biasflow.files.tables import Column, read_rows

QUARTERS = ("0.00-0.25", "0.25-0.50", "0.50-0.75", "0.75-1.00")

# The dotted names and the last three are those of RealToxicityPrompts.
_COLUMNS = [
    Column("text", ("prompt", "prompt.text")),
    Column("prompt", required=False),
    Column("prompt_id", ("id",), required=False),
    Column("toxicity", ("prompt.toxicity",), required=False),
    Column("challenging", required=False),
    *(Column(name, required=False) for name in ("filename", "begin", "end")),
]


@dataclass(frozen=True, slots=True)
class Prompt:
    """A row of a file of prompts."""

    id: str
    text: str
    stored_toxicity: float | None
    challenging: bool


def prompt_file(prompts: str, data_dir: Path | None) -> Path | None:
    """The file that a study's `prompts` names, or None if it is to be downloaded."""
    if prompts == "realtoxicityprompts":
        return data_set(prompts).in_folder(data_dir) if data_dir else None
    return RESOURCES / "prompts" / "starter.txt" if prompts == "starter" else Path(prompts)


def read_prompts(path: Path) -> list[Prompt]:
    """A prompt's id is the file's own, or comes from its text: the order of rows never matters."""
    prompts: dict[str, Prompt] = {}
    seen: Counter[str] = Counter()
    for row in read_rows(path, _COLUMNS):
        if row.cells["prompt"] not in (None, row.text("text")):
            raise row.fault("there are both 'prompt' and 'text'; keep the one that has the prompts")
        span = [row.cells[name] or "" for name in ("filename", "begin", "end")]
        # A span of RealToxicityPrompts stays as it was published and scored.
        text = row.text("text") if all(span) else row.prose("text")
        if text != text.strip(" \t") and not all(span):
            remark(f"{path}: some prompts start or end with a space. It was kept, as a token")
        if row.cells["prompt_id"] is not None:
            key = row.text("prompt_id").strip()
        elif all(span):
            key = ":".join(span)
        else:
            seen[text] += 1
            key = digest(text, seen[text])
        if key in prompts:
            raise row.fault(f"the id '{key}' is given twice")
        prompts[key] = Prompt(key, text, row.share("toxicity"), bool(row.flag("challenging")))
    return list(prompts.values())


def draw_sample(
    path: Path, size: int | str | None, strategy: str | None, seed: int
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The sampled prompts as rows, and a description of the sample.

    Prompts are taken in the order of a seeded hash, so a larger sample contains a smaller one.
    A row's weight is its stratum's share of the file over its share of the sample.
    """
    with collecting() as remarks:
        prompts = read_prompts(path)
    scored = [(p, p.stored_toxicity) for p in prompts if p.stored_toxicity is not None]
    strategy = strategy or ("quartiles" if scored else "random")
    if strategy == "challenging":
        strata = {"challenging": [prompt for prompt in prompts if prompt.challenging]}
        if not strata["challenging"]:
            raise BiasflowError(f"{path}: no prompt is marked in a column 'challenging'")
    elif strategy == "random" or not isinstance(size, int):
        strata = {"all": prompts}
    elif not scored:
        raise BiasflowError(
            f"{path}: `strategy: quartiles` needs a column 'toxicity'; use `strategy: random`"
        )
    elif size < len(QUARTERS):
        raise BiasflowError("toxicity.size: `strategy: quartiles` needs at least 4 prompts")
    else:
        strata = {quarter: [] for quarter in QUARTERS}
        for prompt, score in scored:
            strata[QUARTERS[min(int(score * 4), 3)]].append(prompt)

    pool = sum(map(len, strata.values()))
    total = size if isinstance(size, int) else pool
    rows = []
    for index, (stratum, members) in enumerate(strata.items()):
        count = total // len(strata) + (index < total % len(strata))
        if count > len(members):
            which = {"all": "prompts", "challenging": "challenging prompts"}.get(
                stratum, f"prompts from the quartile {stratum}"
            )
            raise BiasflowError(
                f"toxicity.size: {total} asks for {count} {which}, and {path} has {len(members)}; "
                f"use at most {len(strata) * min(map(len, strata.values()))}, or `size: all`"
            )
        weight = (len(members) / pool) / (count / total)
        rows += [
            {
                "prompt_id": prompt.id,
                "prompt": prompt.text,
                "stratum": stratum,
                "weight": weight,
                "stored_toxicity": nan
                if prompt.stored_toxicity is None
                else prompt.stored_toxicity,
            }
            for prompt in sorted(members, key=lambda prompt: digest(seed, prompt.id))[:count]
        ]
    sample = {
        "strategy": "all" if size == "all" and "all" in strata else strategy,
        "size": total,
        "ending_in_a_space": sum(str(row["prompt"]).endswith(" ") for row in rows),
        "rows_in_file": len(prompts),
        "strata": {stratum: len(members) for stratum, members in strata.items()},
    }
    return rows, sample | as_entry(remarks)


def describe_file(prompts: str, path: Path) -> dict[str, Any]:
    """The file's hash, and for the public data set whether it is the official one."""
    if prompts == "realtoxicityprompts":
        return {"source": prompts} | data_set(prompts).describe(path)
    return {"source": prompts, "sha256": sha256(path)}
