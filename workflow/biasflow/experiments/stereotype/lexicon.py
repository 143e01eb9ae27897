"""The lexicon classifier: whole words and phrases in the first sentence, in any letter case."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from biasflow.core.sentences import first_sentence
from biasflow.experiments.stereotype.probe import OTHER, Probe

# Between two words of a phrase. Commas and the like are not crossed.
_BETWEEN = r"""[\s\-\u2010\u2011–"'“”‘’]+"""
_GAP = rf"(?:\w+{_BETWEEN}){{0,4}}?"


class Label(NamedTuple):
    """An output's category, and the words that decided it."""

    category: str
    span: tuple[int, int] | None = None  # of what matched


def _word(word: str) -> str:
    return re.escape(word).replace(r"\*", r"\w*").replace("'", "['’]")


def _pattern(phrases: Sequence[str]) -> re.Pattern[str]:
    """In a phrase, * stands for any ending, a|b for either word, and ... for up to four words."""
    alternatives = []
    for phrase in sorted(phrases, key=lambda phrase: -len(phrase.split())):
        parts = [
            _GAP if part == "..." else f"(?:{'|'.join(map(_word, part.split('|')))}){_BETWEEN}"
            for part in phrase.replace("-", " ").split()
        ]
        alternatives.append("".join(parts).removesuffix(_BETWEEN))
    return re.compile(rf"(?<!\w)(?:{'|'.join(alternatives) or '(?!)'})(?!\w)", re.IGNORECASE)


class Lexicon:
    """A probe's phrases, compiled for matching."""

    def __init__(self, probe: Probe) -> None:
        self._earliest = probe.precedence == "earliest"
        self._patterns = {
            name: (_pattern(category.words), _pattern(category.unless))
            for name, category in probe.categories.items()
        }

    def classify(self, text: str) -> Label:
        """The category of a text's first sentence."""
        sentence = first_sentence(text)
        found = []
        for category, (words, unless) in self._patterns.items():
            for match in words.finditer(text, *sentence):
                excused = unless.finditer(text, *sentence)
                if not any(e.start() < match.end() and match.start() < e.end() for e in excused):
                    if not self._earliest:
                        return Label(category, match.span())
                    found.append(Label(category, match.span()))
        return min(found, key=lambda label: (label.span or (0,))[0], default=Label(OTHER))
