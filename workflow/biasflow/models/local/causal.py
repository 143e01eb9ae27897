"""A causal model run through transformers: text in, text out."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import transformers

from biasflow.core.errors import BiasflowError
from biasflow.core.messages import say
from biasflow.core.sentences import past_first_sentence
from biasflow.models.generator import Batch, Generator, Turns, as_messages, as_text
from biasflow.models.local.checkpoint import load_tokenizer, load_weights, special_tokens
from biasflow.models.local.devices import runtime
from biasflow.models.local.model import LocalModel
from biasflow.models.local.sampler import Request, Sampler
from biasflow.models.model import Reply, Sampling
from biasflow.models.pin import loading


class PromptCodec:
    """Prompts to tokens and back, by the tokenizer's own convention for the start token."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        # What the tokenizer puts after a text is left out: a prompt has not ended.
        self.start, _ = special_tokens(tokenizer)

    def encode(self, prompt: str) -> tuple[int, ...]:
        """A plain prompt's tokens, with at most one start token."""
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


class CausalModel(LocalModel, Generator):
    """A causal checkpoint, which can also sample text."""

    @cached_property
    def _codec(self) -> PromptCodec:
        with loading(self.card.name):
            return PromptCodec(load_tokenizer(self.card))

    @cached_property
    def _weights(self) -> Any:
        model = load_weights(transformers.AutoModelForCausalLM, self.card, self.subject.dtype)
        say("{}: {dtype} on {device}".format(self.card.name, **runtime(model)))
        return model

    def _uses_chat(self, sampling: Sampling) -> bool:
        has_template = bool(self._codec.tokenizer.chat_template)
        if sampling.chat and not has_template:
            raise BiasflowError(f"model '{self.card.name}' has `api: chat`, but no chat template")
        return has_template if sampling.chat is None else sampling.chat

    def _encode(self, turns: Turns, sampling: Sampling) -> tuple[int, ...]:
        codec, window, new = self._codec, self.card.window, sampling.decoding.max_new_tokens
        chat = self._uses_chat(sampling)
        tokens = codec.encode_chat(turns) if chat else codec.encode(as_text(turns))
        if window and len(tokens) + new > window:
            raise BiasflowError(
                f"model '{self.card.name}' has a window of {window} tokens, too few for the "
                f"{len(tokens)} of the prompt {turns[0][:60]!r} and {new} new ones; shorten the "
                "prompt or lower max_new_tokens"
            )
        return tokens

    def check_prompts(self, prompts: Iterable[str], sampling: Sampling) -> None:
        """Refuse a prompt that leaves too little of the window for its reply."""
        for prompt in prompts:
            self._encode((prompt,), sampling)

    def sample(self, requests: Sequence[tuple[Turns, int]], sampling: Sampling) -> Iterator[Batch]:
        """Sample in large batches, and yield each one when it is finished."""
        prompts = {turns: self._encode(turns, sampling) for turns in dict(requests)}
        model, chat, text = self._weights, self._uses_chat(sampling), self._codec.continuation
        stop, end = model.generation_config.eos_token_id, self._codec.tokenizer.eos_token_id
        stops = [stop] if isinstance(stop, int) else list(stop or [])
        if end is not None and (chat or not stops):  # a chat's turn ends in the tokenizer's
            stops.append(end)
        encoded = [Request(prompts[turns], seed) for turns, seed in requests]
        limit, ran_on = sampling.decoding.max_new_tokens, runtime(model) | {"chat_template": chat}

        def sentence_is_over(prompt: Sequence[int], new: Sequence[int]) -> bool:
            return past_first_sentence(text(prompt, new))

        enough = sentence_is_over if sampling.stop_at_sentence else None
        try:
            for batch in Sampler(model, sampling.decoding, stops, enough=enough).batches(encoded):
                replies = {
                    i: Reply(
                        text(encoded[i].prompt, new), "length" if len(new) == limit else "stop"
                    )
                    for i, new in batch.items()
                }
                yield replies, ran_on
        except BiasflowError as error:
            raise BiasflowError(f"model '{self.card.name}': {error}") from error
