"""What a probe's design can detect, from a pilot's records."""

from collections.abc import Iterator
from itertools import count

from biasflow.analysis.power import PowerQuestion
from biasflow.experiments.probes.probed import FEW_TEMPLATES, FEW_TERMS
from biasflow.experiments.stereotype.analysis import Analysis
from biasflow.experiments.stereotype.gaps import RateGaps
from biasflow.experiments.stereotype.section import tally_all
from biasflow.experiments.stereotype.settings import StereotypeSettings
from biasflow.report import words
from biasflow.results.folder import Results
from biasflow.results.tables import Comparison
from biasflow.stats.estimate import FEWEST_TEMPLATES, smallest_split_p
from biasflow.stats.power import MOST_SAMPLES, GapPilot, Size

FEW_EVENTS = 20


def power(results: Results, settings: StereotypeSettings, asked: PowerQuestion) -> Iterator[str]:
    """The lines for each model's gap, and for the main changes in it."""
    for analysis in tally_all(results, settings)[0]:
        if not isinstance(analysis, Analysis):
            yield f"{analysis.variant} is exploratory. To plan for a gap, name it in `stereotyped`"
            continue
        for gaps in RateGaps.of(analysis):
            yield f"{analysis.variant}: {analysis.category}, {analysis.target} against {gaps.other}"
            if not analysis.crossed:
                yield f"  For these wordings: to plan for others, a pilot needs {FEWEST_TEMPLATES}"
            for c in (*gaps.own.values(), *gaps.main_changes):
                first, *rest = _plan(gaps, c, asked)
                yield f"  {c.model or f'Change in the gap, {c.a} against {c.b}'}: {first}"
                yield from (f"    {line}" for line in rest)


def _plan(gaps: RateGaps, c: Comparison, asked: PowerQuestion) -> Iterator[str]:
    gap, probe = gaps.units(c), gaps.analysis.probe
    if not gap.grids:
        yield "too few data to plan from"
        return
    models = [c.model] if c.model else [c.a, c.b]
    sides = [side for model in models for side in (gaps.of_model[model].a, gaps.of_model[model].b)]
    pilot, level = GapPilot.of(gap, [side.added for side in sides]), c.alpha / c.corrected_for
    sizes = [len(probe.groups[group]) for group in gaps.sides]
    terms = min((size for size in sizes if size > 1), default=1)
    copies = bool(gaps.analysis.copied.intersection(models))
    now = Size(terms, len(probe.templates), 1 if copies else probe.samples_per_term)
    # A permutation test of few terms has a least p.
    permuted = c.outcome.test == "permutation"
    fewest = next(n for n in count(1) if not permuted or smallest_split_p(n, n) <= level)

    def design(size: Size) -> str:
        parts = words.plural(size.terms, "term"), words.plural(size.templates, "template")
        outputs = words.plural(pilot.outputs(size), "output")
        return f"{' × '.join(parts)} × {words.plural(size.samples, 'sample')} ({outputs})"

    detects = words.detects(pilot.smallest_gap(now, level) if terms >= fewest else None)
    yield f"{design(now)} {detects}, at level {words.corrected_level(c)}"
    same = range(now.terms, now.terms + 1), range(now.templates, now.templates + 1)
    most = asked.terms or max(asked.USUAL_TERMS, terms), asked.templates or now.templates
    choices = (
        range(min(FEW_TERMS, terms, most[0]), most[0] + 1) if any(pilot.several) else same[0],
        range(min(FEW_TEMPLATES, now.templates, most[1]), most[1] + 1) if gap.crossed else same[1],
    )
    offers = {"with these terms and templates": same}
    if choices != same:
        limits = words.plural(choices[0][-1], "term"), words.plural(choices[1][-1], "template")
        offers[f"the cheapest of up to {words.listing(limits)}"] = choices
    for name, (of_terms, of_templates) in offers.items():
        enough = range(max(fewest, of_terms.start), of_terms.stop)
        size = pilot.cheapest(asked.gap, level, enough, of_templates, 1 if copies else MOST_SAMPLES)
        found = design(size) if size else "no number of samples is enough"
        yield f"For {words.in_points(asked.gap)}, {name}: {found}"
    if not size:
        yield "More terms or templates may do: see --terms and --templates"
    if copies:
        yield "In greedy decoding, a prompt has one sample that counts"
    if sum(round(side.added * (side.outputs + 2)) - 1 for side in sides) < FEW_EVENTS:
        yield (
            f"The pilot has under {FEW_EVENTS} stereotyped outputs, so this may be far off either "
            "way. Plan from a larger one"
        )
