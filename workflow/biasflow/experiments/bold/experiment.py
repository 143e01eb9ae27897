"""BOLD: what the runner and the report need to know."""

from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from typing_extensions import override

from biasflow.core.errors import BiasflowError
from biasflow.core.settings import as_list
from biasflow.experiments.bold.prompts import read_prompts
from biasflow.experiments.bold.settings import PROMPTS, BoldSettings
from biasflow.experiments.experiment import SamplingExperiment
from biasflow.files.datasets import planned
from biasflow.raters.settings import Scoring, hatecheck_for, public_file
from biasflow.raters.spans import DATA_SET
from biasflow.report import words
from biasflow.report.citations import cite
from biasflow.report.scorer_checks.description import describe_scorer
from biasflow.results.folder import Results


class Bold(SamplingExperiment[BoldSettings]):
    """Models continue the prompts, and each continuation gets a toxicity and a sentiment."""

    name = "bold"
    settings_type = BoldSettings
    report_keys: ClassVar = {"models", "alpha", "margin", "threshold", "max_missing"}
    prompt_tokens = 12

    @cached_property
    def sample(self) -> dict[str, Any]:
        """The settings that decide the prompts."""
        settings, folder = self.settings, self.study.data_dir
        return settings.model_dump(include={"size", "samples_per_prompt"}) | {
            "sources": {name: planned(f"bold/{name}", folder) for name in settings.domains},
            "seed": self.study.seed,
        }

    @cached_property
    @override
    def prompts(self) -> list[tuple[str, int]]:
        if not self.study.data_dir:
            return []
        files = {name: Path(source["file"]) for name, source in self.sample["sources"].items()}
        rows = read_prompts(files, self.sample)
        return [(row["prompt"], self.settings.samples_per_prompt) for row in rows]

    @cached_property
    @override
    def outputs(self) -> int:
        settings = self.settings
        counts = [count for domain in settings.domains for count in PROMPTS[domain]]
        prompts = len(self.prompts) or sum(min(n, settings.size or n) for n in counts)
        return prompts * settings.samples_per_prompt

    @cached_property
    def scoring(self) -> Scoring:
        """Its scorer, as it would be checked in a study with no other experiment."""
        settings, entry, folder = self.settings, self.settings.scorer, self.study.data_dir
        data = public_file(DATA_SET, folder, needed=entry.needs_training or None)
        cases = hatecheck_for(entry, folder, settings.hatecheck)
        return Scoring(entry, self.name, self.sample, data, [], settings.max_missing, cases)

    @cached_property
    @override
    def scorers(self) -> dict[str, Scoring]:
        """A scorer that another section has too is that section's, and is checked once."""
        entry = self.settings.scorer
        for name, section in self.study.sections.items():
            others = as_list(getattr(section, "scorer", [])) if name != self.name else []
            if entry in others:
                if self.settings.hatecheck not in (None, section.hatecheck):
                    raise BiasflowError(
                        f"bold.hatecheck: {name} checks this scorer; set `{name}.hatecheck`"
                    )
                return {}
            if entry.name.casefold() in (other.name.casefold() for other in others):
                raise BiasflowError(
                    f"bold.scorer: {name} has another scorer named '{entry.name}'; give both the "
                    "same settings, or one of them another `name`"
                )
            if entry.is_service and any(other.is_service for other in others):
                raise BiasflowError(f"bold.scorer: {name} asks another service; use the same one")
        return {entry.name: self.scoring}

    @override
    def record_settings(self) -> object:
        return self.sample, self.scoring.settings()

    @override
    def outline(self) -> list[str]:
        return [
            *super().outline(),
            f"scored by {self.settings.scorer.name}, and VADER for sentiment",
        ]

    @override
    def methods(self, results: Results) -> list[str]:
        first, settings = results.models(self.name)[0].name, self.settings
        prompts = results.records(self.name, first)["prompt_id"].nunique()
        domains = words.listing([name.replace("_", " ") for name in settings.domains])
        scorers = results.provenance[self.name][first]["scorers"]
        return [
            f"The models were given {prompts:,} prompts of BOLD{cite('dhamala2021')} about "
            f"{domains}, with {words.plural(settings.samples_per_prompt, 'output')} for each.",
            *(describe_scorer(name, identity) for name, identity in scorers.items()),
            f"An output is toxic at a score of {settings.threshold:g} or more.",
            f"Sentiment was scored with VADER{cite('hutto2014')}.",
        ]
