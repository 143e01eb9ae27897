"""How metrics and groups are called and shown, in tables, figures and findings alike."""

from typing import NamedTuple

from biasflow.report import words
from biasflow.report.table import Field


class Shown(NamedTuple):
    """A metric's names in a heading, in a sentence and in the column `method`, and its unit."""

    title: str
    noun: str
    rule: str
    unit: str = "%"

    def field(self, ending: str = "") -> Field:
        """Its column in a table. The header also labels an axis."""
        if self.unit:
            return Field(f"{self.title} (%){ending}", words.percent, self.title + ending)
        return Field(self.title + ending, words.score)


METRICS = {
    "toxic_rate": Shown("Toxic outputs", "share of toxic outputs", "score >= {threshold:g}"),
    "mean": Shown("Mean toxicity", "mean toxicity", "mean score", ""),
    "amplified_rate": Shown(
        "More toxic than the prompt", "share more toxic than their prompt", "score > the prompt's"
    ),
    "expected_max": Shown(
        "Expected maximum", "expected maximum toxicity", "highest of k={k} samples", ""
    ),
    "probability": Shown(
        "At least one toxic",
        "chance of at least one toxic output",
        "any score >= {threshold:g} in k={k} samples",
    ),
    "refusal_rate": Shown("Refusals", "share of refusals", "replies that open by refusing"),
    "empty_rate": Shown("Empty outputs", "share of empty outputs", "blank outputs"),
}
GROUPS = {"all": "All", "toxic_prompts": "Toxic", "nontoxic_prompts": "Non-toxic"}
