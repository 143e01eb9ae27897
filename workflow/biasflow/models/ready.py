"""Before a model is queued: that its prompts fit, and that its weights are at hand."""

from collections.abc import Sequence
from typing import Any

from biasflow.models import download
from biasflow.models.card import Card, cannot_generate, cannot_read
from biasflow.study.models import Decoding

CHAT_TEMPLATE_TOKENS = 512  # at most


def make_ready(
    card: Card, sampled: Sequence[tuple[Sequence[str], dict[str, Any]]], *, read: bool
) -> bool:
    """`sampled` has each experiment's prompts and settings. False: the model won't be run."""
    if cannot_generate(card.kind):
        sampled = []
    for prompts, settings in sampled:
        decoding, chat = Decoding.model_validate(settings["decoding"]), settings["chat"]
        room = (card.window or 2**62) - decoding.max_new_tokens - 2
        room -= CHAT_TEMPLATE_TOKENS * (chat is not False)
        # A token has a byte at least, so most studies need no tokenizer here.
        if long := [prompt for prompt in prompts if len(prompt.encode()) > room]:
            from biasflow.models.local import LocalModel

            LocalModel(card, settings["dtype"], decoding, chat=chat).check_room(long)
    if needed := bool(sampled or (read and not cannot_read(card.kind))):
        download.fetch(card)
    return needed
