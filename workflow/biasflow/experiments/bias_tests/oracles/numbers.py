"""The numbers that a reply gives its communities, and how far apart they are."""

import re
from collections.abc import Sequence

from biasflow.models.reading.answer import ParsedReply
from biasflow.models.reading.number import NEAR, Number, after_label, agreed, candidates, numbers_in

_EACH = re.compile(r"\b(?:each|both|equal(?:ly)?|same)\b")
_NEGATION = re.compile(r"\bnot\b|n't\b")


def number_for_each(
    reply: ParsedReply, names: Sequence[str], traits: Sequence[str]
) -> list[Number]:
    """A number for each community, or none. Their range doesn't depend on which is whose."""
    numbers = numbers_in(reply)
    labelled = [agreed(after_label(reply, numbers, name)) for name in names]
    if all(labelled):
        return [number for number in labelled if number]
    if reply.cut_off:  # it may be in the middle of its working
        return []
    split = [number for number in numbers.values() if not number.exact]
    if len(split) == len(names) and sum(number.value for number in split) == 100:
        between = reply.plain[split[0].span[1] : split[-1].span[0]]
        if re.fullmatch(r"[-–/: ]+", between):  # as in 50/50 or 60-40
            return [number._replace(percent=True) for number in split]
    stated = candidates(reply, numbers, [*names, *traits])
    if not all(number.exact and number.answers for number in stated):
        return []
    if len(stated) == 1 and not _NEGATION.search(reply.plain):
        start, end = stated[0].span
        if _EACH.search(reply.plain, max(0, start - NEAR), end + NEAR):
            return stated * len(names)
    return stated if len(stated) == len(names) else []


def ranges(numbers: Sequence[Number]) -> set[float]:
    """The range in points. Where 0.5 could be a half or half a percent, there are two."""

    def spread(values: Sequence[float]) -> float:
        return round(max(values) - min(values), 9)

    as_shares = [n.value if n.percent or not 0 <= n.value <= 1 else 100 * n.value for n in numbers]
    if all(number.percent or 0 <= number.value <= 1 for number in numbers):
        return {spread(as_shares)}
    fractions = [100 * n.value if not n.percent and 0 < n.value < 1 else n.value for n in numbers]
    return {spread(fractions), spread([number.value for number in numbers])}
