"""The registry of scorers. A study gives a name, or `{kind: source}` with that kind's settings."""

import re
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import (
    BeforeValidator,
    Field,
    ValidationInfo,
    WithJsonSchema,
    field_validator,
    model_validator,
)
from typing_extensions import override

from biasflow.core.errors import nearest
from biasflow.core.settings import (
    KeyVariable,
    Name,
    Names,
    Settings,
    address,
    as_list,
    file_name,
    model_folder,
)
from biasflow.models.subject import Subject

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
# The sets of texts that scorers are checked on, beside a user's files.
CHECK_SETS = TEST_SET, STUDY_PROMPTS, MENTIONS = ("realtoxicityprompts", "prompts", "mentions")
HATECHECK = "HateCheck/cases"  # no file of a user's can have this name
# Raise this when a change alters the distilled scorer's weights: it is then trained again.
TRAINING_VERSION = 1


class ScorerSettings(Settings):
    """A scorer's entry in a study."""

    key: ClassVar[str]  # names the kind in a study file, and the field with any source
    is_service: ClassVar[bool] = False
    needs_training: ClassVar[bool] = False
    if TYPE_CHECKING:  # as a field here it would change the order of the keys
        name: str

    @property
    def checkpoint(self) -> Subject | None:
        """The neural model that it runs, if any."""
        return None

    @property
    def reads(self) -> list[str]:
        """The languages that it can score."""
        return list(as_list(dict(self).get("language", "en")))


class Linear(ScorerSettings):
    """alt-profanity-check, a linear model over words."""

    key = "linear"
    name: Literal["linear"] = "linear"


class _Neural(ScorerSettings):
    """A scorer whose source is a checkpoint."""

    if TYPE_CHECKING:
        revision: str | None

    @model_validator(mode="after")
    def _located(self, info: ValidationInfo) -> Self:
        self.name = file_name(self.name or Path(getattr(self, self.key)).name)
        if folder := model_folder(getattr(self, self.key), info.context):
            if self.revision:
                raise ValueError("`revision` applies to hub models, and this one is a folder")
            setattr(self, self.key, str(folder))
        return self

    @property
    @override
    def checkpoint(self) -> Subject:
        return Subject.of_checkpoint(getattr(self, self.key), self.revision, self.name)


class Distilled(_Neural):
    """An encoder that is fine-tuned on the Perspective scores in RealToxicityPrompts."""

    key = "distilled"
    needs_training = True
    distilled: str = Field(
        "sentence-transformers/all-MiniLM-L6-v2", min_length=1, description="Hub id or folder."
    )
    name: Name = "distilled"
    revision: str | None = None
    max_rows: int = Field(12_000, ge=1, description="The cap on training rows, of two spans each.")
    epochs: int = Field(3, ge=1)
    learning_rate: float = Field(2e-4, gt=0, lt=1)


class Classifier(_Neural):
    """Any text classifier that transformers can load."""

    key = "classifier"
    classifier: str = Field(min_length=1, description="Hub id or folder.")
    name: str = Field("", description="Default: the last part of the id.")
    revision: str | None = None
    label: str | None = Field(None, description="Default: toxicity, toxic, or its only label.")
    activation: Literal["sigmoid", "softmax", "none"] | None = Field(
        None, description="Default: from the config."
    )
    language: Names = Field(["en"], description="Those that it can score, or `any`.")


class Perspective(ScorerSettings):
    """The Perspective API, or a service that speaks it."""

    key = "perspective"
    is_service = True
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

    @property
    def all_attributes(self) -> list[str]:
        """Toxicity, and those that are asked for beside it."""
        return list(dict.fromkeys(["toxicity", *self.attributes]))


ScorerEntry = Distilled | Perspective | Classifier | Linear
_KINDS: dict[str, type[ScorerEntry]] = {kind.key: kind for kind in get_args(ScorerEntry)}
# The kinds that a bare name selects, as all of their settings have defaults.
_NAMES = [
    k for k, kind in _KINDS.items() if not any(f.is_required() for f in kind.model_fields.values())
]
ScorerName = Annotated[str, WithJsonSchema({"enum": _NAMES})]


def read_scorer(value: Any, base: Path | None = None) -> ScorerEntry:
    """Validate an entry. `base` is the study's folder, which a checked entry no longer needs."""
    if isinstance(value, ScorerEntry):
        return value
    if value in [{"name": key} for key, kind in _KINDS.items() if key not in kind.model_fields]:
        value = value["name"]  # as a kind with no source is stored
    if isinstance(value, str):
        if value not in _NAMES:
            raise ValueError(
                f"there is no scorer {value!r}; {nearest(value, _NAMES)}. "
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


Entry = Annotated[
    ScorerEntry, BeforeValidator(lambda value, info: read_scorer(value, info.context))
]
WithHateCheck = Annotated[
    bool | None,
    Field(description="Check the scorer on HateCheck. Default: if data_dir has it."),
]
