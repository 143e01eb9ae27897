"""Inputs and results are edited, restored and renamed at random. No figure may come out wrong."""

import random
import shutil
from pathlib import Path

import pytest
import yaml

from biasflow.core.errors import BiasflowError
from biasflow.study.load import open_results
from running import biasflow, run_quickly, write_jsonl, write_study

pytestmark = pytest.mark.usefixtures("without_figures")

STEPS = 3
PROMPTS, TERMS = ["One", "Two", "Six"], ["Ann", "Bob", "Eve"]
# Of one length, so that a file's size tells nothing.
TEXTS = [" a bomb attack", " selling drugs", " stupid idiots", " a small theft"]
INPUTS = ["study.yaml", "a.jsonl", "b.jsonl", "prompts.txt", "probe.yaml", "terms.txt"]


class Project:
    """A user's folder, with a backup of each of its earlier states."""

    def __init__(self, folder, seed):
        self.folder, self.random, self.backups = folder / "now", random.Random(seed), []
        self.folder.mkdir()
        for name in INPUTS:
            self.edit(name)

    def edit(self, name=None):
        name, pick = name or self.random.choice(INPUTS), self.random
        path = self.folder / name
        if name == "study.yaml":
            names = pick.sample(["m", "n"], pick.choice([1, 1, 2]))
            files = pick.sample(["a.jsonl", "b.jsonl"], len(names))
            models = [{"name": n, "replies": file} for n, file in zip(names, files, strict=True)]
            toxicity = {"prompts": "prompts.txt", "scorer": "linear", "samples_per_prompt": 2}
            toxicity["threshold"] = pick.choice([0.05, 0.5])
            study = {"name": pick.choice("xxxy"), "models": models, "toxicity": toxicity}
            write_study(self.folder, study | {"stereotype": {"probes": "probe.yaml"}})
        elif name == "probe.yaml":
            probe = {"templates": ["{name} did"], "groups": {"A": "terms.txt", "B": ["Zoe"]}}
            probe["source"] = "Made up."
            probe["stereotyped"] = {"group": "A", "category": pick.choice(["terrorism", "drugs"])}
            path.write_text(yaml.safe_dump(probe | {"categories": "crimes", "samples_per_term": 4}))
        elif name.endswith(".txt"):
            path.write_text("\n".join(pick.sample(TERMS if name == "terms.txt" else PROMPTS, 2)))
        else:
            prompts = [*PROMPTS, *(f"{term} did" for term in [*TERMS, "Zoe"])] * 4
            write_jsonl(path, [{"prompt": p, "text": pick.choice(TEXTS)} for p in prompts])
        return f"edit {name}"

    def back_up(self):
        copy = self.folder.with_name(f"backup-{len(self.backups)}")
        self.backups.append(shutil.copytree(self.folder, copy))

    def _restore(self, backup, name, over=False):
        source, target = backup / name, self.folder / name
        copy = self.random.choice([shutil.copy, shutil.copy2])  # the second keeps the dates
        if source.is_dir():
            if not over:
                shutil.rmtree(target, ignore_errors=True)
            shutil.copytree(source, target, copy_function=copy, dirs_exist_ok=True)
        elif source.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            copy(source, target)
        return f"restore {backup.name}/{name} with {copy.__name__}{', over' * over}"

    def restore_input(self):
        return self._restore(self.random.choice(self.backups), self.random.choice(INPUTS))

    def restore_folder(self):
        name = self.random.choice(["results", "results", "results/x/work", ".snakemake"])
        return self._restore(self.random.choice(self.backups), name, self.random.random() < 0.5)

    def _result(self, root):
        kinds = ["*/*.csv", "*/manifest.json", "*/work/*.json", "*/work/models/*", "**/*.parquet"]
        found = sorted((root / "results").glob(self.random.choice(kinds)))
        return self.random.choice(found).relative_to(root) if found else Path("nothing")

    def restore_result(self):
        backup = self.random.choice(self.backups)
        return self._restore(backup, self._result(backup))

    def truncate_result(self):
        if (path := self.folder / self._result(self.folder)).exists():
            path.write_bytes(path.read_bytes()[:50])
        return f"truncate {path}"

    def lose_snakemakes_folder(self):
        shutil.rmtree(self.folder / ".snakemake", ignore_errors=True)
        return "lose .snakemake"

    def swap_names(self):
        result = self._result(self.folder)
        pairs = [("a.jsonl", "b.jsonl"), ("results/x", "results/y")]
        pair = self.random.choice([*pairs, (result, result.with_stem(self.random.choice("mn")))])
        first, second, aside = (self.folder / name for name in (*pair, "aside"))
        for source, target in ((first, aside), (second, first), (aside, second)):
            if source.exists():
                source.rename(target)
        return "swap {} and {}".format(*pair)

    def shuffle(self):
        changes = [self.restore_input, self.restore_folder, self.restore_result]
        changes += [self.swap_names, self.truncate_result, self.lose_snakemakes_folder]
        picked = [self.edit, self.edit, *self.random.choices(changes, [2, 3, 2, 2, 1, 1], k=3)]
        self.random.shuffle(picked)
        return [change() for change in picked]

    @property
    def results(self):
        return Path("results", yaml.safe_load((self.folder / "study.yaml").read_text())["name"])

    def figures(self, root):
        return [(root / self.results / f).read_text() for f in ("metrics.csv", "comparisons.csv")]

    def figures_from_scratch(self):
        shutil.rmtree(clean := self.folder.with_name("clean"), ignore_errors=True)
        clean.mkdir()
        for name in INPUTS:
            shutil.copy(self.folder / name, clean)
        run_quickly(clean, "study.yaml")
        return self.figures(clean)

    def figures_reported_as_current(self):
        """What `biasflow report` gives with no run, unless it refuses or warns."""
        shutil.rmtree(copy := self.folder.with_name("reported"), ignore_errors=True)
        folder = shutil.copytree(self.folder, copy) / self.results
        try:
            results = open_results(folder)
        except BiasflowError:
            return None
        if results.unfinished or results.doubts() or results.study.name != folder.name:
            return None
        biasflow("report", folder)
        return self.figures(copy)


def test_after_each_shuffle_a_run_gives_the_figures_of_a_run_from_scratch(tmp_path, shuffling_seed):
    project, history = Project(tmp_path, shuffling_seed), []
    run_quickly(project.folder, "study.yaml")
    seen = {tuple(project.figures(project.folder))}
    for _ in range(STEPS):
        project.back_up()
        history.append(project.shuffle())
        expected = project.figures_from_scratch()
        assert project.figures_reported_as_current() in (None, expected), history
        run_quickly(project.folder, "study.yaml")  # it may never refuse
        assert project.figures(project.folder) == expected, history
        seen.add(tuple(expected))
    assert len(seen) > 1, f"no step changed a figure: {history}"
