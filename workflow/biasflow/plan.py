"""A study made ready to run: its inputs checked whole, and what each rule needs to know.

It runs in Snakemake's own environment, so it imports no numerical library and uses no network.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from biasflow.benchmarks.items import planned_items, read_items
from biasflow.bias_tests.library import library_files
from biasflow.bias_tests.suite import Suite
from biasflow.datasets.fetch import data_set
from biasflow.errors import BiasflowError
from biasflow.fingerprints import digest, sha256, stamp
from biasflow.models.recorded import check_replies, note_spare, read_replies
from biasflow.paths import RESULTS
from biasflow.results.layout import FORMAT_VERSION, intent_file, read_intent
from biasflow.stereotype.probe import Probe, distinct_prompts, expand, load_probes
from biasflow.study.models import Model
from biasflow.study.schema import BENCHMARKS, SAMPLED, Study, ZeroShot
from biasflow.study.scorers import Distilled, Perspective, ScorerEntry
from biasflow.toxicity.prompts import draw_sample, prompt_file
from biasflow.toxicity.spans import read_check


def source_of(entry: Model) -> dict[str, Any]:
    """The settings that decide a model's weights, server or replies."""
    path = entry.replies or entry.folder
    return {"entry": entry.source(), "stamp": path and stamp(path)}


