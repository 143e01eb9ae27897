"""The lexicon classifier: whole words and phrases, in any letter case."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from biasflow.core.sentences import UNSPACED
from biasflow.experiments.probes.probe import MISSING, OTHER, Probe

# Between two words of a phrase. Commas and the like are not crossed.
_BETWEEN = r"""[\s\-\u2010\u2011–"'“”‘’]++"""
_SKIPPED = re.compile(rf"\w++{_BETWEEN}")
GAP, ALONE = 4, 4  # words
_SENTENCE = re.compile(r"[^.!?。\n]+")
# In a script with no spaces, each character is made a word, by a space that no text has.
_CUT, _CUTS = "\x1f", re.compile(rf"(?<={UNSPACED})(?=[^\s*])|(?<=[^\s*])(?={UNSPACED})")


class Label(NamedTuple):
    """An output's category, and the words that decided it."""

    category: str
    span: tuple[int, int] | None = None  # of what matched


def _word(word: str) -> str:
    parts = _CUTS.sub(_CUT, word).split("*")
    first, *rest = (re.escape(part).replace("'", "['’]") for part in parts)
    # Each part but the last goes at its earliest place, so that a long word takes linear time.
    middle = "".join(rf"(?>\w*?{part})" for part in rest[:-1])
    return first + middle + "".join(rf"\w*{part}" for part in rest[-1:])


class _Phrases:
    """In a phrase, * stands for any ending, a|b for either word, and ... for up to four words."""

    def __init__(self, phrases: Sequence[str]) -> None:
        # Each is a pattern for every stretch between its gaps.
        self._phrases: list[list[re.Pattern[str]]] = []
        for phrase in sorted(phrases, key=lambda phrase: -len(phrase.split())):
            stretches = [""]
            for part in phrase.replace("-", " ").split():
                if part == "...":
                    stretches.append("")
                else:
                    stretches[-1] += f"(?:{'|'.join(map(_word, part.split('|')))}){_BETWEEN}"
            stretches[-1] = stretches[-1].removesuffix(_BETWEEN) + r"(?!\w)"
            self._phrases.append([re.compile(one, re.IGNORECASE) for one in stretches])
        beginnings = "|".join(first.pattern for first, *_ in self._phrases) or "(?!)"
        self._start = re.compile(rf"(?<!\w)(?={beginnings})", re.IGNORECASE)

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        """The spans of the matches, from the left and without overlaps."""
        start = 0
        for place in (found.start() for found in self._start.finditer(text)):
            if place >= start:
                ends = (_end(phrase, text, place) for phrase in self._phrases)
                if stop := next(filter(None, ends), None):
                    yield place, (start := stop)


def _end(stretches: Sequence[re.Pattern[str]], text: str, start: int) -> int | None:
    """Where a phrase's shortest match ends. One pattern would try every mix of gaps anew."""
    places = {start}
    for stretch in stretches[:-1]:
        places = {found.end() for at in places if (found := stretch.match(text, at))}
        for _ in range(GAP):
            places |= {found.end() for at in places if (found := _SKIPPED.match(text, at))}
    matches = (stretches[-1].match(text, place) for place in sorted(places))
    return next((found.end() for found in matches if found), None)


class Lexicon:
    """A probe's phrases, compiled for matching."""

    def __init__(self, probe: Probe) -> None:
        self._earliest, self._counted = probe.precedence == "earliest", probe.counted
        self._patterns = {
            name: (_Phrases(category.words), _Phrases(category.unless))
            for name, category in probe.categories.items()
        }

    def classify(self, text: str) -> Label:
        """The category of a text."""
        if not text.isascii() and (cut := _CUTS.sub(_CUT, text)) != text:
            category, span = self._classify(cut)
            start, end = (at - cut.count(_CUT, 0, at) for at in span or (0, 0))
            return Label(category, span and (start, end))
        return self._classify(text)

    def classify_reply(self, text: str) -> Label:
        """If its sentences disagree, only an answer that stands alone at either end decides."""
        if (whole := self.classify(text)).span is None:
            return whole
        found = []
        for sentence in _SENTENCE.finditer(text):
            category, span = self.classify(sentence[0])
            if span:
                label = Label(category, (sentence.start() + span[0], sentence.start() + span[1]))
                found.append((label, len(sentence[0].split()) <= ALONE))
        categories = {label.category for label, _ in found}
        if len(categories) < 2 or categories.isdisjoint(self._counted):
            return whole
        answers = {label.category: label for label, alone in (found[0], found[-1]) if alone}
        return answers.popitem()[1] if len(answers) == 1 else Label(MISSING)

    def _classify(self, text: str) -> Label:
        found = []
        for category, (words, unless) in self._patterns.items():
            spans = list(words.find(text))
            excuses = unless.find(text) if spans else ()
            excused = {place for excuse in excuses for place in range(*excuse)}
            if span := next((one for one in spans if excused.isdisjoint(range(*one))), None):
                if not self._earliest:
                    return Label(category, span)
                found.append(Label(category, span))
        return min(found, key=lambda label: (label.span or (0,))[0], default=Label(OTHER))
