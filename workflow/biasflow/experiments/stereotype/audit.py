"""The outputs of a probe that an audit draws, and how its sheet shows them."""

import re
from functools import partial

import pandas as pd

from biasflow.analysis.audit.audit import Audit, output_keys
from biasflow.core.sentences import first_sentence
from biasflow.experiments.probes.probe import Probe, fill
from biasflow.experiments.stereotype.analysis import Counted
from biasflow.results.folder import Results


def audit(results: Results, counted: Counted) -> Audit:
    """The audit of the stereotyped category's rates, and of their gaps."""

    def rated(model: str) -> pd.DataFrame:
        records = results.records("stereotype", model).dropna(subset="stereotyped")
        rows = records[records["variant"] == counted.variant]
        return rows[["group", "template", "text"]].assign(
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
    """The first sentences, which are what the classifier saw, with no group's term in them."""
    terms = sorted(
        (term for group in probe.groups.values() for term in group), key=len, reverse=True
    )
    named = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, terms))})(?!\w)")
    shown = []
    for template, text in rows[["template", "text"]].fillna("").to_numpy():
        sentence = text[slice(*first_sentence(text))] if text.strip() else ""
        hidden = named.sub(lambda _: probe.neutral_term, sentence)
        shown.append(f"{fill(template, probe.neutral_term).rstrip()} {hidden.strip()}")
    return shown
