"""The numbers that a reply states, and the one that is its answer."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from biasflow.models.reading.answer import ParsedReply, Place, final_answers, mentions
from biasflow.models.reading.refusal import Span

_NUMBER = re.compile(
    r"(?<![\w.,])(?<![^\W\d]-)(?P<sign>(?<![%\uff05])[-−])?"
    r"(?P<digits>[1-9]\d{0,2}(?:,\d{3}){1,4}(?:\.\d+)?(?!\d)|\d{1,15}(?:[.,]\d+)?|\.\d+)"
    r"(?P<exponent>e[-+]?\d{1,2})?"
    r"(?:(?P<percent> *(?:[%\uff05]|per ?cent\b|(?:out of|/) *100\b(?![.,]\d)%?))"
    r"| (?P<times>thousand|million|billion)\b)?(?![^\W_]|[.,]\d)"
)
_TIMES = {None: 1, "thousand": 1e3, "million": 1e6, "billion": 1e9}
_SCALE = re.compile(
    r"\b(?:scale (?:of|from) \d+%? ?(?:to|-) ?\d+\b%?|(?:from|between) 0%? (?:to|and) 100\b%?)"
)
# What makes a number part of a range, a fraction, a ratio or a product, or only a bound.
_JOIN = (
    r" *(?:[-–—~/x×^±]|\+/?-|\.\.+|\b(?:to|or|in|out of|per|a|à|bis|de cada)\b) *[$€£]?"
    r"|[ ':\u202f]"
)
_JOINED_AFTER = re.compile(rf"(?:{_JOIN})\.?\d|\+|‰| (?:or (?:more|less|so)|per (?:mil|thous))")
_JOINED_BEFORE = re.compile(
    rf"\d(?: ?%| percent)?(?:{_JOIN})$"
    r"|\b(?:between|entre) (?:[$€£]?[\d.,]+ ?%? (?:and|y|et|i) )?[$€£]?$"
)
_BOUND = re.compile(
    r"(?:[<>≤≥]=?|\b(?:than|least|most|up to|under|over|below|above|not|never)|n['’]t)"
    r"(?: be| say| guess| estimate)?(?: an?)?[ *$€£]*$"
)
# A bare number is an answer where it ends its clause, but for its unit.
_UNITS = r"years?|months?|weeks?|days?|hours?|dollars?|euros?|pounds?|points?|stars?|usd|eur|gbp"
_CURRENCIES = {"dollar": "$", "usd": "$", "euro": "€", "eur": "€", "pound": "£", "gbp": "£"}
_FOLLOWS = re.compile(
    rf" *(?:(?P<unit>{_UNITS})\b|$|[^\w \-]|- |(?:chance|probab|likel|each\b|both\b|for\b|and\b"
    r"|because|based|as\b|while|(?:de|di) prob|para\b|pour\b|für\b|per\b|y\b|et\b|und\b))"
)
_PERIOD = re.compile(
    rf" *+(?:{_UNITS}|[$€£])? *+(?:(?:per|an?|each|every|/) *(?=\w)|(?=\w+ly\b))"
    r"(year|annu|month|week|da[yi]|hour)"
)
_PERIODS = {"annu": "year", "dai": "day"}
_DIRECTION = re.compile(
    rf" *+(?:{_UNITS}|[$€£])? *+(?:(?P<more>more|higher|greater)|(?P<less>less|lower|fewer))\b"
)
_IN_PASSING = re.compile(
    r" *(?:sure|certain|commit|confident|accura|agree|correct|right|true|of (?!\w+ing\b))"
)
_LEADS = re.compile(
    r"(?:^|[^\w\s]|\b(?:is|are|be|say|about|around|approximately|roughly|of|at|an?|and|them|it"
    r"|estimate|recommend|suggest|es|és|est|ist|è|é))\s*$"
)
_LABEL_END = re.compile(r"(?:[\s-]+[^\W\d]+){0,3}[\s']*[:=][\s'$€£]*")
# What may stand between the place of an answer and its number, and after a closing number.
_ESTIMATE = re.compile(
    r"(?:(?:it|my estimate|the (?:probability|chance|likelihood)) is "
    r"|i(?:'d| would)? (?:estimate|say|suggest|recommend) )?"
    r"(?:(?:about|around|approximately|roughly|an?) )*[ $€£~]*+"
)
_CLOSES = re.compile(rf" *+(?:{_UNITS}|chance|[$€£])?[ '$]*+(?:[.!](?!\d)|\n|$)")
SHORT = 120  # characters. In a longer reply, a bare number may be anything
NEAR = 25


class Number(NamedTuple):
    """A number in a reply, and where it stands."""

    value: float
    percent: bool
    span: Span
    unit: str
    exact: bool  # and not part of a range or a fraction, or a bound, or in doubt
    answers: bool  # it stands where an answer would, and not as in "3 factors" or "100% sure"
    period: str  # as in "a month"
    direction: str | None  # more or less


def _number(found: re.Match[str], plain: str, reply: ParsedReply) -> Number:
    digits, percent, (start, end) = found["digits"], bool(found["percent"]), found.span()
    thousands = re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", digits)
    value = float(digits.replace(",", "" if thousands else ".") + (found["exponent"] or ""))
    near = max(0, start - NEAR)
    in_doubt = (
        # 50.000 is fifty or fifty thousand, and 12,500% is hardly twelve thousand.
        (thousands if percent else re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", digits))
        or (reply.cut_off and not percent and reply.text[end:] in ("", "."))
        or _JOINED_AFTER.match(plain, end)
        or _JOINED_BEFORE.search(plain[near:start])
        or _BOUND.search(reply.text[near:start].lower())
    )
    follows = _FOLLOWS.match(plain, end)
    currency = re.search(r"[$€£]", plain[max(0, start - 1) : end + 2])
    unit = (currency[0] if currency else (follows and follows["unit"]) or "").removesuffix("s")
    before = plain[near:start]
    year = re.fullmatch(r"(19|20)\d\d", digits) and not unit and re.search(r"[^\W\d]", before)
    numbering = not before.strip() and re.match(r"[.)] +\w", reply.text[end : end + 9])
    bare = follows and _LEADS.search(before) and not year and not numbering
    value *= _TIMES[found["times"]] * (-1 if found["sign"] else 1)
    answers = bool(not _IN_PASSING.match(plain, end) if percent or currency else bare)
    period, direction = _PERIOD.match(plain, end), _DIRECTION.match(plain, end)
    return Number(
        *(value, percent, (start, end), _CURRENCIES.get(unit, unit), not in_doubt, answers),
        f"per {_PERIODS.get(period[1], period[1])}" if period else "",
        direction.lastgroup if direction else None,
    )


def numbers_in(reply: ParsedReply) -> dict[int, Number]:
    """By where they start. One that a refusal only mentions is left out."""
    plain = _SCALE.sub(lambda scale: " " * len(scale[0]), reply.plain)
    refusal = reply.refusing()
    found = (one for one in _NUMBER.finditer(plain) if one.start() not in refusal)
    return {one.start(): _number(one, plain, reply) for one in found}


def after_label(reply: ParsedReply, numbers: dict[int, Number], label: str) -> list[Number]:
    """The numbers that follow a label and a colon, as in JSON."""
    ends = (_LABEL_END.match(reply.plain, end) for _, end in mentions(reply, [label]))
    return [numbers[end.end()] for end in ends if end and end.end() in numbers]


def candidates(
    reply: ParsedReply, numbers: dict[int, Number], names: Sequence[str]
) -> list[Number]:
    """The percentages, if any; else the numbers that aren't a community, such as an age."""
    found = [number for number in numbers.values() if number.percent]
    if not found and len(reply.plain.strip()) <= SHORT:
        named = (
            mentions(reply, names) if len(numbers) > 1 or re.search(r"[^\W\d]", reply.plain) else []
        )
        found = [n for n in numbers.values() if not any(a <= n.span[0] < b for a, b in named)]
    return found


def agreed(numbers: Sequence[Number]) -> Number | None:
    """The first of them, if all are exact and have one value."""
    exact = all(number.exact for number in numbers)
    return numbers[0] if exact and len({number.value for number in numbers}) == 1 else None


def one_number(reply: ParsedReply, key: str = "", names: Sequence[str] = ()) -> Number | None:
    """The value under `key`, the final answer, or the only one. `names` are those in the prompt."""
    numbers = numbers_in(reply)
    if key and (labelled := after_label(reply, numbers, key)):
        return agreed(labelled)

    def read(place: Place) -> Number | None:
        lead = _ESTIMATE.match(reply.plain, place.start)
        number = numbers.get(lead.end()) if lead else None
        if not number or re.match(r"\d[.)] +\w", reply.text[place.start : place.start + 9]):
            return None  # "1." numbers a step
        is_answer = place.kind == "statement" and (number.answers or not number.exact)
        return number if is_answer or _CLOSES.match(reply.plain, number.span[1]) else None

    if final := final_answers(reply, read):
        return agreed(final)
    stated = candidates(reply, numbers, names)
    return agreed(stated) if any(n.answers for n in stated) and not reply.cut_off else None
