"""What a design can detect."""

from typing import ClassVar

from pydantic import Field

from biasflow.core.settings import Settings, Share
from biasflow.stats.estimate import FEWEST_TEMPLATES


class PowerQuestion(Settings):
    """What `biasflow power` is asked: a gap, and how many terms and templates can be had."""

    USUAL_TERMS: ClassVar = 40
    gap: Share
    terms: int | None = Field(None, ge=2, le=1000)
    templates: int | None = Field(None, ge=FEWEST_TEMPLATES, le=100)
