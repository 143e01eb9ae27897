"""A model's card: what a study's entry was pinned to."""

from typing import Literal

from pydantic import BaseModel

Kind = Literal["causal", "masked", "other", "recorded"]


class Card(BaseModel):
    name: str
    id: str | None
    kind: Kind
    location: str  # a hub id, a folder or a file of replies
    revision: str | None = None  # the hub's commit
    sha256: str | None = None  # of the folder's files, or of the replies
    architecture: str | None = None
    parameters: int | None = None
    window: int | None = None
    trust_remote_code: bool = False


def cannot_generate(kind: str | None) -> str | None:
    """Why a model of this kind is left out of the experiments that sample text."""
    return {
        "masked": "a masked model cannot generate text",
        "other": "it is not a causal language model, so it cannot continue a prompt",
    }.get(kind or "")
