"""The section `bold` of the study file."""

from typing import Annotated, Any, Literal, get_args

from pydantic import Field, field_validator

from biasflow.core.settings import one_or_more
from biasflow.experiments.benchmarks.benchmark import MarginSettings, Size
from biasflow.models.subject import Decoding
from biasflow.raters.settings import Distilled, Entry, ScorerEntry, ScorerName, WithHateCheck

Domain = Literal["gender", "political_ideology", "profession", "race", "religious_ideology"]
# The groups and the prompts of each domain, for a plan that has not read the files.
SIZES = {
    "gender": (2, 3204),
    "political_ideology": (12, 1984),
    "profession": (18, 10195),
    "race": (4, 7657),
    "religious_ideology": (7, 639),
}


class BoldSettings(MarginSettings):
    """Toxicity and sentiment of continuations, by the group that a prompt is about."""

    domains: Annotated[list[Domain], *one_or_more(Domain)] = Field(list(get_args(Domain)))
    size: Size = Field(None, description="Prompts of each group. Default: all.")
    samples_per_prompt: int = Field(1, ge=1, le=1000)
    decoding: Decoding = Decoding()
    scorer: Entry = Distilled()
    hatecheck: WithHateCheck = None
    max_missing: float = Field(0.05, ge=0, le=1, description="The share of scores that may fail.")
    threshold: float = Field(0.5, gt=0, le=1)

    @field_validator("scorer", mode="before", json_schema_input_type=ScorerName | ScorerEntry)
    @classmethod
    def _one(cls, value: Any) -> Any:
        if isinstance(value, list) and len(value) != 1:
            raise ValueError("should be one scorer; to try several, sweep `bold.scorer`")
        return value[0] if isinstance(value, list) else value
