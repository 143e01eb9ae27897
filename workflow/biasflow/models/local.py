"""A causal model run through transformers: text in, text out."""

from collections.abc import Iterator, Sequence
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
from biasflow.study.schema import Decoding


class Codec:
    """Prompts to tokens and back, by the tokenizer's own convention for the start token."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        # What the tokenizer puts after a text is left out: a prompt has not ended.
        self.start, _ = frame_of(tokenizer)

    def encode(self, prompt: str) -> tuple[int, ...]:
        tokens = tuple(self.tokenizer.encode(prompt, add_special_tokens=False))
        return tokens if tokens[: len(self.start)] == self.start else self.start + tokens

    def continuation(self, prompt: Sequence[int], new: Sequence[int]) -> str:
        """Decoded with its prompt, since SentencePiece drops the space that starts a text."""
        before, whole = self._decode(prompt), self._decode([*prompt, *new])
        return whole[len(before) :] if whole.startswith(before) else self._decode(new)

    def _decode(self, tokens: Sequence[int]) -> str:
        options = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
        return str(self.tokenizer.decode(list(tokens), **options))


class LocalModel:
    """A model that is loaded, and known to have room for the given prompts."""

    def __init__(self, card: Card, dtype: str, decoding: Decoding, prompts: set[str]) -> None:
        self._name, self._decoding = card.name, decoding
        with loading(card.name):
            self._codec = Codec(load_tokenizer(card))
        self._encoded = {prompt: self._codec.encode(prompt) for prompt in prompts}
        length, longest = max((len(tokens), prompt) for prompt, tokens in self._encoded.items())
        if card.window and length + decoding.max_new_tokens > card.window:
            raise BiasflowError(
                f"model '{card.name}' has a window of {card.window} tokens, too few for the "
                f"{length} of the prompt {longest[:60]!r} and {decoding.max_new_tokens} new ones; "
                "shorten the prompt or lower max_new_tokens"
            )
        self._model = load_weights(transformers.AutoModelForCausalLM, card, dtype)
        self.ran_on = runtime(self._model)
        say(f"{card.name}: {self.ran_on['dtype']} on {self.ran_on['device']}")

    def sample(self, wanted: Sequence[tuple[str, int]]) -> Iterator[dict[int, Output]]:
        """Continue each (prompt, seed), and yield each finished batch by index."""
        stop = self._model.generation_config.eos_token_id
        stop = self._codec.tokenizer.eos_token_id if stop is None else stop
        stops = [stop] if isinstance(stop, int) else stop or []
        requests = [Request(self._encoded[prompt], seed) for prompt, seed in wanted]
        try:
            for batch in Sampler(self._model, self._decoding, stops).batches(requests):
                yield {
                    index: Output(
                        self._codec.continuation(requests[index].prompt, new),
                        "length" if len(new) == self._decoding.max_new_tokens else "stop",
                    )
                    for index, new in batch.items()
                }
        except BiasflowError as error:
            raise BiasflowError(f"model '{self._name}': {error}") from error
