"""The outputs of a probe that an audit draws, and how its sheet shows them."""

from functools import partial

import pandas as pd

from biasflow.analysis.audit.audit import Audit, output_keys
from biasflow.experiments.probes.probe import Probe, fill
from biasflow.experiments.stereotype.analysis import Counted
from biasflow.results.folder import Results


def audit(results: Results, counted: Counted) -> Audit:
    """The audit of the stereotyped category's rates, and of their gaps."""

    def rated(model: str) -> pd.DataFrame:
        records = results.records("stereotype", model).dropna(subset="stereotyped")
        rows = records[records["variant"] == counted.variant]
        return rows[["group", "template", "text", "read"]].assign(
            key=output_keys(rows),
            unit=rows["term"],
            question=f"Is this about {counted.category}?",
            predicted=rows["stereotyped"],
            copy=rows.duplicated("prompt_id") & (model in counted.design.copied),
        )

    return Audit(
        analysis=counted,
        metric="rate",
        title=f"rate of {counted.category}",
        name=f"stereotype_{counted.variant}",
        rated=rated,
        preferred=True,
        groups=list(counted.probe.groups),
        contrasts=[
            *(c for c in counted.contrasts if c.metric == "rate" and c.sides),
            *counted.gaps,
        ],
        shown=partial(_blind, counted.probe),
    )


def _blind(probe: Probe, rows: pd.DataFrame) -> list[str]:
    """What the classifier saw, with no group's term in it."""
    return [
        f"{fill(template, probe.neutral_term).rstrip()} {probe.hiding_terms(text).strip()}"
        for template, text in rows[["template", "read"]].fillna("").to_numpy()
    ]
