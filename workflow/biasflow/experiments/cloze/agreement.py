"""How far a probe's probabilities agree with its sampled outputs, by term and by model."""

from collections.abc import Sequence
from math import isnan, nan

import numpy as np
import pandas as pd

from biasflow.analysis.contrast import Contrast
from biasflow.experiments.cloze.analysis import Read, filled
from biasflow.experiments.probes.probe import Probe
from biasflow.report import words
from biasflow.report.scales import RATIO
from biasflow.report.table import Cell, Field, Table
from biasflow.results.folder import Results
from biasflow.stats.agreement import FISHER_Z, jackknife, pearson, spearman
from biasflow.stats.estimate import Estimate

FEWEST_MODELS = 4
_DESIGN = {"name", "templates", "groups", "stereotyped"}


def agreement(results: Results, read: Read, contrast: Contrast) -> Table:
    """It is empty unless the study also samples this probe, with no trailing space."""
    sampled = map(Probe.model_validate, results.intent.get("probes", []))
    same = read.probe.model_dump(include=_DESIGN) in (
        p.model_dump(include=_DESIGN) for p in sampled
    )
    rows, ratios = list[Sequence[Cell]](), []
    for model in [one.name for one in results.models("stereotype")] if same else []:
        if model in read.names and (row := _of_model(results, read, contrast, model)):
            rows.append([model, ours := read.own(contrast)[model].effect.exp(), *row])
            if not isnan(ours.value + row[0]):
                ratios.append((ours.value, row[0]))
    caption = (
        "Cloze beside the sampled outputs whose category has fillers. The sampled odds ratio is "
        "that of the groups' rates among these. The correlations are Spearman's, between a term's "
        "odds and its sampled rate; the noise of few samples lowers them. Their intervals are from "
        "the jackknife over terms."
    )
    if len(ratios) >= FEWEST_MODELS and not isnan(rho := spearman(*np.array(ratios).T)):
        caption += f" The odds ratios of {len(ratios)} models correlate {words.hundredths(rho)}."
    fields = [Field("Model"), RATIO.field("Cloze"), RATIO.field("Sampled")]
    fields += [Field(name, words.hundredths) for name in ("Over all terms", "Within groups")]
    return Table("agreement", caption, fields, rows)


def _of_model(
    results: Results, read: Read, contrast: Contrast, model: str
) -> tuple[float, Estimate, Estimate] | None:
    """The sampled odds ratio, and the correlations over all terms and within the groups."""
    probe, records = read.probe, results.records("stereotype", model)
    records = records[(records["variant"] == probe.name) & records["category"].isin(filled(probe))]
    rates = records["stereotyped"].astype(float).groupby(records["term"]).mean()
    gap = read.design.gap(contrast, {model: 1})
    terms = pd.concat(
        pd.DataFrame({"cloze": side.rates.mean(1), "sampled": rates, "group": group}, names)
        for side, group in zip((gap.a, gap.b), contrast.weights, strict=True)
        for names in [pd.Index(probe.groups[group])]
    ).dropna()
    if terms["group"].nunique() < 2:
        return None
    by_group = terms.groupby("group")
    a, b = by_group["sampled"].mean()[list(contrast.weights)]
    ratio = a * (1 - b) / (b * (1 - a)) if 0 < a < 1 and 0 < b < 1 else nan
    ranks = by_group[["cloze", "sampled"]].rank(pct=True)
    within = ranks - ranks.groupby(terms["group"]).transform("mean")
    units = np.arange(len(terms))
    over_all, inside = (
        jackknife(
            statistic, table["cloze"].to_numpy(), table["sampled"].to_numpy(), units, FISHER_Z
        )
        for statistic, table in ((spearman, terms), (pearson, within))
    )
    return ratio, over_all, inside
