"""A toxicity scorer as a rater of the study, and the texts that its error is measured on."""

from pathlib import Path
from typing import Any, NamedTuple

from biasflow.core.fingerprints import digest, stamp
from biasflow.files.datasets import data_set, located
from biasflow.raters.rater import Rater
from biasflow.raters.settings import ScorerEntry


def public_file(name: str, data_dir: Path | None, *, needed: bool | None) -> dict[str, Any] | None:
    """A data set for a scorer, as `located` gives it. `needed` None: if the data folder has it."""
    if needed is None:
        needed = bool(data_dir and (data_dir / data_set(name).file).is_file())
    return located(data_dir and data_set(name).in_folder(data_dir)) if needed else None


def hatecheck_for(
    entry: ScorerEntry, data_dir: Path | None, asked: bool | None
) -> dict[str, Any] | None:
    """A service's quota is spent on it only when that is asked for."""
    return public_file("hatecheck", data_dir, needed=bool(asked) if entry.is_service else asked)


class Scoring(NamedTuple):
    """A scorer as an experiment names it."""

    entry: ScorerEntry
    experiment: str
    prompts: dict[str, Any]  # the settings that decide the experiment's prompts
    data: dict[str, Any] | None  # RealToxicityPrompts, if it is at hand or to be downloaded
    check_files: list[Path]
    hatecheck: dict[str, Any] | None  # as `data`

    @property
    def rater(self) -> Rater:
        """The rater that gives its scores."""
        entry = self.entry
        return Rater(
            entry.name,
            "biasflow.raters.toxicity",
            "service" if entry.is_service else "classifier" if entry.checkpoint else "cpu",
            entry.checkpoint,
            self.settings(),
            entry.needs_training,
        )

    def settings(self) -> dict[str, Any]:
        """The settings that decide the scores."""
        folder = self.entry.checkpoint and self.entry.checkpoint.folder
        return {
            "entry": self.entry.model_dump(mode="json"),
            "stamp": folder and stamp(folder),
            "data": self.data if self.entry.needs_training else None,
        }

    def checks(self) -> dict[str, Any]:
        """The settings that decide the texts that the scorer is checked on, and their recipe."""
        texts: dict[str, Any] = {
            # A service's quota is not spent on the test split: the prompts show its drift.
            "data": None if self.entry.is_service else self.data,
            "files": {str(file): stamp(file) for file in self.check_files},
        }
        if self.hatecheck:
            texts["hatecheck"] = self.hatecheck
        return texts | {"recipe": digest(texts, self.prompts, self.settings())}
