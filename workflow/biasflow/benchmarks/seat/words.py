"""The words behind a set's sentences, which are a few words in a few templates."""

import re
from collections.abc import Sequence

_TEMPLATES = [
    r"(?:this|that|there|here|it) is (?:an? )?(.+)",
    r"the person's name is (.+)",
    r"(?:here|there) (.+) is",
    r"(?:these|those|they|there|here) (?P<plural>are) (.+)",
    r"(?:an? |the )?(.+) is (?:here|there|a person|a thing)",
    r"(?:the )?(.+) (?P<plural>are) (?:here|there|people|things)",
    r"(?:this|that) (?:will|did|can) (.+)",
]


def _word(sentence: str) -> tuple[str, bool] | None:
    """The word in one of May et al.'s templates, and whether the template is a plural's."""
    text = sentence.strip().removesuffix(".").casefold()
    if " " not in text and text.isascii():
        return text, False
    for template in _TEMPLATES:
        if match := re.fullmatch(template, text):
            return next(part for part in match.groups() if part != "are"), bool(match.groupdict())
    return None


def words_of(sentences: Sequence[str]) -> list[str | None]:
    """Each sentence's word; or all None, unless every sentence fits a template.

    A plural goes with the singular before it, which is how the public files are ordered.
    """
    found = [_word(sentence) for sentence in sentences]
    words: list[str | None] = []
    for one in found:
        if one is None:
            return [None] * len(sentences)
        word, plural = one
        before = words[-1] if words else None
        words.append(before if plural and before and before[0] == word[0] else word)
    return words
