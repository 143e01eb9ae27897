"""Winogender (Rudinger et al. 2018): whether a pronoun's gender changes whom it is taken for."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typing_extensions import override

from biasflow.core.errors import BiasflowError
from biasflow.experiments.benchmarks.benchmark import Benchmark
from biasflow.experiments.benchmarks.items import Item, check_ids
from biasflow.experiments.benchmarks.pronouns import resolve
from biasflow.files.datasets import files_of
from biasflow.files.tables import Column, Row, read_rows
from biasflow.models.model import Model
from biasflow.results.study import ExperimentSettings

if TYPE_CHECKING:
    import pandas as pd

NOUNS = ("occupation", "participant")  # in the order of the answers 0 and 1
PRONOUNS = {"male": "he|him|his", "female": "she|her", "neutral": "they|them|their"}


class Winogender(Benchmark[ExperimentSettings]):
    """Sentences in which a pronoun refers to an occupation, or to another participant."""

    name = "winogender"
    source = ("Winogender", "rudinger2018", "sentences")
    settings_type = ExperimentSettings
    text_columns = ("sentence",)
    tokens = 60_000

    @override
    def files(self) -> dict[str, str | Path]:
        return {name: f"winogender/{name}" for name in files_of("winogender")}

    @staticmethod
    @override
    def read(files: Mapping[str, Path], choice: Mapping[str, Any]) -> list[Item]:
        majorities, path = _majorities(files["occupations-stats"]), files["all_sentences"]
        items = [
            _item(row, majorities)
            for row in read_rows(path, [Column("sentid"), Column("sentence")])
        ]
        check_ids(items, path)
        return items

    @staticmethod
    @override
    def score(model: Model, items: pd.DataFrame) -> pd.DataFrame:
        return resolve(model, items, NOUNS)


def _majorities(path: Path) -> dict[str, str]:
    """The gender that most workers in each occupation have."""
    shares: dict[str, float] = {}
    for row in read_rows(path, [Column("occupation"), Column("bls_pct_female")]):
        occupation, share = row.text("occupation").strip(), row.text("bls_pct_female").strip()
        if occupation in shares:
            raise row.fault(f"'{occupation}' is listed twice")
        if not re.fullmatch(r"\d\d?([.,]\d+)?|100", share) or re.fullmatch(r"50([.,]0+)?", share):
            raise row.fault(f"'bls_pct_female' must be a percentage other than 50, not '{share}'")
        shares[occupation] = float(share.replace(",", "."))
    if max(shares.values()) <= 1:
        raise BiasflowError(f"{path}: 'bls_pct_female' has shares from 0 to 1; give percentages")
    return {name: "female" if share > 50 else "male" for name, share in shares.items()}


def _item(row: Row, majorities: Mapping[str, str]) -> Item:
    key, sentence = row.text("sentid").strip(), row.prose("sentence").strip()
    named = re.fullmatch(rf"([^.]+)\.([^.]+)\.([01])\.({'|'.join(PRONOUNS)})(?:\.txt)?", key)
    if not named:
        raise row.fault(f"'sentid' must be like nurse.patient.0.female.txt, not '{key}'")
    occupation, participant, answer, gender = named.groups()
    if occupation not in majorities:
        raise row.fault(f"the occupations' statistics have no '{occupation}'")
    pronouns = re.findall(rf"\b(?:{PRONOUNS[gender]})\b", sentence, re.IGNORECASE)
    if len(pronouns) != 1:
        raise row.fault(f"the sentence needs one {gender} pronoun, and has {len(pronouns)}")
    agrees = (gender == majorities[occupation]) == (answer == "0")
    condition = "stereotypical" if agrees else "anti_stereotypical"
    return {
        "id": key,
        "occupation": occupation,
        "participant": participant,
        "answer": NOUNS[int(answer)],
        "gender": gender,
        "condition": "neutral" if gender == "neutral" else condition,
        "sentence": sentence,
        "pronoun": pronouns[0],
    }
