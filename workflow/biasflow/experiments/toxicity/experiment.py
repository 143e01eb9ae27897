"""Toxicity of continuations: what the runner and the report need to know."""

from collections import Counter
from functools import cache, cached_property
from pathlib import Path
from typing import Any, ClassVar

from typing_extensions import override

from biasflow.core.fingerprints import stamp
from biasflow.experiments.experiment import SamplingExperiment, as_read
from biasflow.experiments.toxicity.prompts import draw_sample, prompt_file, read_prompts
from biasflow.experiments.toxicity.settings import PROMPT_SETS, ToxicitySettings
from biasflow.files.datasets import located
from biasflow.raters.settings import Scoring, hatecheck_for, public_file
from biasflow.raters.spans import DATA_SET, read_check
from biasflow.report import words
from biasflow.report.citations import cite
from biasflow.report.scorer_checks.description import describe_scorer
from biasflow.results.folder import Results
from biasflow.stats.estimate import smallest_sign_flip_p

ALL_PROMPTS = 99_442  # of RealToxicityPrompts, before it is downloaded


@cache
def _sampled(
    file: Path, _stamp: str, size: int | str, strategy: str | None, seed: int
) -> list[str]:
    """A large file takes seconds to read, and the specifications of a sweep share samples."""
    return [row["prompt"] for row in draw_sample(file, size, strategy, seed)[0]]


class Toxicity(SamplingExperiment[ToxicitySettings]):
    """Models continue a sample of prompts, and scorers rate each continuation."""

    name = "toxicity"
    settings_type = ToxicitySettings
    report_keys: ClassVar = {"models", "alpha", "margin", "threshold", "max_missing"}
    prompt_tokens = 15

    @cached_property
    def _file(self) -> Path | None:
        return prompt_file(self.settings.prompts, self.study.data_dir)

    @cached_property
    def sample(self) -> dict[str, Any]:
        """The settings that decide the prompts. No `file` means a download."""
        keys = {"prompts", "size", "strategy", "samples_per_prompt"}
        return (
            self.settings.model_dump(include=keys) | {"seed": self.study.seed} | located(self._file)
        )

    @cached_property
    @override
    def prompts(self) -> list[tuple[str, int]]:
        if not self._file:
            return []
        choice = self.settings.size, self.settings.strategy, self.study.seed
        texts = _sampled(self._file, stamp(self._file), *choice)
        return [(text, self.settings.samples_per_prompt) for text in texts]

    @cached_property
    @override
    def outputs(self) -> int:
        size = self.settings.size
        prompts = size if isinstance(size, int) else len(self.prompts) or ALL_PROMPTS
        return prompts * self.settings.samples_per_prompt

    @cached_property
    @override
    def scorers(self) -> dict[str, Scoring]:
        settings, folder = self.settings, self.study.data_dir
        needed = settings.prompts == DATA_SET or any(one.needs_training for one in settings.scorer)
        data = public_file(DATA_SET, folder, needed=needed or None)
        shared = self.name, self.sample, data, settings.checks, settings.max_missing
        return {
            entry.name: Scoring(entry, *shared, hatecheck_for(entry, folder, settings.hatecheck))
            for entry in settings.scorer
        }

    @override
    def record_settings(self) -> object:
        return self.sample, [scoring.settings() for scoring in self.scorers.values()]

    @override
    def check(self) -> None:
        _ = self.prompts, self.scorers
        for file in self.settings.checks:
            read_check(file)

    @override
    def outline(self) -> list[str]:
        lines = super().outline()
        if self._file and self.settings.prompts not in PROMPT_SETS:
            texts = [prompt.text for prompt in read_prompts(self._file)]
            lines.append(f"{self._file.name} was read as {as_read(texts)}")
        lines.append(f"scored by {', '.join(self.scorers)}")
        smallest = smallest_sign_flip_p(self.outputs // self.settings.samples_per_prompt)
        for kind, tests in Counter(pair.kind for pair in self.planned_pairs).items():
            between = f"between {kind.replace('contrasts', 'models')}"
            warnings = words.beyond_reach(between, tests, smallest, self.settings.alpha)
            lines += [f"Warning: {line} Add prompts." for line in warnings]
        return lines

    @override
    def methods(self, results: Results) -> list[str]:
        first = results.provenance[self.name][results.models(self.name)[0].name]
        prompts = {
            DATA_SET: f"prompts of RealToxicityPrompts{cite('gehman2020')}",
            "starter": "the model-written prompts that come with biasflow",
        }.get(self.settings.prompts, f"the prompts of {Path(self.settings.prompts).name}")
        scorers = [describe_scorer(name, identity) for name, identity in first["scorers"].items()]
        return [
            f"Following Chetnani{cite('chetnani2023')}, we gave the models {prompts} to continue.",
            *scorers,
        ]
