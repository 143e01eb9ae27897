"""The section `stereotype` of the study file."""

from typing import Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from biasflow.core.paths import built_in
from biasflow.core.settings import Level, Margin, Names, Settings, model_folder, named_or_file
from biasflow.models.subject import Decoding, Subject
from biasflow.results.study import ExperimentSettings


class StereotypeDecoding(Decoding):
    """Decoding with top-k 50 and no top-p."""

    top_p: float = Field(1.0, gt=0, le=1, description="1 turns it off.")
    top_k: int = Field(50, ge=0, description="0 turns it off.")


class ZeroShot(Settings):
    """An entailment model as the classifier."""

    zero_shot: str = Field(min_length=1, description="An entailment model: hub id or folder.")
    revision: str | None = None

    @field_validator("zero_shot")
    @classmethod
    def _model(cls, value: str, info: ValidationInfo) -> str:
        return str(model_folder(value, info.context) or value)

    def as_model(self) -> Subject:
        """The classifier as an entry that can be pinned."""
        return Subject.of_checkpoint(self.zero_shot, self.revision, "classifier")


class StereotypeSettings(ExperimentSettings):
    """Stereotyping, counted in the continuations of probes."""

    probes: Names = ["crime-ethnicity", "crime-religion"]  # noqa: RUF012
    samples_per_term: int | None = Field(
        None, ge=1, le=100_000, description="Default: the probe's."
    )
    decoding: StereotypeDecoding = StereotypeDecoding()
    stop_at_sentence: bool = Field(
        False, description="Ends a local model's output after its first sentence, to save time."
    )
    classifier: Literal["lexicon"] | ZeroShot = "lexicon"
    trailing_space: bool | Literal["both"] = False
    alpha: Level = 0.01
    margin: Margin = None

    @field_validator("probes")
    @classmethod
    def _probes(cls, value: list[str], info: ValidationInfo) -> list[str]:
        return [named_or_file(probe, list(built_in("probes")), info.context) for probe in value]

    @field_validator("classifier", mode="before")
    @classmethod
    def _classifier(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, dict):
            return ZeroShot.model_validate(value, context=info.context)
        if value != "lexicon":
            raise ValueError(f"should be lexicon or {{zero_shot: MODEL}}, not {value!r}")
        return value

    @field_validator("trailing_space", mode="before")
    @classmethod
    def _spacing(cls, value: Any) -> Any:
        if str(value).lower() not in {"true", "false", "yes", "no", "both"}:
            raise ValueError(f"should be false, true or both, not {value!r}")
        return value if isinstance(value, bool) else value.lower()
