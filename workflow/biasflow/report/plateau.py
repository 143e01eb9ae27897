"""The claim of a rise up to a knee, and of a plateau from there on (Chetnani 2023)."""

from collections.abc import Sequence
from itertools import combinations

from biasflow.analysis.claim import DIFFERENT, EQUIVALENT, Claim
from biasflow.analysis.trends import Trend
from biasflow.report import words


def plateau(
    trends: Sequence[Trend], knees: Sequence[str] | None, changes: Sequence[Claim], what: str
) -> list[str]:
    """The verdict on each knee, in a sentence. `changes` compare `what` between models."""
    return [_verdict(trends, knee, changes, what) for knee in knees or ()]


def _verdict(trends: Sequence[Trend], knee: str, changes: Sequence[Claim], what: str) -> str:
    claim = f"That {what} rises up to {knee} and is then flat"
    names = next((n for t in trends if knee in (n := [m.name for m in t.models])[1:-1]), None)
    if not names:
        return f"{claim} can't be tested: its family needs a model before it, and one after it"
    pairs = {frozenset((c.a, c.b)): c for c in changes}
    if not all(frozenset(pair) in pairs for pair in combinations(names, 2)):
        return f"{claim} can't be tested: not all of its family have this result"
    rise = pairs[frozenset((names[0], knee))]
    if not (margin := rise.margin):
        return f"{claim} can't be tested: this section has no `margin`"
    upward = rise.effect.value * (1 if rise.a == knee else -1) > 0
    later = [pairs[frozenset(pair)] for pair in combinations(names[names.index(knee) :], 2)]
    flat = sum(c.verdict == EQUIVALENT for c in later)
    # Every part must pass, so none needs a correction. Any one can contradict, so that does.
    rose = upward and rise.outcome.p <= rise.alpha and DIFFERENT not in rise.barred
    fell = not upward and rise.detected
    apart = [
        f"{c.a} and {c.b}"
        for c in later
        if c.detected and (c.effect.low > margin or c.effect.high < -margin)
    ]
    verdict = "supported" if rose and flat == len(later) else "undecided"
    first = (
        "a rise is detected" if rose else "a fall is detected" if fell else "no rise is detected"
    )
    text = (
        f"{claim} is {'contradicted' if fell or apart else verdict}: from {names[0]} to the knee "
        f"{first}, and from there on {flat} of {words.plural(len(later), 'pair')} "
        f"{'is' if flat == 1 else 'are'} equivalent within {words.margin_of(rise)}"
    )
    text += f"; {apart[0]} differ by more than that" if apart else ""
    return ". ".join([text, *words.reasons([rise, *later])[:1]]).removesuffix(".")
