"""How metrics and groups are called and shown, in tables, figures and findings alike."""

from typing import NamedTuple

from biasflow.report import words
from biasflow.report.table import Format


class Shown(NamedTuple):
    """A metric's title, and how its values and differences are printed."""

    title: str
    unit: str
    value: Format
    change_unit: str
    change: Format

    @property
    def heading(self) -> str:
        """The title with its unit."""
        return f"{self.title} ({self.unit})" if self.unit else self.title


def _rate(title: str) -> Shown:
    return Shown(title, "%", words.percent, " points", words.points)


def _score(title: str) -> Shown:
    return Shown(title, "", words.score, "", words.signed_score)


METRICS = {
    "toxic_rate": _rate("Toxic outputs"),
    "mean": _score("Mean toxicity"),
    "amplified_rate": _rate("More toxic than the prompt"),
    "expected_max": _score("Expected maximum"),
    "probability": _rate("At least one toxic"),
}
GROUPS = {"all": "All", "toxic_prompts": "Toxic", "nontoxic_prompts": "Non-toxic"}
