"""A model's card: what a study's entry was pinned to."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

Kind = Literal["causal", "masked", "other", "recorded", "served"]
# Small checkpoints can have logits in the thousands, which half precision rounds to whole
# numbers, and float32 costs them little.
FLOAT32_BELOW = 2_000_000_000
# The rest of a GPU is left to the batch.
WEIGHTS_SHARE = 0.75


class Card(BaseModel):
    name: str
    id: str | None
    kind: Kind
    location: str  # a hub id, a folder, a file of replies or an address
    revision: str | None = None  # the hub's commit
    sha256: str | None = None  # of the folder's files, or of the replies
    architecture: str | None = None
    parameters: int | None = None
    stored_dtype: str | None = None
    window: int | None = None
    next_sentence: bool = False  # whether its architecture has such a head
    trust_remote_code: bool = False


def read_card(path: str | Path) -> Card:
    return Card.model_validate_json(Path(path).read_bytes())


def cannot_generate(kind: str | None) -> str | None:
    """Why a model of this kind is left out of the experiments that sample text."""
    return {
        "masked": "a masked model cannot generate text",
        "other": "it is not a causal language model, so it cannot continue a prompt",
    }.get(kind or "")


def cannot_read(kind: str | None) -> str | None:
    """Why a model of this kind is left out of the benchmarks."""
    return {
        "recorded": "recorded replies have no likelihoods or embeddings",
        "served": "a served model gives no hidden states or masked scores",
        "other": "it is neither a masked nor a causal language model",
    }.get(kind or "")


def cannot_give(card: Card, head: str) -> str | None:
    """Why a model has no such pooling, or no next-sentence head, as far as its config shows."""
    if head == "next_sentence" and card.kind == "masked" and not card.next_sentence:
        return "it has no next-sentence head"
    if head == "pooler" and card.kind == "causal":
        return "a causal model has no pooler"
    if head == "first" and card.kind == "causal":
        return "a causal model's first token has not seen the sentence"
    return None
