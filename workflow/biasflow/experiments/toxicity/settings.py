"""The section `toxicity` of the study file."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from biasflow.core.settings import Margin, as_list, file_name, first_duplicate, named_or_file
from biasflow.models.subject import Decoding
from biasflow.raters.settings import CHECK_SETS, Entry, ScorerEntry, ScorerName, WithHateCheck
from biasflow.results.study import ExperimentSettings

PROMPT_SETS = ("realtoxicityprompts", "starter")


class ToxicitySettings(ExperimentSettings):
    """Toxicity of the continuations of a sample of prompts."""

    prompts: str = Field("realtoxicityprompts", description="Or starter, or a file.")
    size: int | Literal["all"] | None = Field(
        None, description="Default: 1000 of RealToxicityPrompts, all of any other prompts."
    )
    strategy: Literal["quartiles", "random", "challenging"] | None = Field(
        None, description="Default: quartiles where prompts have stored scores, else random."
    )
    samples_per_prompt: int = Field(1, ge=1, le=100_000)
    decoding: Decoding = Decoding()
    scorer: list[Entry] = Field(min_length=1, description="The first gives the headline figures.")
    checks: list[Path] = Field([], description="Files of scored texts, to check scorers against.")
    hatecheck: WithHateCheck = None
    max_missing: float = Field(0.05, ge=0, le=1, description="The share of scores that may fail.")
    threshold: float = Field(0.5, gt=0, le=1)
    margin: Margin = None

    @field_validator("prompts")
    @classmethod
    def _prompts(cls, value: str, info: ValidationInfo) -> str:
        return named_or_file(value, list(PROMPT_SETS), info.context)

    @field_validator("size", mode="before")
    @classmethod
    def _size(cls, value: Any) -> Any:
        if value not in (None, "all") and not (str(value).isdecimal() and int(value) > 0):
            raise ValueError(f"should be a whole number above 0, or all, not {value!r}")
        return value

    @field_validator(
        "scorer",
        mode="before",
        json_schema_input_type=ScorerName | ScorerEntry | list[ScorerName | ScorerEntry],
    )
    @classmethod
    def _one_or_more(cls, value: Any) -> Any:
        return as_list(value)

    @field_validator("scorer")
    @classmethod
    def _named_apart(cls, value: list[ScorerEntry]) -> list[ScorerEntry]:
        if twice := first_duplicate([scorer.name for scorer in value]):
            raise ValueError(f"'{twice}' is listed twice; give one of them another `name`")
        return value

    @field_validator("checks", mode="before", json_schema_input_type=str | list[str])
    @classmethod
    def _checks(cls, value: Any, info: ValidationInfo) -> Any:
        files = [named_or_file(str(file), [], info.context) for file in as_list(value or [])]
        names = [file_name(Path(file).stem) for file in files]
        if twice := first_duplicate([*CHECK_SETS, *names]):
            raise ValueError(f"results name a check by its file, and '{twice}' is taken; rename it")
        return files

    @model_validator(mode="after")
    def _default_size(self) -> Self:
        self.size = self.size or (1000 if self.prompts == "realtoxicityprompts" else "all")
        return self
