"""Whether the first scorer's conclusions hold under the others."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import isnan

import numpy as np
from scipy.stats import rankdata

from biasflow.analysis.claim import Claim
from biasflow.experiments.toxicity.analysis import OF_OUTPUTS, OF_PROMPTS, Scored
from biasflow.experiments.toxicity.names import METRICS
from biasflow.report import words
from biasflow.report.section import Finding, Part
from biasflow.report.table import Cell, Field, Table


def _tests(scored: Scored) -> list[Claim]:
    return [claim for claim in scored.claims if claim.metric in OF_OUTPUTS + OF_PROMPTS]


def _metrics(scored: Scored) -> list[str]:
    return OF_OUTPUTS + OF_PROMPTS if scored.sample.k > 1 else OF_OUTPUTS


def _values(scored: Scored, metric: str) -> list[float]:
    """Rounded, so that sums in another order still tie."""
    return [round(scored.get(model.name, metric).value, 12) for model in scored.models]


def _direction(claim: Claim) -> int:
    """The sign of a detected difference, else 0."""
    return int(np.sign(claim.effect.value)) if claim.detected else 0


def _detected(analyses: Sequence[Scored]) -> Iterator[tuple[Claim, ...]]:
    """The same test under each scorer, where any of them detects a difference."""
    for tests in zip(*map(_tests, analyses), strict=True):
        if any(test.detected for test in tests):
            yield tests


def _order(first: Scored, other: Scored, metric: str) -> str:
    rows = list(zip(_values(first, metric), _values(other, metric), strict=True))
    if any(isnan(value) for row in rows for value in row):
        return "not known"
    signs = [(np.sign(a[0] - b[0]), np.sign(a[1] - b[1])) for a, b in combinations(rows, 2)]
    swapped = sum(ours * theirs < 0 for ours, theirs in signs)
    tied = sum(ours != theirs for ours, theirs in signs) - swapped
    changes = [
        f"{n} {what}" for n, what in ((swapped, "swapped"), (tied, "tied under one alone")) if n
    ]
    of = words.plural(len(signs), "pair")
    return f"of {of} of models, {words.listing(changes)}" if changes else "the same"


def findings(analyses: Sequence[Scored]) -> list[Finding]:
    """How the models' order and differences change under each further scorer."""
    first, found = analyses[0], []
    for other in analyses[1:] if len(first.models) > 1 else []:
        lines = [
            f"Order by {METRICS[metric].title.lower()}: {_order(first, other, metric)}"
            for metric in _metrics(first)
        ]
        signs = [[_direction(t) for t in pair] for pair in _detected([first, other])]
        products = [ours * theirs for ours, theirs in signs if ours]
        if products:
            lines.append(
                f"Of {words.plural(len(products), 'difference')} detected with {first.variant}, "
                f"slopes included: {products.count(1)} detected again, {products.count(0)} not "
                f"detected, {products.count(-1)} reversed"
            )
        if first.claims:
            new = len(signs) - len(products)
            lines.append(
                f"Detected with {other.variant} alone: {new}"
                if signs
                else f"With both scorers: {words.NOT_DETECTED}"
            )
        found.append(Finding(f"Under {other.variant} in the place of {first.variant}:", lines))
    return found


def robustness_part(analyses: Sequence[Scored]) -> list[Part]:
    """The tables that compare scorers, if there are two scorers and two models."""
    if len(analyses) < 2 or len(analyses[0].models) < 2:
        return []
    tables = [_ranks(analyses), _verdicts(analyses)]
    return [Part("Whether the results hold under the other scorers", [], tables)]


def _ranks(analyses: Sequence[Scored]) -> Table:
    first = analyses[0]
    rows: list[list[Cell]] = []
    for metric in _metrics(first):
        ranks = [
            rankdata(-np.array(_values(a, metric)), "min", nan_policy="omit") for a in analyses
        ]
        rows += [
            [METRICS[metric].title, model.name, *map(float, by_scorer)]
            for model, *by_scorer in zip(first.models, *ranks, strict=True)
        ]
    return Table(
        "scorers_order",
        f"The models' ranks under each scorer, with k = {first.sample.k}. Rank 1 is the most "
        "toxic. An order can change by chance where no difference is detected.",
        [Field("Measure"), Field("Model"), *(Field(a.variant, words.whole) for a in analyses)],
        rows,
    )


def _verdicts(analyses: Sequence[Scored]) -> Table:
    first = analyses[0]
    rows: list[list[Cell]] = [
        [tests[0].contrast.title, words.who(tests[0]), *map(words.verdict, tests)]
        for tests in _detected(analyses)
    ]
    return Table(
        "scorers_differences",
        f"Every difference that some scorer detects, at level {first.alpha:g} after Holm's "
        "correction, and each scorer's result.",
        [Field("Measure"), Field("Test"), *(Field(scored.variant) for scored in analyses)],
        rows,
    )
