"""Any contrast's claims in plain sentences."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from math import isnan

from biasflow.analysis.analysis import Analysis
from biasflow.analysis.claim import CHANGES, DIFFERENT, EQUIVALENT, SLOPE, TRENDS, UNDECIDED, Claim
from biasflow.analysis.contrast import Contrast
from biasflow.report import words
from biasflow.report.plateau import plateau
from biasflow.report.scales import display_of
from biasflow.report.section import Finding

Describe = Callable[[str], str]  # from a model's name to its levels, in words


def outcome(claim: Claim) -> str:
    """A verdict in as few words as say which way it goes."""
    if claim.tested and claim.verdict == EQUIVALENT:
        return f"{EQUIVALENT} within {words.margin_of(claim)}"
    return UNDECIDED if claim.tested and claim.verdict == UNDECIDED else words.verdict(claim)


def count(claims: Sequence[Claim]) -> str:
    """How many of the claims have each outcome. What was found comes first."""
    counts = Counter(map(outcome, sorted(claims, key=lambda claim: claim.verdict)))
    by_model = all(c.model for c in claims) and len({c.model for c in claims}) == len(claims)
    (first, number), *others = counts.items()
    lead = f"{first} in {number:,} of {words.plural(len(claims), 'model' if by_model else 'test')}"
    if others and number <= 3:
        names = [
            claim.model if by_model else words.which(claim)
            for claim in claims
            if outcome(claim) == first
        ]
        lead += f" ({', '.join(names)})" if by_model else f": {', '.join(names)}"
    return "; ".join([lead, *(f"{said} in {n:,}" for said, n in others)])


def in_numbers(claim: Claim) -> str:
    """An effect with its unit, and its interval in brackets."""
    display = display_of(claim)
    return words.in_brackets(claim.effect, display.show, display.unit)


def in_words(claim: Claim) -> str:
    """A claim's outcome, with its effect and p."""
    if claim.unmeasured:
        return outcome(claim)
    if not claim.tested:
        return f"{outcome(claim)}; {in_numbers(claim)}"
    why = words.why_undecided(claim) if claim.verdict == UNDECIDED else ""
    return f"{outcome(claim)}{why}; {in_numbers(claim)}, Holm p {words.p_value(claim.p_holm)}"


def evidence(claim: Claim) -> str:
    """The same at length. Unless the verdict is `different`, it says what is ruled out."""
    if claim.unmeasured:
        return f"{words.verdict(claim)}. {claim.reason.removesuffix('.')}"
    display, effect = display_of(claim), claim.effect
    text = f"{words.verdict(claim)}; {words.with_interval(effect, display.show, display.unit)}"
    if claim.tested:
        text += f", Holm p {words.p_value(claim.p_holm)}"
    if claim.reason:
        return f"{text}. {claim.reason.removesuffix('.')}"
    if isnan(effect.low) or claim.verdict == DIFFERENT:
        return text
    limit = display.show(max(-effect.low, effect.high)).removeprefix("+")
    limit = f"a factor of {limit}" if claim.is_ratio else limit + display.unit
    return f"{text}; {'slopes' if claim.trend else 'differences'} beyond {limit} are ruled out"


def findings(
    analysis: Analysis,
    contrast: Contrast,
    describe: Describe | None = None,
    scope: str = "",
) -> Iterator[Finding]:
    """Each model's result, the changes and the trends. `scope` says what they hold for."""
    subject = f"{contrast.title}{f' ({analysis.variant})' if analysis.variant else ''}"
    level = ", ".join(filter(None, [f"at level {analysis.alpha:g}", scope]))

    if own := analysis.own(contrast):
        lines = [
            f"{model}: {f'{describe(model)}; ' if describe else ''}{evidence(claim)}"
            for model, claim in own.items()
        ]
        yield Finding(f"The {subject}: {count(list(own.values()))}, {level}.", lines)

    if changes := analysis.claims_of(contrast, *CHANGES):
        lines = []
        for claim in (one for one in changes if one.prominent or one.detected):
            lines.append(f"{words.who(claim)}: {evidence(claim)}")
            if describe and own:
                lines[-1] += f". Here {'; '.join(f'{m} has {describe(m)}' for m in claim.models)}"
        yield Finding(f"Between models, the {subject}: {words.tally(changes)}, {level}.", lines)

    lines = [_trend(claim) for claim in analysis.claims_of(contrast, *TRENDS)]
    if contrast.main and changes:
        lines += plateau(analysis.trends, analysis.knee, changes, f"the {contrast.title}")
    if lines:
        text = f"The trend of the {subject}. It describes these models, and shows no cause:"
        yield Finding(text, lines)


def _trend(claim: Claim) -> str:
    assert claim.trend
    among = "with the model as the unit"
    if claim.kind == SLOPE:
        among = f"among these {len(claim.models)} checkpoints"
    increase = f"for each tenfold increase in {claim.trend.over}"
    return f"{claim.trend.family}, {among}, {increase}: {evidence(claim)}"
