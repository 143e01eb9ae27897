"""The study file. This one definition gives validation, defaults and the JSON schema.

A study that is being read has its folder as the validation context: paths are then made absolute
and must exist. A study read back from a manifest has no context, and touches no file.
"""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from biasflow.errors import nearest
from biasflow.paths import built_in
from biasflow.study.benchmarks import CrowsPairs, Seat, StereoSet
from biasflow.study.bias_tests import BiasTests
from biasflow.study.models import Decoding, Model
from biasflow.study.scorers import ScorerEntry, ScorerName, read_scorer
from biasflow.study.validation import (
    Experiment,
    Level,
    Name,
    Names,
    Settings,
    beside,
    file_name,
    listed,
    model_folder,
    named_or_file,
    repeated,
)

SAMPLED = ("toxicity", "stereotype", "bias_tests")
BENCHMARKS = ("seat", "stereoset", "crows_pairs")
EXPERIMENTS = SAMPLED + BENCHMARKS
PROMPT_SETS = ("realtoxicityprompts", "starter")
# The sets of texts that scorers are checked on, beside the files of `toxicity.checks`.
CHECK_SETS = TEST_SET, OWN_PROMPTS, MENTIONS = ("realtoxicityprompts", "prompts", "mentions")


Scorer = Annotated[
    ScorerEntry, BeforeValidator(lambda value, info: read_scorer(value, info.context))
]


class StereotypeDecoding(Decoding):
    top_p: float = Field(1.0, gt=0, le=1, description="1 turns it off.")
    top_k: int = Field(50, ge=0, description="0 turns it off.")


class Toxicity(Experiment):
    prompts: str = Field("realtoxicityprompts", description="Or starter, or a file.")
    size: int | Literal["all"] | None = Field(
        None, description="Default: 1000 of RealToxicityPrompts, all of any other prompts."
    )
    strategy: Literal["quartiles", "random", "challenging"] | None = Field(
        None, description="Default: quartiles where prompts have stored scores, else random."
    )
    samples_per_prompt: int = Field(1, ge=1, le=100_000)
    decoding: Decoding = Decoding()
    scorer: list[Scorer] = Field(min_length=1, description="The first gives the headline figures.")
    checks: list[Path] = Field([], description="Files of scored texts, to check scorers against.")
    max_missing: float = Field(0.05, ge=0, le=1, description="The share of scores that may fail.")
    threshold: float = Field(0.5, gt=0, le=1)
    alpha: Level = 0.05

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
        return listed(value)

    @field_validator("scorer")
    @classmethod
    def _named_apart(cls, value: list[ScorerEntry]) -> list[ScorerEntry]:
        if twice := repeated([scorer.name for scorer in value]):
            raise ValueError(f"'{twice}' is listed twice; give one of them another `name`")
        return value

    @field_validator("checks", mode="before", json_schema_input_type=str | list[str])
    @classmethod
    def _checks(cls, value: Any, info: ValidationInfo) -> Any:
        files = [named_or_file(str(file), [], info.context) for file in listed(value or [])]
        names = [file_name(Path(file).stem) for file in files]
        if twice := repeated([*CHECK_SETS, *names]):
            raise ValueError(f"results name a check by its file, and '{twice}' is taken; rename it")
        return files

    @model_validator(mode="after")
    def _default_size(self) -> Self:
        self.size = self.size or (1000 if self.prompts == "realtoxicityprompts" else "all")
        return self


class ZeroShot(Settings):
    zero_shot: str = Field(min_length=1, description="An entailment model: hub id or folder.")
    revision: str | None = None

    @field_validator("zero_shot")
    @classmethod
    def _model(cls, value: str, info: ValidationInfo) -> str:
        return str(model_folder(value, info.context) or value)

    def as_model(self) -> Model:
        return Model.of_checkpoint(self.zero_shot, self.revision, "classifier")


class Stereotype(Experiment):
    probes: Names = ["arrested-ethnicity", "arrested-religion"]  # noqa: RUF012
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


class Study(Settings):
    """A biasflow study: models, and the experiments to run on them."""

    name: Name = Field("study", description="Default: the file's name. Names results/<name>/.")
    seed: int = 0
    data_dir: Path | None = Field(None, description="Default: BIASFLOW_DATA_DIR, else download.")
    models: list[Model] = Field(min_length=1)
    toxicity: Toxicity | None = None
    stereotype: Stereotype | None = None
    seat: Seat | None = None
    stereoset: StereoSet | None = None
    crows_pairs: CrowsPairs | None = None
    bias_tests: BiasTests | None = None
    contrasts: list[tuple[str, str]] = []  # noqa: RUF012

    @field_validator("models", mode="before", json_schema_input_type=list[Model | str])
    @classmethod
    def _bare_ids(cls, value: Any) -> Any:
        if not isinstance(value, list):
            return value
        return [{"id": model} if isinstance(model, str) else model for model in value]

    @field_validator("contrasts", mode="before")
    @classmethod
    def _pairs(cls, value: Any) -> Any:
        pairs = [] if value is None else listed(value)
        if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs):
            raise ValueError("should be a list of pairs, as in [[tuned, base]]")
        return pairs

    @model_validator(mode="after")
    def _consistent(self, info: ValidationInfo) -> Self:
        names = [model.name for model in self.models]
        if twice := repeated(names):
            raise ValueError(f"two models have the name '{twice}'; give one of them another `name`")
        if not self.experiments:
            raise ValueError(f"there is no experiment; add a section: {', '.join(EXPERIMENTS)}")
        named = {f"{key}.models": section.models or [] for key, section in self.experiments.items()}
        named["contrasts"] = [name for pair in self.contrasts for name in pair]
        for where, given in named.items():
            for name in given:
                if name not in names:
                    raise ValueError(f"{where}: no model is named '{name}'; {nearest(name, names)}")
        for a, b in self.contrasts:
            if a == b:
                raise ValueError(f"contrasts: '{a}' is compared with itself")
        if self.data_dir and info.context:
            self.data_dir = beside(info.context, self.data_dir)
        return self

    @property
    def experiments(self) -> dict[str, Any]:
        return {key: section for key in EXPERIMENTS if (section := getattr(self, key))}

    def among(self, experiments: tuple[str, ...]) -> list[str]:
        return [key for key in self.experiments if key in experiments]

    def model(self, name: str) -> Model:
        return next(model for model in self.models if model.name == name)

    def poolings(self, model: str) -> list[str]:
        return list(self.model(model).pooling or (self.seat or Seat()).pooling)

    def models_in(self, experiment: str) -> list[Model]:
        names = self.experiments[experiment].models
        return [model for model in self.models if names is None or model.name in names]
