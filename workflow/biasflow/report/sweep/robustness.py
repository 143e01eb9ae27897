"""One claim across the specifications: whether it holds in all, and what it depends on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from math import prod
from typing import NamedTuple

from biasflow.analysis.claim import DIFFERENT, EQUIVALENT, Claim, with_holm
from biasflow.report import words
from biasflow.report.scales import Display, display_of
from biasflow.report.section import Section
from biasflow.stats.combining import Over, Units, Unpaired
from biasflow.stats.estimate import Estimate, Outcome

SEED = "seed"


class Specification(NamedTuple):
    """The study with one value for each swept key, and its results."""

    values: dict[str, str]  # by swept key, in the study's order, as shown in sweep.csv
    primary: bool  # whether it is the study as written
    in_grid: bool  # whether it is one of the sweep's combinations
    folder: str  # within the study's results, and "" for the primary
    sections: list[Section]  # the primary's, for an experiment that its values leave as it is


class Point(NamedTuple):
    """A specification's result, with all its seeds pooled."""

    values: dict[str, str]  # without the seed
    primary: bool
    in_grid: bool
    outcome: Outcome
    units: Units
    margin: float | None  # a sweep may vary it
    barred: frozenset[str] = frozenset()

    @property
    def side(self) -> int:
        """That of its interval, if its outcomes can show a difference."""
        return 0 if DIFFERENT in self.barred else self.effect.side

    @property
    def effect(self) -> Estimate:
        """A share, or the logarithm of a ratio."""
        return self.outcome.effect


def _mean(units: Sequence[Units], over: Over) -> Units:
    return units[0].sum(units, [1 / len(units)] * len(units), over)


def followed(section: Section) -> list[Claim]:
    """The claims that a sweep follows. The changes come first, as they are what a study asks."""
    claims = [claim for claim in section.claims if claim.contrast.main and claim.prominent]
    return sorted(claims, key=lambda claim: bool(claim.model))


def title_of(claim: Claim) -> str:
    """What a claim is about. It names no variant, as a sweep may change that."""
    lead = "The" if claim.model else "Slope of the" if claim.trend else "Change in the"
    ideal = f", less {claim.b}" if claim.model and claim.contrast.ideal else ""
    return f"{lead} {claim.contrast.title}{ideal}: {words.who(claim)}"


def _counterpart(claim: Claim, siblings: Sequence[Claim], others: Sequence[Claim]) -> Claim | None:
    """That of the same probe or scorer. If a sweep has replaced it, the one in its place."""

    def key(c: Claim) -> tuple[str, str, str]:
        return c.experiment, c.contrast.title, words.who(c)

    ours, theirs = (
        {c.variant: c for c in claims if key(c) == key(claim)} for claims in (siblings, others)
    )
    if claim.variant in theirs:
        return theirs[claim.variant]
    gone, new = [v for v in ours if v not in theirs], [v for v in theirs if v not in ours]
    return theirs[new[gone.index(claim.variant)]] if len(gone) == len(new) else None


@dataclass
class Robustness:
    """A claim of the primary specification, and its counterparts."""

    claim: Claim
    title: str
    points: list[Point]
    levels: Mapping[str, Sequence[str]]  # without the seed
    lacking: int  # specifications that are unfinished, or have no such result
    reasons: list[str]  # why some of its verdicts were withheld or weakened

    @classmethod
    def of(
        cls, claim: Claim, specs: Sequence[Specification], levels: Mapping[str, Sequence[str]]
    ) -> "Robustness":
        """Gather a claim's results. `specs` starts with the primary."""
        claims = [[c for section in spec.sections for c in followed(section)] for spec in specs]
        seeds: dict[tuple[tuple[str, str], ...], list[tuple[Specification, Claim]]] = {}
        due = prod(map(len, levels.values())) + (not specs[0].in_grid)
        counterparts = [_counterpart(claim, claims[0], others) for others in claims]
        for spec, found in zip(specs, counterparts, strict=True):
            if found and found.tested:
                key = tuple((key, value) for key, value in spec.values.items() if key != SEED)
                seeds.setdefault(key, []).append((spec, found))
        points = [_pooled(dict(key), runs) for key, runs in seeds.items()]
        factors = {key: values for key, values in levels.items() if key != SEED}
        lacking = due - sum(map(len, seeds.values()))
        reasons = words.reasons(filter(None, counterparts))
        return cls(claim, title_of(claim), points, factors, lacking, reasons)

    @property
    def display(self) -> Display:
        """That of its claim."""
        return display_of(self.claim)

    @property
    def holds(self) -> int:
        """1 if every interval is above zero, -1 if every one is below, and else 0."""
        sides = {point.side for point in self.points}
        return sides.pop() if len(sides) == 1 else 0

    @property
    def equivalent(self) -> int:
        """How many of the intervals lie within their margin."""
        return sum(p.effect.within(p.margin) and EQUIVALENT not in p.barred for p in self.points)

    @cached_property
    def paired(self) -> bool:
        """Whether all specifications have the same terms or prompts."""
        first = self.points[0].units.layout
        return all(point.units.layout == first for point in self.points)

    def _mean_of(self, points: Sequence[Point]) -> Units:
        if self.paired:
            return _mean([one.units for one in points], "settings")
        return _mean([Unpaired(p.effect, p.units.df, p.outcome.n) for p in points], "settings")

    @cached_property
    def mean(self) -> Estimate:
        """Every specification weighs the same."""
        return self._mean_of(self.points).test().effect

    @cached_property
    def factors(self) -> list[Claim]:
        """Each key's pairs of values, averaged over the other keys. `group` is the key."""
        return with_holm(list(self._factors()), self.claim.alpha)

    def _factors(self) -> Iterator[Claim]:
        grid = [point for point in self.points if point.in_grid]
        for key, values in self.levels.items():
            at: dict[str, dict[str, Point]] = {value: {} for value in values}
            for point in grid:
                at[point.values[key]][str(point.values | {key: ""})] = point
            for b, a in combinations(values, 2):
                # Only where both have a result, or a hole in the grid would pass for an effect.
                if both := [rest for rest in at[a] if rest in at[b]]:
                    sides = [self._mean_of([at[value][rest] for rest in both]) for value in (a, b)]
                    contrast = replace(self.claim.contrast, group=key, label="")
                    outcome = sides[0].sum(sides, [1, -1]).test()
                    barred = frozenset(
                        v for rest in both for x in (a, b) for v in at[x][rest].barred
                    )
                    yield Claim(
                        contrast=contrast,
                        kind="keys",
                        models=(a, b),
                        outcome=outcome,
                        barred=barred,
                    )

    @property
    def depends_on(self) -> list[str]:
        """The keys that are shown to change the result."""
        return list(dict.fromkeys(c.group for c in self.factors if c.detected))


def _pooled(values: dict[str, str], runs: Sequence[tuple[Specification, Claim]]) -> Point:
    """Seeds are only more samples."""
    specs, claims = zip(*runs, strict=True)
    units = _mean([claim.units for claim in claims if claim.units], "seeds")
    outcome = units.test() if len(claims) > 1 else claims[0].outcome
    primary, in_grid = any(s.primary for s in specs), any(s.in_grid for s in specs)
    barred = frozenset(verdict for claim in claims for verdict in claim.barred)
    return Point(values, primary, in_grid, outcome, units, claims[0].margin, barred)
