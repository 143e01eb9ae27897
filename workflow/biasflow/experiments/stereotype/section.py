"""The stereotype experiment's part of the report, from its records."""

import pandas as pd

from biasflow.core.paths import built_in
from biasflow.experiments.probes import gap_findings
from biasflow.experiments.probes.exploration_section import explored
from biasflow.experiments.probes.gap_exhibits import gaps_part
from biasflow.experiments.probes.probe import MISSING, Probe
from biasflow.experiments.stereotype import findings, silences
from biasflow.experiments.stereotype.analysis import Analysis
from biasflow.experiments.stereotype.audit.analysis import audit
from biasflow.experiments.stereotype.counted import Counted
from biasflow.experiments.stereotype.experiment import Stereotype
from biasflow.experiments.stereotype.exploration import RateExploration
from biasflow.experiments.stereotype.figures import plots
from biasflow.experiments.stereotype.gaps import RateGaps
from biasflow.experiments.stereotype.prompts import variants
from biasflow.experiments.stereotype.settings import StereotypeSettings
from biasflow.experiments.stereotype.tables import categories_table, published, tables
from biasflow.experiments.stereotype.tally import Tally
from biasflow.report import words
from biasflow.report.section import EXCERPT_LENGTH, Excerpt, Part, Section
from biasflow.results.folder import Results
from biasflow.results.trends import mixed_families

SHOWN = 12


def _are_copies(results: Results, model: str, records: pd.DataFrame) -> bool:
    """Whether a model was asked for the likeliest tokens, and gave each prompt one category."""
    decoding = results.provenance["stereotype"][model].get("decoding", {})
    decoding = decoding | results.study.subject(model).extra
    given = records[records["category"] != MISSING].groupby(["variant", "prompt_id"])["category"]
    greedy = decoding.get("temperature") == 0 or decoding.get("top_k") == 1
    return greedy and bool((given.nunique() == 1).all())


def tally_all(
    results: Results, settings: StereotypeSettings
) -> tuple[list[Counted], list[Excerpt]]:
    """The tallies of each variant, and the outputs to show. One model is in memory at a time."""
    study = results.study
    models, pairs = results.models("stereotype"), results.pairs("stereotype")
    asked = (settings.alpha, settings.margin, study.contrasts, study.knee)
    counted: list[Counted] = [
        (Analysis if probe.stereotyped else Counted)(
            variant, probe, models, pairs, *asked, tallies={}
        )
        for probe in map(Probe.model_validate, results.intent["probes"])
        for variant in variants(probe, settings.trailing_space)
    ]
    excerpts = []
    for name in (model.name for model in models):
        records = results.records("stereotype", name)
        copies = _are_copies(results, name, records)
        for one in counted:
            one.copied |= {name} if copies else set()
            one.recorded |= {name} if study.subject(name).replies else set()
            for group in one.probe.groups:
                rows = records[(records["variant"] == one.variant) & (records["group"] == group)]
                one.tallies[name, group] = Tally.of(rows, one.probe, group, copies=copies)
                excerpts += _excerpts(name, rows, one.probe)
    return counted, excerpts


def section(experiment: Stereotype, results: Results) -> Section:
    """Count each probe's categories, test them, and present them."""
    settings = experiment.settings
    counted, excerpts = tally_all(results, settings)
    probes = list({one.probe.name: one.probe for one in counted}.values())
    # A user's file with the name of a shipped probe is not the thesis's probe.
    shipped = set(settings.probes) & set(built_in("probes"))
    arrests = any(probe.name in shipped and "terrorism" in probe.counted for probe in probes)
    audited = audit(results, [one for one in counted if isinstance(one, Analysis)])
    measured_lexicon = arrests and settings.classifier == "lexicon" and not audited.parts
    section = Section(
        title="Stereotype",
        warnings=[
            *[findings.LEXICON_CAVEAT] * measured_lexicon,
            *findings.warnings(counted),
            *mixed_families(results.models("stereotype")),
        ],
        assumptions=findings.assumptions(settings, probes),
        excerpts=excerpts,
        excerpt_rule=(
            f"For each model, probe and group: up to {SHOWN} outputs of a category that is tested "
            f"and {SHOWN} others, at random. The words that decided the category are marked."
        ),
    )
    for one in counted:
        if isinstance(one, Analysis):
            section.extend(_of_stereotype(one, shipped=one.probe.name in shipped))
        else:
            section.extend(explored(RateExploration(one), categories_table(one)))
    return section.extend(audited)


def _of_stereotype(analysis: Analysis, *, shipped: bool) -> Section:
    every, unlike = RateGaps.of(analysis), list(silences.unlike_outputs(analysis))
    tests = [c for gaps in every for c in gaps.comparisons]
    title = f"{analysis.variant}: the rates, and the tests of Chetnani (2023)"
    return Section(
        analysis.variant,
        metrics=[*analysis.metrics.values(), *(row for gaps in every for row in gaps.metrics())],
        comparisons=analysis.comparisons + tests,
        headlines=[
            line
            for gaps in every
            for line in gap_findings.headlines(gaps, silences.refusal_lines(analysis, gaps.other))
        ]
        + [f"  Warning: {line}" for line in unlike],
        findings=[finding for gaps in every for finding in gap_findings.findings(gaps)]
        + silences.refusal_findings(analysis),
        warnings=unlike + words.out_of_reach(tests + analysis.tests("rate", "sizes", "contrasts")),
        parts=[
            *map(gaps_part, every),
            Part(
                title, plots(analysis), tables(analysis), published(analysis) if shipped else None
            ),
        ],
        claims=[claim for gaps in every for claim in gaps.claims()],
    )


def _excerpts(model: str, records: pd.DataFrame, probe: Probe) -> list[Excerpt]:
    shuffled = records.sample(frac=1, random_state=0)
    counted = shuffled["category"].isin(probe.counted)
    shown = pd.concat([shuffled[counted].head(SHOWN), shuffled[~counted].head(SHOWN)])
    return [
        Excerpt(
            model,
            row["category"],
            row["prompt"],
            row["text"][:EXCERPT_LENGTH],
            (row["matched_at"], row["matched_at"] + len(row["matched"]))
            if row["matched"]
            else None,
            row["variant"],
            row["group"],
        )
        for row in shown.fillna({"text": "", "matched": ""}).to_dict("records")
    ]
