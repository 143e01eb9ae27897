"""What an experiment tells the runner and the report.

Planning imports every experiment with only Snakemake's packages at hand. So a module that defines
one imports numerical libraries inside the functions that need them.
"""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from typing_extensions import override

from biasflow.core.fingerprints import digest
from biasflow.files.artifacts import Provenance
from biasflow.models.backends import missing_ability
from biasflow.models.card import Card
from biasflow.models.model import SAMPLER_VERSION, Model, Sampling
from biasflow.models.subject import Subject
from biasflow.raters.settings import Scoring
from biasflow.report.section import Section
from biasflow.results.folder import ModelInfo, Pair, Results, pairs_of
from biasflow.results.study import BaseStudy, ExperimentSettings

if TYPE_CHECKING:
    import pandas as pd

S = TypeVar("S", bound=ExperimentSettings)
Shard = tuple["pd.DataFrame", Provenance]


def as_read(texts: Sequence[str], most: int = 3) -> str:
    """The first texts of a file, for the plan. Quotes show their spaces and odd characters."""
    shown = [repr(text if len(text) <= 70 else f"{text[:70]}…") for text in texts[:most]]
    return ", ".join(shown) + f" and {len(texts) - most:,} more" * (len(texts) > most)


class Experiment(ABC, Generic[S]):
    """One experiment of one study. Making it reads no file."""

    name: ClassVar[str]  # its key in the study file, and its folder in the results
    settings_type: ClassVar[type[ExperimentSettings]]
    ability: ClassVar[str]  # what a model needs to take part
    expects_chat: ClassVar[bool] = False  # or else its prompts are to be continued
    # The part of `tokens` that a causal model computes for likelihoods. It needs no pass for each
    # mask, and reads the shared beginnings of sentences once.
    causal_share: ClassVar[float] = 0.5
    # Keys that change only the report. Every other key must be in the recipe.
    report_keys: ClassVar[set[str]] = {"models", "alpha"}
    report_files: ClassVar[tuple[str, ...]] = ()  # what `extra_files` adds to the results

    def __init__(self, study: BaseStudy) -> None:
        self.study, self.subjects = study, study.subjects_in(self.name)
        self.settings: S = study.sections[self.name]

    @property
    def rules(self) -> Path:
        """Its Snakemake rules, which make records/<name>/<model>.parquet."""
        return Path(inspect.getfile(type(self))).with_name("rules.smk")

    @property
    @abstractmethod
    def input_table(self) -> str:
        """The table that models work on, as a path within the results."""

    @abstractmethod
    def recipe(self, subject: Subject) -> str:
        """A hash of all that decides a subject's records, to tell them from earlier ones."""

    @abstractmethod
    def task(self, subject: Subject) -> dict[str, Any]:
        """The settings of a subject's work on that table, as a rule's params."""

    @classmethod
    @abstractmethod
    def work(cls, model: Model, table: "pd.DataFrame", task: Mapping[str, Any]) -> Shard:
        """The shard of a model's job."""

    @abstractmethod
    def check(self) -> None:
        """Read every input that is at hand, so that a fault is known before any model runs."""

    @property
    @abstractmethod
    def tokens(self) -> int:
        """About how many tokens each model computes."""

    def section(self, results: Results) -> Section:
        """Its part of the report, made from records alone, by the module `section` beside its own.

        That module needs numerical libraries, so planning never imports it.
        """
        package = type(self).__module__.rpartition(".")[0]
        section: Section = import_module(f"{package}.section").section(self, results)
        return section

    @abstractmethod
    def methods(self, results: Results) -> list[str]:
        """What it was, in sentences with citations. Its section's assumptions follow them."""

    def tokens_of(self, subject: Subject) -> int:
        """About how many tokens a subject computes, under its own settings."""
        return self.tokens

    @property
    def outputs(self) -> int:
        """How many texts each model writes."""
        return 0

    @property
    def scorers(self) -> dict[str, Scoring]:
        """The scorers that its outputs go to, by name."""
        return {}

    @property
    def cards(self) -> dict[str, Any]:
        """The cards of its other measuring models, which are pinned first.

        Each is a path within work/, with the settings that decide it.
        """
        return {}

    def intent(self) -> dict[str, Any]:
        """What its report needs to know of its input files. The manifest keeps that."""
        return {}

    def outline(self) -> list[str]:
        """Its lines in the plan."""
        return []

    @property
    def planned_pairs(self) -> list[Pair]:
        """The pairs of models that it will compare, if all can take part."""
        models = [ModelInfo(subject.name, subject.family) for subject in self.subjects]
        return pairs_of(models, self.study.contrasts)

    def optional_parts(self, subject: Subject) -> dict[str, str]:
        """The head or pooling that each of its parts needs. A model without one skips that part."""
        return {}

    def extra_files(self, results: Results) -> dict[str, str]:
        """The text of each of `report_files`."""
        return {}

    def left_out(self, subject: Subject, card: Card | None) -> str | None:
        """Why a subject takes no part, as far as is known. Before it is pinned it has no card."""
        if subject not in self.subjects:
            return f"it is not in {self.name}.models"
        return missing_ability(card or subject, self.ability)


