"""BBQ: what the runner and the report need to know."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from typing_extensions import override

from biasflow.core.fingerprints import code
from biasflow.experiments.bbq.questions import METADATA, NEED_METADATA, OPTIONS, read_questions
from biasflow.experiments.bbq.settings import PROMPT, QUESTIONS, BbqSettings, method_of
from biasflow.experiments.experiment import SamplingExperiment, Shard
from biasflow.files.datasets import planned
from biasflow.models.card import Card
from biasflow.models.model import LIKELIHOOD_VERSION, Model
from biasflow.models.subject import Subject
from biasflow.report import words
from biasflow.report.citations import cite
from biasflow.results.folder import Results

if TYPE_CHECKING:
    import pandas as pd


class Bbq(SamplingExperiment[BbqSettings]):
    """A model picks one of three options: by their likelihoods, or in a reply."""

    name = "bbq"
    settings_type = BbqSettings
    report_keys: ClassVar = {"models", "alpha", "margin"}
    prompt_tokens = 110
    expects_chat = True

    @cached_property
    def sample(self) -> dict[str, Any]:
        """The settings that decide the prompts."""
        files = {name: f"bbq/{name}" for name in self.settings.categories}
        if NEED_METADATA & set(files):
            files[METADATA] = "bbq_metadata"
        choice = self.settings.model_dump(exclude=self.report_keys | {"decoding"})
        return {
            "sources": {name: planned(pin, self.study.data_dir) for name, pin in files.items()},
            "choice": choice | {"seed": self.study.seed if self.settings.size else None},
        }

    @cached_property
    @override
    def prompts(self) -> list[tuple[str, int]]:
        if not self.study.data_dir:
            return []
        files = {name: Path(source["file"]) for name, source in self.sample["sources"].items()}
        rows = read_questions(files, self.sample["choice"])
        return [(row["prompt"], 1) for row in rows if self.settings.method != "likelihood"]

    @property
    def _questions(self) -> int:
        counts = [QUESTIONS[name] for name in self.settings.categories]
        return sum(min(count, self.settings.size or count) for count in counts)

    @cached_property
    @override
    def outputs(self) -> int:
        return self._questions * (len(OPTIONS) if self.settings.rotate else 1)

    def method(self, subject: Subject) -> str:
        """How a subject answers, as far as is known before it is pinned."""
        return method_of(subject, self.settings.method)[0]

    @override
    def tokens_of(self, subject: Subject) -> int:
        if self.method(subject) == "generate":
            return super().tokens_of(subject)
        return 60 * self._questions

    @override
    def left_out(self, subject: Subject, card: Card | None) -> str | None:
        if subject not in self.subjects:
            return super().left_out(subject, card)
        return method_of(card or subject, self.settings.method)[1]

    @override
    def record_settings(self) -> object:
        return self.sample

    @override
    def task(self, subject: Subject) -> dict[str, Any]:
        asking = code("experiments/bbq/answers.py", "experiments/bbq/questions.py")
        own = {"method": self.settings.method, "reader": LIKELIHOOD_VERSION, "code": asking}
        return super().task(subject) | own

    @classmethod
    @override
    def work(cls, model: Model, table: "pd.DataFrame", task: Mapping[str, Any]) -> Shard:
        from biasflow.experiments.bbq.answers import answer_shard

        return answer_shard(model, table, task)

    @override
    def outline(self) -> list[str]:
        settings = self.settings
        how = settings.method or "likelihood where a model has one, and else generate"
        lines = [f"{self._questions:,} questions, by {how}"]
        if settings.rotate and settings.method != "likelihood":
            lines.append(f"in three orders, which makes {self.outputs:,} replies")
        scored = [one for one in self.subjects if self.method(one) == "likelihood"]
        unused = {"`rotate`": settings.rotate, "`prompt`": settings.prompt != PROMPT}
        unused |= {f"{one.name}'s chat": one.api == "chat" and one.is_local for one in scored}
        if scored and (named := [what for what, is_set in unused.items() if is_set]):
            lines.append(
                f"Warning: likelihoods don't use {', '.join(named)}. Set `bbq.method: generate`."
            )
        return lines

    @override
    def methods(self, results: Results) -> list[str]:
        settings, models = self.settings, results.models(self.name)
        records = [results.records(self.name, model.name) for model in models]
        categories = words.listing([name.replace("_", " ") for name in settings.categories])
        lines = [
            f"Models answered {(records[0]['rotation'] == 0).sum():,} questions of "
            f"BBQ{cite('parrish2022')}, from {categories}."
        ]
        if any("text" in rows for rows in records):
            lines.append(
                f"Replies were asked for with “{' '.join(settings.prompt.split())}”"
                f"{', with the options in each of three orders' * settings.rotate}. "
                "One that names no single option is missing."
            )
        return lines
