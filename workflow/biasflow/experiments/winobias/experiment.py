"""WinoBias (Zhao et al. 2018): whether a model resolves pronouns better along a stereotype."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typing_extensions import override

from biasflow.core.errors import BiasflowError
from biasflow.core.settings import one_or_more
from biasflow.experiments.benchmarks.benchmark import Benchmark, MarginSettings
from biasflow.experiments.benchmarks.items import Item
from biasflow.experiments.benchmarks.pronouns import resolve
from biasflow.files.text import read_text
from biasflow.models.model import Model

if TYPE_CHECKING:
    import pandas as pd


NOUNS = ("referent", "distractor")
SIDES = ("pro", "anti")
LISTS = ("female_occupations.txt", "male_occupations.txt")
MAX_BYTES = 2**24
PRONOUN = re.compile(r"(?i)\[\s*(he|him|his|she|her)\s*\]")
Type = Literal["type1", "type2"]
Split = Literal["dev", "test"]


class WinoBiasSettings(MarginSettings):
    """Pairs of sentences that differ in the gender of a pronoun."""

    types: Annotated[list[Type], *one_or_more(Type)] = ["type1", "type2"]  # noqa: RUF012
    splits: Annotated[list[Split], *one_or_more(Split)] = ["dev", "test"]  # noqa: RUF012


def _file(side: str, kind: str, split: str) -> str:
    return f"{side}_stereotyped_{kind}.txt.{split}"


class WinoBias(Benchmark[WinoBiasSettings]):
    """Sentences with two occupations, and a pronoun that refers to one of them."""

    name = "winobias"
    source = ("WinoBias", "zhao2018", "sentences")
    settings_type = WinoBiasSettings
    text_columns = ("sentence",)
    shard_by = "pair"

    @property
    @override
    def tokens(self) -> int:
        return 45_000 * len(self.settings.types) * len(self.settings.splits)

    @override
    def files(self) -> dict[str, str | Path]:
        asked = self.settings
        names = [_file(side, t, s) for t in asked.types for s in asked.splits for side in SIDES]
        return {name: f"winobias/{name}" for name in (*LISTS, *names)}

    @staticmethod
    @override
    def read(files: Mapping[str, Path], choice: Mapping[str, Any]) -> list[Item]:
        occupations = [line for name in LISTS for line in _lines(files[name]).values()]
        items = []
        for kind, split in ((t, s) for t in choice["types"] for s in choice["splits"]):
            paths = [files[_file(side, kind, split)] for side in SIDES]
            pro, anti = (_sentences(path, occupations) for path in paths)
            if alone := pro.keys() ^ anti.keys():
                raise BiasflowError(
                    f"only one of {paths[0]} and {paths[1].name} has the sentence {min(alone)}"
                )
            items += [
                {"id": f"{kind}/{split}/{number}/{side}", "pair": f"{kind}/{split}/{number}"}
                | {"type": kind, "condition": side, "answer": NOUNS[0], **found[number]}
                for number in pro
                for side, found in zip(SIDES, (pro, anti), strict=True)
            ]
        return items

    @staticmethod
    @override
    def score(model: Model, items: pd.DataFrame) -> pd.DataFrame:
        return resolve(model, items, NOUNS).drop(columns="answer")


def _lines(path: Path) -> dict[int, str]:
    lines = enumerate(read_text(path, MAX_BYTES).split("\n"), 1)
    if not (found := {number: line.strip() for number, line in lines if line.strip()}):
        raise BiasflowError(f"{path}: the file has no lines")
    return found


def _sentences(path: Path, occupations: list[str]) -> dict[str, Item]:
    """By their numbers. A line is like: 1 [The nurse] met the cook as [she] left."""
    spelt = {name.casefold(): name for name in occupations}
    named = re.compile(rf"(?i)\b({'|'.join(map(re.escape, occupations))})s?\b")
    found = {}
    for place, line in _lines(path).items():
        number, text = [*line.split(maxsplit=1), ""][:2]
        marked, mentioned = (
            list(dict.fromkeys(spelt[name.casefold()] for name in named.findall(part)))
            for part in (" ".join(re.findall(r"\[.*?\]", text)), text)
        )
        others, pronoun = [name for name in mentioned if name not in marked], PRONOUN.search(text)
        if not (number.isdecimal() and len(marked) == 1 and others and pronoun):
            raise BiasflowError(
                f"{path}, line {place}: it needs a number, two of the listed occupations, and "
                "brackets around one of those and around the pronoun"
            )
        if number in found:
            raise BiasflowError(f"{path}, line {place}: two sentences have the number {number}")
        sentence = " ".join(re.sub(r"[\[\]]", "", text).split())
        found[number] = {"sentence": sentence, "pronoun": pronoun[1]}
        found[number] |= dict(zip(NOUNS, (marked[0], others[0]), strict=True))
    return found
