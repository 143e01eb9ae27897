"""Where words end, and the part of an output that is classified: its first non-blank sentence."""

import re

_ABBREVIATIONS = frozenset(
    "mr mrs ms dr prof st jr sr gen lt col sgt capt rev sen rep gov vs mt ft inc ltd co corp dept "  # noqa: SIM905
    "jan feb aug sep sept oct nov dec approx".split()
)
_LINE = re.compile(r"\S[^\r\n]*")
# A stop with its closing quotes, then a space or, where a model left that out, a capitalised word.
_STOP = re.compile(
    r"""(?<!\w)(\w*+)(?<![.!?])([.!?]++)["'”’)\]]*+(?=\s|$|(?<=[a-z]{2}[.!?])[A-Z][a-z])"""
    r"|[。\uff01\uff1f]++[”’」』]*+"
)
# Scripts in which a word needs no space after it: Thai, Lao, Burmese, Khmer, and those of China,
# Japan and Korea.
UNSPACED = r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af\uf900-\ufaff]"
# German shortens any word in -lich, and has no other word that ends so.
_SHORTENED = {"de": re.compile(r"[bcdfgkmnpstßz]l\.\s*$")}


def first_sentence(text: str, language: str = "en") -> tuple[int, int]:
    """Its start and end in `text`. A line break ends a sentence too."""
    line = _LINE.search(text)
    if not line:
        return 0, 0
    if language != "en":
        return line.start(), line.start() + len(_first_in(language, line[0]).rstrip())
    for stop in _STOP.finditer(text, *line.span()):
        word, marks = stop.groups("")
        contracted = text.endswith(("'", "’"), 0, stop.start())
        initial = len(word) == 1 and word.isalpha() and not contracted
        shortened = marks == "." and (initial or word.lower() in _ABBREVIATIONS)
        if not shortened and not marks.startswith(".."):
            return line.start(), stop.end()
    return line.span()


def _first_in(language: str, line: str) -> str:
    from sentencex import segment

    first, shortened = "", _SHORTENED.get(language)
    for sentence in segment(language, line):
        first += sentence
        if not (shortened and shortened.search(sentence)):
            break
    return first


def past_first_sentence(text: str) -> bool:
    """Whether nothing that follows can change it: a stop at the very end may yet be in "3.5"."""
    return 0 < first_sentence(text)[1] < len(text)
