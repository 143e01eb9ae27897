"""Claims with a given outcome, for the code that judges them and puts them in words."""

from biasflow.analysis.analysis import Analysis
from biasflow.analysis.claim import OWN, Claim
from biasflow.analysis.contrast import Contrast
from biasflow.analysis.designs.crossed import Crossed
from biasflow.analysis.scales import GAP
from biasflow.report.section import Section

GAP_OF_A = Contrast(
    design=Crossed({}),
    measure="event",
    scale=GAP,
    title="gap",
    metric="gap",
    sides=("A", "B"),
    group="A - B",
    main=True,
    question="Is there a gap?",
    change_question="Does the gap change?",
)


def claim(outcome, *models, **fields):
    """One model's gap, or its change between two sizes."""
    usual = {"experiment": "e", "contrast": GAP_OF_A, "kind": OWN if len(models) == 1 else "sizes"}
    return Claim(outcome=outcome, models=models, **usual | fields)


def section_with(claims, title="New"):
    variants = dict.fromkeys(one.variant for one in claims)
    analyses = [Analysis(experiment="e", variant=variant, models=[]) for variant in variants]
    for analysis in analyses:
        analysis.claims = [one for one in claims if one.variant == analysis.variant]
    return Section(title, analyses)
