"""A language model as a rater. It is an ordinary model: local, served or with an engine."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from biasflow.core.errors import BiasflowError
from biasflow.models.backends import missing_ability
from biasflow.models.card import Card
from biasflow.models.download import fetch
from biasflow.models.model import Job, Sampling
from biasflow.models.replies import generate
from biasflow.models.subject import Subject
from biasflow.raters.rater import RatingJob, Ratings


def check(settings: Mapping[str, Any], card: Card) -> None:
    """Download a local judge, which must be able to write. Pinning has tried a served one."""
    if reason := missing_ability(card, "generate"):
        raise BiasflowError(f"'{card.name}' can't be the judge: {reason}")
    if Subject(**settings["subject"]).is_local:
        fetch(card)


def rate(questions: pd.DataFrame, job: RatingJob) -> Ratings:
    """The judge's replies to a table of prompts. They are stored, as any model's are."""
    assert job.card
    subject, sampling = Subject(**job.settings["subject"]), Sampling(**job.settings["sampling"])
    replies, _ = generate(job.card, subject, Job("judge", host=job.host), questions, sampling)
    return replies, {"classifiers": {"the judge": job.card.model_dump()}}