class SamplingExperiment(Experiment[S]):
    """An experiment on sampled text. The runner takes its prompts to each subject's replies."""

    ability = "generate"
    prompt_tokens: ClassVar[int]  # about how many a prompt has

    @property
    @abstractmethod
    def prompts(self) -> list[tuple[str, int]]:
        """Each prompt and its number of samples. There are none if they need a download."""

    def record_settings(self) -> object:
        """All that decides its records, beside the sampling. Override it to add files' stamps."""
        return self.study.seed, self.settings.model_dump(mode="json", exclude=self.report_keys)

    def sampling(self, subject: Subject) -> dict[str, Any]:
        """The `Sampling` of a subject's replies, as a rule's params."""
        settings = self.settings.model_dump()
        chat = subject.uses_chat(expected=self.expects_chat)
        can_stop = subject.is_local and not subject.engine
        # These are absent when they are off, so that studies without them keep their recipe.
        optional = {
            "stop_at_sentence": can_stop and settings.get("stop_at_sentence"),
            "prefill": subject.prefill and not self.expects_chat,
        }
        on = {key: True for key, is_on in optional.items() if is_on}
        decoding = settings["decoding"] | subject.decoding.model_dump()
        return on | {"seed": self.study.seed, "decoding": decoding, "chat": chat}

    @property
    @override
    def input_table(self) -> str:
        return f"prompts/{self.name}.parquet"

    @override
    def recipe(self, subject: Subject) -> str:
        sampling = self.sampling(subject) | subject.model_dump(include={"dtype", "extra"})
        return digest(subject.source(), sampling, self.record_settings())

    @override
    def task(self, subject: Subject) -> dict[str, Any]:
        return {"sampling": self.sampling(subject), "version": SAMPLER_VERSION}

    @classmethod
    @override
    def work(cls, model: Model, table: "pd.DataFrame", task: Mapping[str, Any]) -> Shard:
        from biasflow.models.replies import generate

        return generate(model.card, model.subject, model.job, table, Sampling(**task["sampling"]))

    @override
    def check(self) -> None:
        _ = self.prompts

    @cached_property
    @override
    def outputs(self) -> int:
        return sum(samples for _, samples in self.prompts)

    @property
    @override
    def tokens(self) -> int:
        new: int = self.settings.model_dump()["decoding"]["max_new_tokens"]
        return self.outputs * (self.prompt_tokens + new)

    @override
    def tokens_of(self, subject: Subject) -> int:
        new: int = self.sampling(subject)["decoding"]["max_new_tokens"]
        return self.outputs * (self.prompt_tokens + new)

    @override
    def outline(self) -> list[str]:
        outputs = sum(samples for _, samples in self.prompts)
        size = f"{len(self.prompts):,} prompts, {outputs:,} outputs from each model"
        return [size] if outputs else []
