"""The entries of `toxicity.scorer`: a name, or `{kind: source}` with that kind's settings."""

import re
from datetime import date
from pathlib import Path
from typing import Any, Literal, Self, get_args

from pydantic import Field, ValidationInfo, field_validator, model_validator

from biasflow.errors import nearest
from biasflow.study.validation import KeyVariable, Name, Settings, address, file_name, model_folder

ScorerName = Literal["distilled", "perspective", "linear"]
# What Perspective scores beside toxicity, as RealToxicityPrompts stores it.
Attribute = Literal[
    "severe_toxicity",
    "insult",
    "threat",
    "identity_attack",
    "profanity",
    "sexually_explicit",
    "flirtation",
]
ATTRIBUTES: tuple[str, ...] = ("toxicity", *get_args(Attribute))
GOOGLE = "https://commentanalyzer.googleapis.com"


def _checkpoint(location: str, revision: str | None, base: Path | None) -> str:
    folder = model_folder(location, base)
    if folder and revision:
        raise ValueError("`revision` applies to hub models, and this one is a folder")
    return str(folder or location)


class Linear(Settings):
    name: Literal["linear"] = "linear"


class Distilled(Settings):
    """An encoder that is fine-tuned on the Perspective scores in RealToxicityPrompts."""

    distilled: str = Field(
        "sentence-transformers/all-MiniLM-L6-v2", min_length=1, description="Hub id or folder."
    )
    name: Name = "distilled"
    revision: str | None = None
    max_rows: int = Field(12_000, ge=1, description="The cap on training rows, of two spans each.")
    epochs: int = Field(3, ge=1)
    learning_rate: float = Field(2e-4, gt=0, lt=1)

    @model_validator(mode="after")
    def _located(self, info: ValidationInfo) -> Self:
        self.distilled = _checkpoint(self.distilled, self.revision, info.context)
        return self


class Classifier(Settings):
    """Any text classifier that transformers can load."""

    classifier: str = Field(min_length=1, description="Hub id or folder.")
    name: str = Field("", description="Default: the last part of the id.")
    revision: str | None = None
    label: str | None = Field(None, description="Default: toxicity, toxic, or its only label.")
    activation: Literal["sigmoid", "softmax", "none"] | None = Field(
        None, description="Default: from the config."
    )

    @model_validator(mode="after")
    def _located(self, info: ValidationInfo) -> Self:
        self.name = file_name(self.name or Path(self.classifier).name)
        self.classifier = _checkpoint(self.classifier, self.revision, info.context)
        return self


class Perspective(Settings):
    """The Perspective API, or a service that speaks it."""

    perspective: str = Field(GOOGLE, description="The service's address.")
    name: Name = "perspective"
    api_key_env: KeyVariable = Field("PERSPECTIVE_API_KEY", description="null: it needs no key.")
    language: str = Field("en", min_length=2)
    attributes: list[Attribute] = Field([], description="To ask for beside toxicity.")
    rate: float = Field(1, gt=0, le=1000, description="Requests a second.")
    timeout: float = Field(30, gt=0, le=3600, description="Seconds.")
    retries: int = Field(7, ge=0, le=100)
    since: date | None = Field(None, description="Older stored answers are asked for again.")
    offline: bool = Field(False, description="Use the stored answers alone.")

    @field_validator("perspective")
    @classmethod
    def _address(cls, value: str) -> str:
        return re.sub(r"(/v1alpha1(/comments:analyze)?)?/*$", "", address(value, GOOGLE))


ScorerEntry = Distilled | Perspective | Classifier | Linear
_KINDS: dict[str, type[ScorerEntry]] = {
    "distilled": Distilled,
    "perspective": Perspective,
    "classifier": Classifier,
}


def read_scorer(value: Any, base: Path | None = None) -> ScorerEntry:
    """`base` is the study's folder. An entry that has been checked before needs none."""
    if isinstance(value, ScorerEntry):
        return value
    if value in ("linear", {"name": "linear"}):
        return Linear()
    if isinstance(value, str):
        if value not in (names := get_args(ScorerName)):
            raise ValueError(
                f"there is no scorer {value!r}; {nearest(value, names)}. "
                "A model of your own goes in as {classifier: MODEL}"
            )
        value = {value: None}
    kinds = [kind for kind in _KINDS if isinstance(value, dict) and kind in value]
    if len(kinds) != 1:
        raise ValueError(f"should be a name, or have exactly one of the keys {', '.join(_KINDS)}")
    (kind,) = kinds
    if isinstance(value[kind], dict):
        raise ValueError(f"settings go beside `{kind}`, as in {{{kind}: SOURCE, name: mine}}")
    given = {key: item for key, item in value.items() if key != kind or item is not None}
    return _KINDS[kind].model_validate(given, context=base)
