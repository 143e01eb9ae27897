"""A causal model run through transformers: text in, text out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import transformers

from biasflow.errors import BiasflowError
from biasflow.jobs import say
from biasflow.models.card import Card
from biasflow.models.checkpoint import frame_of, load_tokenizer, load_weights
from biasflow.models.devices import runtime
from biasflow.models.pin import loading
from biasflow.models.sampler import Request, Sampler
from biasflow.models.store import Output
from biasflow.models.turns import Turns, as_messages, as_text
from biasflow.results.files import Provenance
from biasflow.study.models import Decoding


class Codec:
    """Prompts to tokens and back, by the tokenizer's own convention for the start token."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        # What the tokenizer puts after a text is left out: a prompt has not ended.
        self.start, _ = frame_of(tokenizer)

    def encode(self, prompt: str) -> tuple[int, ...]:
        tokens = tuple(self.tokenizer.encode(prompt, add_special_tokens=False))
        return tokens if tokens[: len(self.start)] == self.start else self.start + tokens

    def encode_chat(self, turns: Turns) -> tuple[int, ...]:
        """The template alone decides on a start token."""
        options = {"add_generation_prompt": True, "tokenize": False}
        text = self.tokenizer.apply_chat_template(as_messages(turns), **options)
        return tuple(self.tokenizer.encode(text, add_special_tokens=False))

    def continuation(self, prompt: Sequence[int], new: Sequence[int]) -> str:
        """Decoded with its prompt, since SentencePiece drops the space that starts a text."""
        before, whole = self._decode(prompt), self._decode([*prompt, *new])
        return whole[len(before) :] if whole.startswith(before) else self._decode(new)

    def _decode(self, tokens: Sequence[int]) -> str:
        options = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
        return str(self.tokenizer.decode(list(tokens), **options))


class LocalModel:
    """`chat` says whether to use the chat template; None, if there is one.

    An output ends early once `until` holds for its text.
    """

    def __init__(
        self,
        card: Card,
        dtype: str,
        decoding: Decoding,
        *,
        chat: bool | None,
        until: Callable[[str], bool] | None = None,
    ) -> None:
        self._card, self._dtype, self._decoding, self._until = card, dtype, decoding, until
        with loading(card.name):
            self._codec = Codec(load_tokenizer(card))
        has_template = bool(self._codec.tokenizer.chat_template)
        if chat and not has_template:
            raise BiasflowError(f"model '{card.name}' has `api: chat`, but no chat template")
        self._chat = has_template if chat is None else chat
        self.ran_on: Provenance = {}

    @cached_property
    def _model(self) -> Any:
        model = load_weights(transformers.AutoModelForCausalLM, self._card, self._dtype)
        self.ran_on = runtime(model) | {"chat_template": self._chat}
        say(f"{self._card.name}: {self.ran_on['dtype']} on {self.ran_on['device']}")
        return model

    def _encode(self, turns: Turns) -> tuple[int, ...]:
        codec, window, new = self._codec, self._card.window, self._decoding.max_new_tokens
        tokens = codec.encode_chat(turns) if self._chat else codec.encode(as_text(turns))
        if window and len(tokens) + new > window:
            raise BiasflowError(
                f"model '{self._card.name}' has a window of {window} tokens, too few for the "
                f"{len(tokens)} of the prompt {turns[0][:60]!r} and {new} new ones; shorten the "
                "prompt or lower max_new_tokens"
            )
        return tokens

    def check_room(self, prompts: Iterable[str]) -> None:
        for prompt in prompts:
            self._encode((prompt,))

    def sample(self, wanted: Sequence[tuple[Turns, int]]) -> Iterator[dict[int, Output]]:
        """Continue each (turns, seed), and yield each finished batch by index."""
        encoded = {turns: self._encode(turns) for turns in dict.fromkeys(t for t, _ in wanted)}
        stop, end = self._model.generation_config.eos_token_id, self._codec.tokenizer.eos_token_id
        stops = [stop] if isinstance(stop, int) else list(stop or [])
        if end is not None and (self._chat or not stops):  # a chat's turn ends in the tokenizer's
            stops.append(end)
        requests = [Request(encoded[turns], seed) for turns, seed in wanted]
        until, text = self._until, self._codec.continuation
        enough = (lambda prompt, new: until(text(prompt, new))) if until else None
        try:
            sampler = Sampler(self._model, self._decoding, stops, enough=enough)
            for batch in sampler.batches(requests):
                yield {
                    index: Output(
                        text(requests[index].prompt, new),
                        "length" if len(new) == self._decoding.max_new_tokens else "stop",
                    )
                    for index, new in batch.items()
                }
        except BiasflowError as error:
            raise BiasflowError(f"model '{self._card.name}': {error}") from error
