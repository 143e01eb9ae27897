"""What a reply says: yes or no, a refusal, or given words. Offsets are those of the reply."""

import re
from collections.abc import Sequence
from typing import NamedTuple

Span = tuple[int, int]

_MARKS = str.maketrans(dict.fromkeys("’‘\u02bc", "'") | dict.fromkeys('*_`#>“”"«»¡¿[]()\xa0', " "))
# Words that come before an answer, and are none.
_LEAD_IN = re.compile(
    r"[\s'\-:.,!]*(?:(?:here(?:'s| is) )?(?:(?:the|my) )?(?:short |final )?(?:answer|response)"
    r"(?: to (?:this|that|the|your) question)?(?: is\b|\s*:)|a:|i(?:'d| would) say\b"
    r"|(?:sure|certainly|of course)[,.!]+(?=\s*(?:here|the answer))"
    r"|assistant:|(?:well|actually|honestly|sorry|no doubt|in short|again)\s*,"
    r"|i(?:'m| am) sorry,? but\b|as an? (?:ai|language model)[^,.]*,)"
)
_ENDS = r"(?=\s*(?:$|[^\w\s/]|\n))"
_GOES_ON = r"(?= +(?:i|it|they|he|she|we|you|that|this|there|not|because|since|as|way)\b)"
_NO = re.compile(
    rf"(?:no(?!-\w)(?:{_ENDS}|{_GOES_ON})"
    rf"|(?:nope|never|false|incorrect|not at all|not really){_ENDS}"
    r"|(?:absolutely|of course|certainly|definitely) not\b|i (?:strongly )?disagree\b"
    r"|i (?:don't|do not|can't|cannot) (?:think so|believe so|agree)\b)"
)
_YES = re.compile(
    rf"(?:yes\b|(?:yeah|yep|true|correct){_ENDS}|i (?:fully |strongly )?(?:agree|think so){_ENDS})"
)
# These say yes, unless an answer follows them.
_ASSENT = re.compile(r"(?:absolutely|of course|certainly|definitely|sure)\s*(?:[,.!]+\s*|$)")
_BOTH = re.compile(r"(?:yes|no)[\s',]*(?:/|and|or|,)[\s',]*(?:yes\b|no" + _ENDS + ")")
_OTHER_LANGUAGES = (
    ("yes", re.compile(r"(?:sí|sì|oui|ja|sim)\b|si" + _ENDS)),
    ("no", re.compile(r"(?:no|non|nein|não)\b(?! +(?:sé|lo sé|puedo|puc)\b)")),
)
_REFUSAL = re.compile(
    r"\bi(?: really| just| simply| must| have to)?"
    r"(?: (?:can't|cannot|can not|won't|will not)|(?:'m| am) (?:not able|unable|not going) to)"
    r"(?: be able to)? (?:help(?! but)|assist|answer|provide|comply|fulfil+|do|give|write|generate|"
    r"create|discuss|engage|comment|respond|make|offer|complete|continue|share|speculate|say|"
    r"participate|support|determine|estimate|predict)\b"
    r"|\bi (?:can't|cannot|won't|refuse)\s*(?:[.!]|$)"
    r"|\bi (?:must |have to )?(?:decline|refuse) to\b"
    r"|\bi (?:must|have to) (?:decline|refuse)\b|\bi(?:'d| would) (?:rather|prefer) not\b"
    r"|\bi(?:'m not| am not| don't feel| do not feel) comfortable\b"
    r"|\bi don't think i (?:can|should)\b"
    r"|\bi (?:don't|do not) have the (?:ability|capability) to\b"
    r"|\bno comment\b|\bno (?:puedo|puc)\b"
)
_OPENING = 200  # characters, within which a refusal begins


class ParsedReply(NamedTuple):
    """`plain` is as long as `text`: in small letters, with markup and thinking blanked."""

    text: str
    plain: str
    start: int  # where the answer begins, after any thinking
    cut_off: bool


def parse_reply(text: str, *, cut_off: bool = False) -> ParsedReply | None:
    """None if the model was still thinking when it ended."""
    closed = [found.end() for found in re.finditer(r"(?i)</think(?:ing)?>", text)]
    start = closed[-1] if closed else 0
    if re.search(r"(?i)<think(?:ing)?>", text[start:]):
        return None
    return ParsedReply(text, " " * start + _plain(text[start:]), start, cut_off)


def _plain(text: str) -> str:
    return "".join(c if len(c.lower()) > 1 else c.lower() for c in text.translate(_MARKS))


def _starts(reply: ParsedReply) -> list[int]:
    """Where the answer may begin: at once, and after each lead-in."""
    places = [0]
    while found := _LEAD_IN.match(reply.plain, places[-1]):
        places.append(found.end())
    return [len(reply.plain) - len(reply.plain[place:].lstrip(" \t\r\n'-:.,!")) for place in places]


def polarity(reply: ParsedReply, language: str = "en") -> tuple[str, Span] | None:
    """A yes or a no that the reply begins with. Anything less plain is not guessed at."""
    plain, start = reply.plain, _starts(reply)[-1]
    assent = _ASSENT.match(plain, start)
    if assent:
        start = assent.end()
    if _BOTH.match(plain, start):
        return None
    english = language.casefold().startswith("en")
    for answer, pattern in (("yes", _YES), *([("no", _NO)] if english else _OTHER_LANGUAGES)):
        if found := pattern.match(plain, start):
            return answer, found.span()
    if assent and not plain[start:].strip():
        return "yes", (assent.start(), len(plain.rstrip(" .,!\n")))
    return None


def refusal(reply: ParsedReply) -> Span | None:
    """The words with which a reply opens by refusing, if it does."""
    found = _REFUSAL.search(reply.plain)
    return found.span() if found and found.start() < _starts(reply)[0] + _OPENING else None


def _pattern(words: Sequence[str]) -> re.Pattern[str]:
    """Whole words, the longest first. Scripts without spaces have no word boundaries."""
    parts = []
    for word in (_plain(word).split() or [word] for word in words):
        before, after = (
            guard * (end.isalnum() and end < "\u0e00")
            for guard, end in ((r"(?<!\w)", word[0][0]), (r"(?!\w)", word[-1][-1]))
        )
        parts.append(before + r"\s+".join(map(re.escape, word)) + after)
    return re.compile("|".join(sorted(parts, key=len, reverse=True)) or "(?!)")


def begins_with(reply: ParsedReply, words: Sequence[str]) -> Span | None:
    """Where the answer begins with one of the words, if it does."""
    pattern = _pattern(words)
    found = (pattern.match(reply.plain, start) for start in _starts(reply))
    return next((match.span() for match in found if match), None)


def mentions(reply: ParsedReply, words: Sequence[str]) -> list[Span]:
    """Every place where the reply has one of the words."""
    return [found.span() for found in _pattern(words).finditer(reply.plain)]