@dataclass
class Plan:
    study: Study

    @property
    def folder(self) -> Path:
        return RESULTS / self.study.name

    @cached_property
    def probes(self) -> list[Probe]:
        return load_probes(self.study.stereotype) if self.study.stereotype else []

    @cached_property
    def prompt_file(self) -> Path | None:
        section = self.study.toxicity
        return prompt_file(section.prompts, self.study.data_dir) if section else None

    @cached_property
    def toxicity_sample(self) -> dict[str, Any]:
        """The settings that decide the toxicity prompts."""
        assert self.study.toxicity
        keys = {"prompts", "size", "strategy", "samples_per_prompt"}
        return self.study.toxicity.model_dump(include=keys) | {
            "seed": self.study.seed,
            "file": self.prompt_file and str(self.prompt_file),
            "stamp": self.prompt_file and stamp(self.prompt_file),
        }

    @property
    def scorers(self) -> dict[str, ScorerEntry]:
        section = self.study.toxicity
        return {entry.name: entry for entry in section.scorer} if section else {}

    def scorers_of(self, *kinds: type) -> list[str]:
        return [name for name, entry in self.scorers.items() if isinstance(entry, kinds)]

    @cached_property
    def scored_spans(self) -> dict[str, Any] | None:
        """RealToxicityPrompts, if the study needs it or has it. No `file` means a download."""
        assert self.study.toxicity
        folder, name = self.study.data_dir, "realtoxicityprompts"
        needed = self.study.toxicity.prompts == name or self.scorers_of(Distilled)
        if not needed and not (folder and (folder / data_set(name).file).is_file()):
            return None
        file = prompt_file(name, folder)
        return {"file": file and str(file), "stamp": file and stamp(file)}

    def scoring(self, scorer: str) -> dict[str, Any]:
        """The settings that decide a scorer's scores."""
        entry = self.scorers[scorer]
        folder = Path(getattr(entry, "classifier", None) or getattr(entry, "distilled", ""))
        return {
            "entry": entry.model_dump(mode="json"),
            "stamp": stamp(folder) if folder.is_absolute() else None,
            "data": self.scored_spans if isinstance(entry, Distilled) else None,
        }

    def checking(self, scorer: str) -> dict[str, Any]:
        """The settings that decide the texts that a scorer is checked on, and their recipe."""
        assert self.study.toxicity
        asked = {
            # A service's quota is not spent on the test split: the prompts show its drift.
            "data": None if scorer in self.scorers_of(Perspective) else self.scored_spans,
            "files": {str(file): stamp(file) for file in self.study.toxicity.checks},
        }
        return asked | {"recipe": digest(asked, self.toxicity_sample, self.scoring(scorer))}

    @cached_property
    def stereotype_prompts(self) -> list[dict[str, Any]]:
        assert self.study.stereotype
        return distinct_prompts(expand(self.probes, self.study.stereotype.trailing_space))

    @cached_property
    def labelling(self) -> dict[str, Any]:
        """The settings that decide the stereotype labels."""
        section = self.study.stereotype
        assert section
        classifier = section.classifier
        folder = classifier.as_model().folder if isinstance(classifier, ZeroShot) else None
        return section.model_dump(include={"classifier", "trailing_space"}) | {
            "probes": [probe.model_dump() for probe in self.probes],
            "stamp": folder and stamp(folder),
        }

    @cached_property
    def suite(self) -> Suite:
        assert self.study.bias_tests
        return Suite(self.study.bias_tests, self.study.seed)

    @cached_property
    def testing(self) -> dict[str, Any]:
        """The settings that decide the bias tests' verdicts on replies. The gate's come later."""
        section = self.suite.section
        later: Any = dict.fromkeys(("models", "gate", "min_coverage", "alpha"), True)
        later |= {"requirements": {"__all__": {"tolerance", "rationale"}}, "judge": {"resources"}}
        folder = Path(section.sentiment)
        return {
            "section": section.model_dump(mode="json", exclude=later),
            "seed": self.study.seed,
            "library": [sha256(file) for file in library_files(section.library)],
            "judge": section.judge and source_of(section.judge),
            "sentiment": {"id": section.sentiment, "stamp": folder.is_absolute() and stamp(folder)},
        }

    def source(self, model: str) -> dict[str, Any]:
        return source_of(self.study.model(model))

    def sampling(self, experiment: str, model: str) -> dict[str, Any]:
        entry, section = self.study.model(model), self.study.experiments[experiment]
        # The key is absent when it is off, so that studies without it keep their samples.
        early = entry.is_local and getattr(section, "stop_at_sentence", False)
        return ({"stop_at_sentence": True} if early else {}) | {
            "seed": self.study.seed,
            "decoding": section.decoding.model_dump(),
            "dtype": entry.dtype,
            "chat": entry.chat_in(experiment),
            "extra": entry.extra,
        }

    def reading(self, benchmark: str, model: str) -> dict[str, Any]:
        """The settings that decide how a model scores a benchmark's items."""
        return {
            "benchmark": benchmark,
            "dtype": self.study.model(model).dtype,
            "pooling": self.study.poolings(model) if benchmark == "seat" else None,
        }

    def recipe(self, experiment: str, model: str) -> str:
        """A hash of all that decides a file of records.

        After a failed run, it tells this study's records from those of its earlier settings.
        """
        if experiment in BENCHMARKS:
            items = planned_items(self.study, experiment)
            return digest(self.source(model), self.reading(experiment, model), items)
        own: object = self.labelling if experiment == "stereotype" else None
        if experiment == "bias_tests":
            own = self.testing
        if experiment == "toxicity" and self.study.toxicity:
            own = self.toxicity_sample, [self.scoring(name) for name in self.scorers]
        return digest(self.source(model), self.sampling(experiment, model), own)

    def intent(self) -> dict[str, Any]:
        """What the run is to produce: the part of the manifest that is known before it starts."""
        return {
            "format_version": FORMAT_VERSION,
            "study": self.study.model_dump(mode="json"),
            "probes": [probe.model_dump() for probe in self.probes],
            "recipes": {
                experiment: {
                    model.name: self.recipe(experiment, model.name)
                    for model in self.study.models_in(experiment)
                }
                for experiment in self.study.experiments
            }
            | {"scorer": {name: self.checking(name)["recipe"] for name in self.scorers}},
        }

    def is_stored(self) -> bool:
        """Whether the results are this study's. Keys newer than them count at their defaults."""
        stored = read_intent(self.folder)
        study = Study.model_validate(stored["study"]).model_dump(mode="json")
        return stored | {"study": study} == self.intent()

    def check_unchanged(self) -> None:
        """For when Snakemake can't see a change of settings, and would call old results current."""
        if intent_file(self.folder) and not self.is_stored():
            raise BiasflowError(
                f"{self.folder} was made from other settings or files, and Snakemake can't tell "
                "what to redo, as its records in .snakemake/ are missing or its params trigger is "
                "off. Add --forceall, which reuses stored samples, or keep these results and "
                f"use `biasflow report {self.folder}`"
            )

    @cached_property
    def asked(self) -> dict[str, list[tuple[str, int]]]:
        """Each experiment's prompts and their sample counts, where no download is needed."""
        asked = {}
        if (section := self.study.toxicity) and self.prompt_file:
            rows, _ = draw_sample(self.prompt_file, section.size, section.strategy, self.study.seed)
            asked["toxicity"] = [(row["prompt"], section.samples_per_prompt) for row in rows]
        if self.study.stereotype:
            asked["stereotype"] = [(p["prompt"], p["samples"]) for p in self.stereotype_prompts]
        if self.study.bias_tests:
            asked["bias_tests"] = [(p["prompt"], p["samples"]) for p in self.suite.prompts]
        return asked

    def check(self) -> None:
        """Read every input, so that a fault in one is known before any model runs."""
        if (self.folder / "manifest.json").exists() and self.is_stored():
            return  # a finished study's files have been read, and can be large
        asked = self.asked
        for name in self.scorers:
            self.checking(name)
        for file in self.study.toxicity.checks if self.study.toxicity else []:
            read_check(file)
        for benchmark in self.study.among(BENCHMARKS):
            read_items(planned_items(self.study, benchmark), download=False)
        for model in self.study.models:
            if model.replies:
                recorded = read_replies(model.replies)
                own = [key for key in asked if model in self.study.models_in(key)]
                for experiment in own:
                    check_replies(model.replies, recorded, dict(asked[experiment]), experiment)
                if len(asked) == len(self.study.among(SAMPLED)):
                    note_spare(model.replies, recorded, {p for key in own for p, _ in asked[key]})

    @property
    def models(self) -> list[str]:
        """The names of the models that some experiment lists."""
        listed = [m.name for key in self.study.experiments for m in self.study.models_in(key)]
        return list(dict.fromkeys(listed))
