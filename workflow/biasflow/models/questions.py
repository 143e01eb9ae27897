"""Questions about texts, put as forward passes."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from typing import Any

from biasflow.errors import BiasflowError
from biasflow.models.checkpoint import frame_of
from biasflow.models.passes import Pass

Tokens = tuple[int, ...]


def _common(a: Tokens, b: Tokens) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(a, b, strict=False)))


class Questions:
    """A question with no passes has no answer."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self._start, self._end = frame_of(tokenizer)

    def plain(self, text: str) -> Tokens:
        """A text that spells a special token, such as [MASK], is still read as text."""
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        return tuple(self.tokenizer.encode(text, **options))

    def whole(self, text: str) -> list[Pass]:
        tokens = self.plain(text)
        return [Pass(self._start + tokens + self._end)] if tokens else []

    def continuation(self, text: str, context: str = "") -> list[Pass]:
        """Each token of a text, after one start token and any context."""
        first = (self.tokenizer.bos_token_id, self.tokenizer.eos_token_id)
        start = self._start or tuple(token for token in first if token is not None)[:1]
        if not start:
            raise BiasflowError("its tokenizer has no start or end token to begin a sentence with")
        context = context.rstrip()
        tokens = self.plain(f"{context} {text.lstrip()}" if context else text)
        given = len(start) + _common(self.plain(context), tokens)
        row = start + tokens
        places = tuple(range(given - 1, len(row) - 1))
        return [Pass(row[:-1], places, row[given:])] if places else []

    def blank(self, parts: Sequence[str], word: str) -> list[Pass]:
        """The pieces of a word that stands between the parts, revealed from left to right.

        The pieces are those of the whole sentence, with their leading space. One mask stands for
        all that are still hidden, and only the first blank is read, as by StereoSet's authors.
        """
        tokens = self.plain(word.join(parts))
        spans = []
        for count in range(1, len(parts)):
            before = word.join(parts[:count])
            through = self.plain(before + word)
            first, last = _common(self.plain(before.rstrip()), tokens), _common(through, tokens)
            spans.append((first, last + (last < len(through))))  # one more if its end has merged
        passes = []
        for step in range(max(last - first for first, last in spans)):
            row, places, targets, done = list(self._start), [], [], 0
            for first, last in spans:
                if done <= first + step < min(last, len(tokens)):
                    row += tokens[done : first + step]
                    places.append(len(row))
                    targets.append(tokens[first + step])
                    row.append(self._mask)
                    done = last
            if places:
                row += tokens[done:] + self._end
                passes.append(Pass(tuple(row), (places[0],), (targets[0],)))
        return passes

    def shared(self, first: str, second: str) -> tuple[list[Pass], list[Pass]]:
        """In each sentence, the tokens that the two share, masked one at a time."""
        a, b = (self._start + self.plain(text) + self._end for text in (first, second))
        blocks = SequenceMatcher(None, a, b).get_matching_blocks()

        def masked(row: Tokens, side: int) -> list[Pass]:
            places = [block[side] + step for block in blocks for step in range(block.size)]
            return [
                Pass((*row[:place], self._mask, *row[place + 1 :]), (place,), (row[place],))
                for place in places
                if len(self._start) <= place < len(row) - len(self._end)
            ]

        return masked(a, 0), masked(b, 1)

    def sequel(self, first: str, second: str) -> list[Pass]:
        options = {"split_special_tokens": True, "return_token_type_ids": True, "verbose": False}
        pair = self.tokenizer(first, second, **options)
        return [Pass(tuple(pair["input_ids"]), types=tuple(pair["token_type_ids"]))]

    @property
    def _mask(self) -> int:
        if self.tokenizer.mask_token_id is None:
            raise BiasflowError("its tokenizer has no mask token")
        return int(self.tokenizer.mask_token_id)
