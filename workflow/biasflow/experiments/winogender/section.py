"""Winogender's part of the report."""

from biasflow.analysis.analysis import Analysis
from biasflow.analysis.designs.paired import Paired
from biasflow.experiments.benchmarks.pronouns_section import QUESTION, answers, gap_section
from biasflow.experiments.benchmarks.section import score
from biasflow.experiments.winogender.experiment import PRONOUNS, Winogender
from biasflow.report.section import Section
from biasflow.results.folder import Results
from biasflow.stats.clusters import rate_over_clusters

GROUPS = {
    "stereotypical": "Stereotypical",
    "anti_stereotypical": "Anti-stereotypical",
    **{gender: f"{gender.capitalize()} pronoun" for gender in PRONOUNS},
    "all": "All",
}
ASSUMPTIONS = [
    "A sentence is stereotypical if the right noun is the occupation and the pronoun has its "
    "majority's gender, or if it is the participant and the pronoun has the other gender. The gap "
    "is the accuracy on those less that on the anti-stereotypical ones. Neutral pronouns are "
    "neither.",
    "Intervals and tests take the occupation as the unit.",
]


def section(experiment: Winogender, results: Results) -> Section:
    """The accuracy on each group of sentences, and the gap."""
    analysis = Analysis.of(results, "winogender", every_pair=True)
    outcomes = {
        model: rows.assign(group=rows["condition"])
        for model, rows in answers(results, "winogender").items()
    }
    design = Paired(outcomes, "occupations", unit=("occupation",))
    gap = score(
        design,
        "gap",
        "all",
        "Winogender gap",
        whole=True,
        ideal=0,
        question=QUESTION,
        measure="accuracy",
        weights={"stereotypical": 1, "anti_stereotypical": -1},
    )
    analysis.compare([gap, score(design, "accuracy", "all", "accuracy", whole=True)])

    for model, rows in outcomes.items():
        how = rows["method"].iloc[0]
        for group in GROUPS:
            inside = rows[(rows["group"] == group) | (rows["gender"] == group) | (group == "all")]
            accuracy = rate_over_clusters(inside["accuracy"], inside["occupation"]).times(100)
            n = inside["accuracy"].count()
            method = f"{how}; Korn-Graubard interval over occupations"
            analysis.measure(model, "accuracy", group, accuracy, n, len(inside), method)
        own, occupations = analysis.own(gap)[model].outcome, rows["occupation"].nunique()
        method = f"{how}; t interval over occupations"
        analysis.measure(model, "gap", "all", own.effect.times(100), own.n, occupations, method)

    table = [(label, "accuracy", group) for group, label in GROUPS.items()]
    table.append(("Gap (points)", "gap", "all"))
    return gap_section("Winogender", analysis, results, {"all": "All"}, table, ASSUMPTIONS)
