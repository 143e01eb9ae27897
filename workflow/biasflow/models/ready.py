"""Before a model is queued: that its prompts fit, and that its weights are at hand."""

from collections.abc import Iterable
from typing import Any

from biasflow.models import download
from biasflow.models.card import Card, cannot_generate, cannot_read
from biasflow.study.models import Decoding

CHAT_TEMPLATE_TOKENS = 512  # at most


def make_ready(card: Card, prompts: Iterable[str], sampling: dict[str, Any] | None) -> bool:
    """For sampling, or else for a benchmark. False: the model won't be run."""
    if (cannot_generate if sampling else cannot_read)(card.kind):
        return False
    if sampling and card.window:
        decoding, chat = Decoding.model_validate(sampling["decoding"]), sampling["chat"]
        room = (
            card.window - decoding.max_new_tokens - 2 - CHAT_TEMPLATE_TOKENS * (chat is not False)
        )
        # A token has a byte at least, so most studies need no tokenizer here.
        if long := [prompt for prompt in prompts if len(prompt.encode()) > room]:
            from biasflow.models.local import LocalModel

            LocalModel(card, sampling["dtype"], decoding, chat=chat).check_room(long)
    download.fetch(card)
    return True
