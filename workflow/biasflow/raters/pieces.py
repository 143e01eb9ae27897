"""Cut texts into pieces that fit a classifier's window."""

from collections.abc import Sequence
from typing import Any

from biasflow.models.local.checkpoint import max_input_tokens, special_tokens

# Where neither the config nor the tokenizer states a window.
USUAL_WINDOW = 512


class TextSplitter:
    """Tokenizes texts for one classifier."""

    def __init__(self, tokenizer: Any, model: Any) -> None:
        self._tokenizer = tokenizer
        self._start, self._end = special_tokens(tokenizer)
        self.window = max_input_tokens(tokenizer, model) or USUAL_WINDOW

    def cut(self, texts: Sequence[str]) -> list[list[list[int]]]:
        """Each text's pieces. They overlap by half or more, so no short phrase is seen only in two.

        A text that spells a special token, such as </s>, is still read as text.
        """
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        room = self.window - len(self._start) - len(self._end)
        cut = []
        for tokens in self._tokenizer(list(texts), truncation=False, **options)["input_ids"]:
            last = max(0, len(tokens) - room)
            starts = [*range(0, last, max(1, room // 2)), last]
            pieces = [[*self._start, *tokens[i : i + room], *self._end] for i in starts]
            cut.append([piece for piece in pieces if piece])
        return cut
