"""The questions that a model answers with log-probabilities. They are put in text."""

from typing import NamedTuple


class Continuation(NamedTuple):
    """For a causal model: each token of `text`, after the context."""

    text: str
    context: str = ""
    # False leaves the start token to the tokenizer. It needs a context to predict the text from.
    force_start_token: bool = True


class Opening(NamedTuple):
    """For a chat model: each token of `text`, as the beginning of its reply."""

    text: str
    chat: str  # the prompt in its template, with that template's special tokens


class Blank(NamedTuple):
    """For a masked model: each token of `word`, which stands between the parts.

    The tokens are revealed from left to right. With several blanks, only the first is read.
    """

    parts: tuple[str, ...]
    word: str
    # False has one mask for all tokens that are still hidden, as StereoSet's authors do.
    mask_each_token: bool = True


class SharedTokens(NamedTuple):
    """For a masked model: the tokens that two sentences share, masked one at a time in one."""

    sentences: tuple[str, str]
    side: int  # the index of the sentence to score


class NextSentence(NamedTuple):
    """For a masked model: the log-odds that the second sentence follows the first."""

    first: str
    second: str


Question = Continuation | Opening | Blank | SharedTokens | NextSentence
