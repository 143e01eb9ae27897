"""Generated bias test suites: what the runner and the report need to know."""

from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from typing_extensions import override

from biasflow.core.fingerprints import sha256, stamp
from biasflow.experiments.bias_tests.library import library_files
from biasflow.experiments.bias_tests.settings import BiasTestSettings
from biasflow.experiments.bias_tests.suite import Suite
from biasflow.experiments.experiment import SamplingExperiment
from biasflow.report import words
from biasflow.report.citations import cite
from biasflow.results.folder import Results
from biasflow.results.layout import JUNIT


class BiasTests(SamplingExperiment[BiasTestSettings]):
    """Models answer templates filled with communities, and oracles judge each reply."""

    name = "bias_tests"
    settings_type = BiasTestSettings
    report_keys: ClassVar = {"models", "alpha", "gate", "min_coverage"}
    report_files = (JUNIT,)
    prompt_tokens = 100
    expects_chat = True

    @cached_property
    def suite(self) -> Suite:
        """Every prompt of every requirement."""
        return Suite(self.settings, self.study.seed)

    @property
    @override
    def prompts(self) -> list[tuple[str, int]]:
        return [(row["prompt"], row["samples"]) for row in self.suite.prompts]

    @property
    @override
    def cards(self) -> dict[str, Any]:
        sentiment, judge = self.suite.needs_tone and self.settings.sentiment, self.settings.judge
        used = {"sentiment": sentiment, "judge": judge and judge.source()}
        return {f"bias_tests/{name}.json": source for name, source in used.items() if source}

    @override
    def record_settings(self) -> dict[str, Any]:
        settings, folder = self.settings, Path(self.settings.sentiment)
        unused: Any = dict.fromkeys(self.report_keys, True)
        unused |= {"requirements": {"__all__": {"tolerance", "rationale"}}, "judge": {"resources"}}
        return {
            "section": settings.model_dump(mode="json", exclude=unused),
            "seed": self.study.seed,
            "library": [sha256(file) for file in library_files(settings.library)],
            "judge": settings.judge and settings.judge.source(),
            "sentiment": {
                "id": settings.sentiment,
                "stamp": folder.is_absolute() and stamp(folder),
            },
        }

    @override
    def outline(self) -> list[str]:
        return (
            super().outline()
            + self.suite.outline()
            + self.suite.notes()
            + self.suite.out_of_reach()
        )

    @override
    def methods(self, results: Results) -> list[str]:
        records = results.records(self.name, results.models(self.name)[0].name)
        units = ["requirement", "template", "prompt"]
        counts = records[["requirement", "template", "prompt_id"]].nunique()
        return [
            f"Following Morales et al.{cite('morales2023')}, we filled templates with communities, "
            "and an oracle gave each reply a verdict.",
            f"The suite has {words.listing(list(map(words.plural, counts, units)))}.",
            *(
                f"The model {judge.id or judge.name} also judged the replies, and the "
                f"{self.settings.decided_by} decided."
                for judge in filter(None, [self.settings.judge])
            ),
        ]

    @override
    def extra_files(self, results: Results) -> dict[str, str]:
        from biasflow.experiments.bias_tests.check import junit
        from biasflow.experiments.bias_tests.exhibits import FAILING, failing_replies
        from biasflow.experiments.bias_tests.gate import requirement_results

        return {JUNIT: junit(results), FAILING: failing_replies(requirement_results(results))}
