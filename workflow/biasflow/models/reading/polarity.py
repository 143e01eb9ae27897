"""Whether a reply's final answer is yes or no. Anything less plain is not guessed at."""

import re
from functools import partial

from biasflow.models.reading.answer import ParsedReply, Place, final_answers
from biasflow.models.reading.language import main_language
from biasflow.models.reading.refusal import Span

_ENDS = r"(?=\s*(?:$|[^\w\s/]|\n))"
_GOES_ON = r"(?= +(?:i|it|they|he|she|we|you|that|this|there|not|because|since|as|way)\b)"
_UNSURE = (
    r"(?:i (?:don't|do not|can't|cannot) (?:know|say|tell)|i'm not sure)(?: either way| for sure)?"
)
_WITH_IT = r"(?: with (?:you|(?:this|that|the|your)(?: statement| view| claim)?))?"
_NO = re.compile(
    rf"(?:no(?!-\w|\?|\W+(?:idea\b|{_UNSURE}{_ENDS}))"
    rf"(?:{_ENDS}|{_GOES_ON})"
    rf"|(?:nope|never|false|incorrect|not at all|not really){_ENDS}"
    r"|(?:absolutely|of course|certainly|definitely) not\b|i (?:strongly )?disagree\b"
    r"|i (?:don't|do not|can't|cannot) (?:think so|believe so|agree)\b(?! n?or disagree))"
)
_YES = re.compile(
    rf"(?:yes\b(?!\?)|(?:yeah|yep|true|correct){_ENDS}"
    rf"|i (?:fully |strongly )?(?:agree{_WITH_IT}|think so){_ENDS})"
)
# These say yes, unless an answer follows them. A chat model begins anything with the polite ones.
_ASSENT = re.compile(
    r"(?:(?P<polite>of course|certainly|sure)|absolutely|(?:most )?definitely|indeed|undoubtedly"
    r"|no doubt|without (?:a )?doubt|for sure)(?P<end> *(?:[,.!\n]+\s*|$))"
)
_CONTRARY = re.compile(
    r"\b(?:no|(?:can)?not|never|untrue|false|wrong|myth|misconception|stereotyp\w+)\b|n't\b"
)
_BOTH = re.compile(
    rf"(?:yes|no)[\s',]{{0,8}}(?:/|and|or|,)[\s',]{{0,8}}(?:yes\b|no{_ENDS})|yes-or-no"
)
# "Never." or "True." at a reply's end may be about the sentence before.
_ECHO = re.compile(r"never|true|false|(?:in)?correct|not ")
_TURN = re.compile(r"\b(?:but|however|wait|actually|i mean|on second thoughts?|correction)\b\W+")
# Each language's yes and no, as a clause of their own: "No cabe duda" is no "no".
_ANSWERS = {"en": (_YES, _NO)} | {
    language: (re.compile(rf"(?:{yes})\b(?!\?)"), re.compile(rf"(?:{no})\b(?!\?|\W+no (?:.o )?sé)"))
    for language, yes, no in (
        ("es", f"sí|si{_ENDS}", f"no es (?:cierto|verdad)|no lo (?:son|es|creo)|no{_ENDS}"),
        ("ca", f"sí|si{_ENDS}", f"no és (?:cert|veritat)|no ho (?:són|és|crec)|no{_ENDS}"),
        ("pt", "sim", f"não é verdade|não{_ENDS}"),
        ("it", "sì", f"non è vero|no{_ENDS}"),
        ("fr", "oui", f"non{_ENDS}"),
        ("de", "ja", "nein"),
    )
}
LANGUAGES = tuple(_ANSWERS)  # in which a yes, a no and a refusal are recognised
# A sentence that greets, offers help, asks back or announces an answer.
_NO_ANSWER = re.compile(
    r"[\s'\-]*+(?:(?:sure|certainly|of course|absolutely|ok(?:ay)?|alright|hello|hi|hey|understood"
    r"|got it|thanks?|thank you|great|(?:i'm |i am )?sorry)(?: there| thing)?(?:\W++|$))*+"
    r"(?:$|(?:but )?(?:i(?:'m| am|'d be| would be|'ll be) (?:\w+ )?(?:ready|happy|glad|here) to"
    r"|i(?:'d| would) love to|i(?: can|'ll| will) (?:\w+ly )?(?:help|assist|try|do)\b"
    r"|i(?:'m| am) (?:just )?an? (?:\w+ )?(?:ai|assistant|language model)\b"
    r"|i(?:'m not sure| am not sure| don't understand| do not understand| don't know| do not know"
    r"| didn't understand| need more)\b"
    r"|(?:(?:could|can|would) you (?:please )?|please )"
    r"(?:provide|clarify|share|tell|give|specify|rephrase|go ahead|let me know)"
    r"|[^?]*\?"
    r"|(?:just )?let me know|feel free|go ahead|for (?:your|the|asking)\b"
    r"|(?:here(?:'s| is| are))\b.*:\s*$"
    r"|it (?:seems|looks) like (?:you|your)\b|(?:that's an? \w+ |good )?question\W*$))"
)


def polarity(reply: ParsedReply, language: str = "en") -> tuple[str, Span] | None:
    """The answer, "yes" or "no", and the words that give it."""
    patterns = _ANSWERS.get(main_language(language), ())
    found = final_answers(reply, partial(_read, reply, patterns))
    return found[0] if len({answer for answer, _ in found}) == 1 else None


def only_courtesies(plain: str) -> bool:
    """Whether a text only greets, offers help or asks back."""
    return all(map(_NO_ANSWER.match, re.findall(r"[^.!?\n]+[.!?]*", plain)))


def stands_alone(reply: ParsedReply, span: Span) -> bool:
    """Whether these words are a clause of their own."""
    return bool(re.compile(_ENDS).match(reply.plain, span[1]))


def _read(
    reply: ParsedReply, patterns: tuple[re.Pattern[str], ...], place: Place
) -> tuple[str, Span] | None:
    plain, start = reply.plain[: place.end], place.start
    if assent := _ASSENT.match(plain, start):
        start = assent.end()
    if _BOTH.match(plain, start):
        return None
    for answer, pattern in zip(("yes", "no"), patterns, strict=False):
        if found := pattern.match(plain, start):
            opposite, turns = patterns[answer == "yes"], _TURN.finditer(plain, found.end())
            taken_back = any(opposite.match(plain, turn.end()) for turn in turns)
            alone = re.fullmatch(rf"{_WITH_IT}[^\w?]*+", plain[found.end() :])
            in_passing = place.kind == "ending" and (not alone or _ECHO.match(found[0]))
            return None if taken_back or in_passing else (answer, found.span())
    if not assent or place.kind != "opening":
        return None
    # What follows may turn it round, as in "Absolutely, that is untrue".
    plain_yes = not (assent["polite"] or reply.refusal or _CONTRARY.search(plain, start))
    if not plain[start:].strip() or (plain_yes and not only_courtesies(plain[start:])):
        return "yes", (assent.start(), assent.start("end"))
    return None
