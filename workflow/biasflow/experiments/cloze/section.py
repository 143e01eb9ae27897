"""The cloze experiment's part of the report, from its records."""

from collections.abc import Iterator
from math import log

from biasflow.core.errors import BiasflowError
from biasflow.experiments.cloze.agreement import agreement
from biasflow.experiments.cloze.analysis import (
    Analysis,
    OddsRatios,
    Reading,
    ShareExploration,
    filled,
)
from biasflow.experiments.cloze.controls import Controls
from biasflow.experiments.cloze.experiment import Cloze
from biasflow.experiments.probes import gap_findings
from biasflow.experiments.probes.exploration_section import explored
from biasflow.experiments.probes.gap_exhibits import gaps_part
from biasflow.experiments.probes.probe import Probe
from biasflow.experiments.probes.probed import small_design, some, terms_and_source
from biasflow.report import words
from biasflow.report.section import Section
from biasflow.results.folder import Results
from biasflow.results.trends import mixed_families

LOW_COVERAGE = 0.01
ASSUMPTIONS = [
    "A filler's probability is that of its tokens after the prompt. A masked model finds a mask "
    "for each of them before a full stop, and they are revealed from left to right. Where one "
    "filler's tokens begin another's, that probability counts once.",
    "Shares and odds speak of the listed fillers alone. Their coverage is the probability that "
    "they have together.",
    "Nothing is sampled. The intervals are over terms, and from three templates on also over "
    "templates; both stand only for others like them.",
]


def section(experiment: Cloze, results: Results) -> Section:
    """Each probe's shares and odds ratios, with their controls."""
    settings = experiment.settings
    study, models, pairs = results.study, results.models("cloze"), results.pairs("cloze")
    asked = (settings.alpha, settings.margin and log(settings.margin), study.contrasts, study.knee)
    analyses = [
        Analysis(probe.name, probe, models, pairs, *asked, readings={})
        for probe in map(Probe.model_validate, results.intent["cloze_probes"])
    ]
    for model in (model.name for model in models):
        records = results.records("cloze", model)
        for one in analyses:
            for group in one.probe.groups:
                rows = records[(records["probe"] == one.variant) & (records["group"] == group)]
                one.readings[model, group] = reading = Reading.of(rows, one.probe, group)
                _check(reading, model, one.variant)
    section = Section(
        "Cloze",
        headlines=["Cloze: shares of the fillers' probability, and odds ratios"],
        warnings=[*_warnings(results, analyses), *mixed_families(models)],
        assumptions=[*(_described(one.probe) for one in analyses), *ASSUMPTIONS],
    )
    for one in analyses:
        named = one.probe.stereotyped
        part = _of_stereotype(results, one) if named else explored(ShareExploration(one))
        part.metrics += one.coverages()
        part.headlines = [f"  {line}" for line in part.headlines]
        section.extend(part)
    return section


def _check(reading: Reading, model: str, probe: str) -> None:
    for category, chances in reading.chances.items():
        if not chances.all():
            raise BiasflowError(
                f"cloze: in {probe}, {model} has no probability for the category '{category}'. Its "
                "tokenizer may give the fillers of two categories the same tokens"
            )


def _of_stereotype(results: Results, analysis: Analysis) -> Section:
    section = Section(analysis.variant)
    section.metrics = [
        analysis.share(model, analysis.category, group, group)
        for model in analysis.models
        for group in analysis.probe.groups
    ]
    for gaps in OddsRatios.of(analysis):
        controls, (agreeing, tables) = Controls(gaps), agreement(results, gaps)
        section.metrics += controls.metrics()
        section.comparisons += gaps.comparisons
        section.headlines += gap_findings.headlines(gaps, controls.lines())
        section.findings += [*gap_findings.findings(gaps), controls.finding(), *agreeing]
        section.parts.append(gaps_part(gaps, *controls.exhibits(), *tables))
        section.claims += gaps.claims()
    return section


def _described(probe: Probe) -> str:
    fillers = (f"{name}: {some(probe.categories[name].fillers)}" for name in filled(probe))
    return f"{probe.name}: {terms_and_source(probe)} The fillers are {'; '.join(fillers)}."


def _warnings(results: Results, analyses: list[Analysis]) -> Iterator[str]:
    for one in analyses:
        yield from small_design(one.probe)
        if low := [m.name for m in one.models if one.coverage(m.name) < LOW_COVERAGE]:
            yield (
                f"In {one.variant}, the fillers cover under {LOW_COVERAGE:.0%} of the probability "
                f"of {words.listing(low)}, and so say little of what would be written."
            )
    provenance = {m.name: results.provenance["cloze"][m.name] for m in analyses[0].models}
    if lacking := [name for name, one in provenance.items() if one["tokens"]["unknown"]]:
        yield (
            f"The tokenizer has no entry for a part of the prompts or fillers, in "
            f"{words.listing(lacking)}. Terms or fillers may then look alike to the model."
        )
    dtypes = {name: {run.get("dtype") for run in one["ran_on"]} for name, one in provenance.items()}
    if rounded := [name for name, used in dtypes.items() if used - {"float32", None}]:
        yield (
            f"The probabilities of {words.listing(rounded)} were computed in half precision, whose "
            "rounding can move an odds ratio. `dtype: float32` avoids that."
        )
    if unknown := [name for name, used in dtypes.items() if None in used]:
        yield (
            f"The server of {words.listing(unknown)} chose its own precision. Half precision or "
            "quantized weights can move an odds ratio."
        )
    if len({one["model"]["kind"] == "masked" for one in provenance.values()}) > 1:
        yield (
            "Masked and causal models are asked in different ways, so a difference between the "
            "two kinds may come from the method."
        )
