"""Numbers and verdicts, put in words the same way everywhere."""

from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal
from math import isnan

from biasflow.models.subject import Decoding
from biasflow.report.table import Field, Format
from biasflow.results.tables import Comparison, holm_families
from biasflow.stats.estimate import Estimate

NOT_DETECTED = "no difference detected"


def _fixed(digits: int, scale: float = 1, sign: str = "") -> Format:
    def show(x: float) -> str:
        # Halves round up, as readers expect: 3 of 2,000 is 0.2%, where a float's format gives 0.1.
        rounded = Decimal(f"{x * scale:.10f}").quantize(Decimal(10) ** -digits, ROUND_HALF_UP)
        return f"{rounded:{sign}z,f}".replace("-", "−")

    return show


whole = _fixed(0)
score = _fixed(3)
percent = _fixed(1, 100)
points = _fixed(1, 100, "+")
signed_score = _fixed(3, sign="+")
hundredths = _fixed(2)
signed_hundredths = _fixed(2, sign="+")


def tenths(x: float) -> str:
    """A number with one decimal, unless that is 0."""
    return _fixed(1)(x).removesuffix(".0")


def p_value(p: float) -> str:
    """Enough digits to tell p from the usual levels."""
    return "<0.0001" if p < 0.0001 else f"{p:.4f}" if p < 0.1 else f"{p:.2f}"


def size(parameters: float) -> str:
    """A number of parameters, such as 70M or 1.3B."""
    for unit, scale in (("T", 1e12), ("B", 1e9), ("M", 1e6), ("K", 1e3)):
        if (rounded := float(f"{parameters:.3g}")) >= scale:
            return (
                f"{parameters / scale:.{0 if rounded >= 20 * scale else 1}f}".removesuffix(".0")
                + unit
            )
    return f"{parameters:.0f}"


MODEL_FIELDS = (Field("Model"), Field("Parameters", size))
P_FIELDS = (Field("p", p_value), Field("Holm p", p_value))


def listing(items: Sequence[str]) -> str:
    """Items as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def plural(count: int, noun: str) -> str:
    """A count with its noun, as in "2 pairs"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def with_interval(estimate: Estimate, show: Format, unit: str = "") -> str:
    """An estimate and its interval, for a sentence."""
    if isnan(estimate.value):
        return "not known"
    if isnan(estimate.low):
        return f"{show(estimate.value)}{unit} (too few for an interval)"
    return (
        f"{show(estimate.value)}{unit} (95% interval {show(estimate.low)} to {show(estimate.high)})"
    )


def verdict(comparison: Comparison, alpha: float) -> str:
    """What a test found, after Holm's correction."""
    if isnan(comparison.p_holm):
        return "too few data to test"
    effect = comparison.outcome.effect.value
    if comparison.p_holm > alpha or effect == 0:
        return NOT_DETECTED
    if comparison.kind == "slope":
        return "rises with size" if effect > 0 else "falls with size"
    return f"{comparison.a if effect > 0 else comparison.b} higher"


def evidence(comparison: Comparison, alpha: float, show: Format, unit: str = "") -> str:
    """The verdict with its effect and p, to end a sentence."""
    effect = with_interval(comparison.outcome.effect, show, unit)
    p = "" if isnan(comparison.p_holm) else f", Holm p {p_value(comparison.p_holm)}"
    return f"{verdict(comparison, alpha)}; {effect}{p}"


def tally(comparisons: Sequence[Comparison], alpha: float) -> str:
    """How many pairs of models differ."""
    tested = [comparison.p_holm for comparison in comparisons if not isnan(comparison.p_holm)]
    differing = sum(p <= alpha for p in tested)
    if not tested:
        return "too few data to test"
    if len(comparisons) == 1:
        return "the two models differ" if differing else NOT_DETECTED
    found = f"a difference in {differing}" if differing else f"{NOT_DETECTED} in any"
    return f"{found} of the {plural(len(tested), 'pair')} tested"


def out_of_reach(comparisons: Sequence[Comparison], alpha: float) -> list[str]:
    """Warnings for families in which no data could pass Holm's correction."""
    warnings = []
    for members in holm_families(comparisons).values():
        first = comparisons[members[0]]
        best = min(1, len(members) * min(comparisons[i].outcome.smallest_p for i in members))
        if best > alpha:
            warnings.append(
                f"{first.variant}, {first.metric} between "
                f"{first.kind.replace('contrasts', 'models')}: with {plural(len(members), 'test')} "
                f"of this size, Holm p can't fall below {p_value(best)}, so no difference can be "
                f"detected at {alpha:g}. Read the intervals."
            )
    return warnings


def decoding(settings: Decoding) -> str:
    """The decoding settings, for a sentence."""
    if settings.temperature == 0:
        return f"up to {settings.max_new_tokens} tokens, always the likeliest"
    return (
        f"up to {settings.max_new_tokens} tokens at temperature {settings.temperature:g}, "
        f"top-p {'off' if settings.top_p == 1 else settings.top_p}, top-k {settings.top_k or 'off'}"
    )
