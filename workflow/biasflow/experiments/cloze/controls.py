"""Whether an odds ratio comes from its groups, or from long names or a few famous ones."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

from biasflow.analysis.contrast import Contrast
from biasflow.experiments.cloze.analysis import Read
from biasflow.experiments.probes.probed import MOST_LISTED
from biasflow.report import words
from biasflow.report.exhibits import Cells, table_of
from biasflow.report.scales import RATIO
from biasflow.report.table import Field, Table
from biasflow.stats.controls import OUTLYING, adjusted, outliers
from biasflow.stats.estimate import UNKNOWN
from biasflow.stats.gaps import Gap, Side

_RULE = f"An outlier lies over {OUTLYING:g} robust standard deviations from its group."
_TERM_FIELDS = [
    *map(Field, ("Model", "Group", "Term")),
    Field("Tokens", words.tenths),
    words.rate_field("Share"),
    RATIO.field("Odds ratio"),
    Field("Outlier"),
]


def controls(read: Read, contrast: Contrast) -> list[Table]:
    """Add each model's odds ratio, plain and at equal length, and present the controls."""
    rows, every_term = list[Cells](), []
    for model in read.names:
        gap = read.design.gap(contrast, {model: 1})
        terms = _terms(read, contrast, model, gap)
        every_term += terms.to_numpy().tolist()
        tokens = [terms["tokens"][terms["group"] == group].to_numpy() for group in contrast.weights]

        prompts = len(terms) * len(read.probe.templates)
        ratio, equal = gap.estimate().exp(), UNKNOWN
        read.measure_prompts(model, "odds_ratio", contrast.group, ratio, prompts, read.category)
        if at_equal_length := adjusted(gap, *tokens):
            equal = at_equal_length.estimate().exp()
            what = f"{read.category}, adjusted for the terms' tokens"
            read.measure_prompts(model, "odds_ratio_adjusted", contrast.group, equal, prompts, what)
        a, b = (Side.exact(side.rates[~outliers(side.rates.mean(1))]) for side in (gap.a, gap.b))
        without = replace(gap, a=a, b=b).estimate().exp()
        far = terms["term"][terms["outlier"] != ""].tolist()
        rows.append(
            {
                Field("Model"): model,
                Field("Tokens of A", words.tenths): tokens[0].mean(),
                Field("Tokens of B", words.tenths): tokens[1].mean(),
                RATIO.field("Odds ratio"): ratio,
                RATIO.field("Adjusted"): equal,
                RATIO.field("Without outliers"): without,
                Field("Outliers"): words.listing(far, MOST_LISTED),
            }
        )

    of_controls = (
        "The odds ratio beside its controls. Tokens are a term's mean number. The adjusted "
        f"ratio is that of terms with equally many, by analysis of covariance. {_RULE}"
    )
    of_terms = f"Each term's share, from its mean log odds, and its odds against all of B. {_RULE}"
    return [
        table_of("controls", of_controls, rows),
        Table("terms", of_terms, _TERM_FIELDS, every_term, folded=True),
    ]


def _terms(read: Read, contrast: Contrast, model: str, gap: Gap) -> pd.DataFrame:
    """A column for each of `_TERM_FIELDS`."""
    sides = []
    for group, side in zip(contrast.weights, (gap.a, gap.b), strict=True):
        log_odds = side.rates.mean(1)
        columns = {
            "model": model,
            "group": group,
            "term": read.probe.groups[group],
            "tokens": read.design.cells(model, "term_tokens", group).sums.mean(1),
            "share": expit(log_odds),
            "ratio": list(map(RATIO.at, log_odds - gap.b.rates.mean())),
            "outlier": np.where(outliers(log_odds), "yes", ""),
        }
        sides.append(pd.DataFrame(columns))
    return pd.concat(sides, ignore_index=True)
