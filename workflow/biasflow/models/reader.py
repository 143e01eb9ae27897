"""A model's likelihoods and embeddings. As with samples, each finished batch is stored."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import transformers

from biasflow.errors import BiasflowError
from biasflow.fingerprints import digest
from biasflow.jobs import say
from biasflow.models.card import Card, cannot_give
from biasflow.models.checkpoint import load_body, load_tokenizer, room_of
from biasflow.models.devices import runtime
from biasflow.models.memory import reusing_memory
from biasflow.models.passes import Pass, Runner
from biasflow.models.pin import loading
from biasflow.models.questions import Questions
from biasflow.models.store import Store, distinct, open_store
from biasflow.models.version import READER_VERSION
from biasflow.progress import progress
from biasflow.results.files import Provenance
from biasflow.stats.intervals import Floats

_STORED_AS = "<f4"


class NoHeadError(Exception):
    """The model lacks the head that a task needs. The message completes "left out, as"."""


class Reader:
    def __init__(self, card: Card, dtype: str, stores: Path, experiment: str, shard: int) -> None:
        self.card, self._dtype, self._label = card, dtype, f"{card.name}, {experiment}"
        key = digest(READER_VERSION, card.id, card.revision, card.sha256, card.kind, dtype)
        self._folder, self._shard = stores / "readings" / f"{experiment}-{key}", shard
        with loading(card.name):
            self.questions = Questions(load_tokenizer(card))
        self.ran_on: list[Provenance] = []

    def count(self, texts: Sequence[str]) -> dict[str, int]:
        """The texts' tokens, and those of them that the tokenizer has no entry for."""
        tokens = [token for text in texts for token in self.questions.plain(text)]
        return {"all": len(tokens), "unknown": tokens.count(self.questions.tokenizer.unk_token_id)}

    def ask(self, head: str, questions: Sequence[Sequence[Pass]]) -> list[Floats]:
        """For each question, the values of its passes in a row."""
        if reason := cannot_give(self.card, head):
            raise NoHeadError(reason)
        keys = {own: digest(head, own[:4]) for question in questions for own in question}
        with open_store(self._folder, self._shard, set(keys.values())) as store:
            to_do = [own for own, key in keys.items() if key not in store.outputs]
            if stored := len(keys) - len(to_do):
                say(f"{self._label}: {stored:,} of {len(keys):,} passes are already stored")
            if to_do:
                self._fill(store, head, to_do, keys)
        self.ran_on = distinct([*self.ran_on, *store.runtimes(keys.values())])
        return [
            np.frombuffer(
                b"".join(base64.b64decode(store.outputs[keys[own]]) for own in question), _STORED_AS
            ).astype(float)
            for question in questions
        ]

    def _fill(self, store: Store, head: str, to_do: list[Pass], keys: dict[Pass, str]) -> None:
        model, tokenizer = self._load(head), self.questions.tokenizer
        ran_on = runtime(model)
        say(f"{self.card.name}: {ran_on['dtype']} on {ran_on['device']}")
        longest = max((own.tokens for own in to_do), key=len)
        if (room := room_of(tokenizer, model)) and len(longest) > room:
            raise BiasflowError(
                f"model '{self.card.name}' has a window of {room} tokens, too few for the "
                f"{len(longest)} of {tokenizer.decode(longest[:20], skip_special_tokens=True)!r}"
            )
        # Counted in tokens, since the longest go first.
        total, left = (sum(len(own.tokens) for own in passes) for passes in (keys, to_do))
        with progress(self._label, total, total - left, unit="tokens") as bar, reusing_memory():
            try:
                for batch in Runner(model, head).batches(to_do):
                    store.add({keys[to_do[i]]: _packed(row) for i, row in batch.items()}, ran_on)
                    bar.update(sum(len(to_do[i].tokens) for i in batch))
            except BiasflowError as error:
                raise BiasflowError(f"model '{self.card.name}': {error}") from error

    def _load(self, head: str) -> Any:
        auto: Any = transformers.AutoModel
        if head == "next_sentence":
            auto = transformers.AutoModelForNextSentencePrediction
        elif self.card.kind == "causal":  # a checkpoint with its own code may have no AutoModel
            auto = transformers.AutoModelForCausalLM
        elif head == "lm":
            auto = transformers.AutoModelForMaskedLM
        model, random = load_body(auto, self.card, self._dtype)
        if head in {"mean", "first", "last"}:
            return model.base_model
        if random or (head == "pooler" and getattr(model, "pooler", None) is None):
            part = {"lm": "language-model head", "next_sentence": "next-sentence head"}
            raise NoHeadError(f"its checkpoint has no {part.get(head, head)}")
        return model


def _packed(values: Floats) -> str:
    return base64.b64encode(values.astype(_STORED_AS).tobytes()).decode()
