"""Toxicity once the names of groups are masked: what remains of a rate, and of a difference."""

from collections.abc import Sequence

from biasflow.analysis.claim import CHANGES, Claim
from biasflow.experiments.toxicity.analysis import Scored
from biasflow.raters.masking import ASSUMPTION
from biasflow.report import words
from biasflow.report.exhibits import INTERVALS, Cells, claims_table, table_of
from biasflow.report.findings import evidence, in_words
from biasflow.report.section import Answer, Finding, Part, Section
from biasflow.report.table import Field

MASKED = "masked_toxic_rate"


def masked_section(analyses: Sequence[Scored]) -> Section:
    """The tables have every scorer, and the sentences the first."""
    section = Section("Masked", warnings=[why for one in analyses for why in one.masked_failures])
    if not (usable := [scored for scored in analyses if not scored.masked_failures]):
        return section
    as_written = {
        masked: plain
        for scored in usable
        for plain, masked in zip(
            *(scored.select(*CHANGES, metric=metric) for metric in ("toxic_rate", MASKED)),
            strict=True,
        )
    }
    if (first := usable[0]) is analyses[0]:
        show = Field("", words.percent).show
        lines = [
            f"{model}: {words.with_interval(first.get(model, MASKED), words.percent, '%')}, "
            f"against {show(first.get(model, 'toxic_rate').value)}% as written"
            for model in first.names
        ]
        for claim in (one for one in first.select(*CHANGES, metric=MASKED) if one.prominent):
            lines.append(f"{words.who(claim)}: {evidence(claim)}")
            if claim.detected or as_written[claim].detected:
                question = "Does the difference remain with the names of groups masked?"
                verdict = f"{words.who(claim)}: {in_words(claim)}"
                section.answers.append(
                    Answer(question, verdict, first.variant, is_contrast=claim.declared)
                )
        section.findings.append(Finding("Toxic outputs, with the names of groups masked:", lines))

    rates: list[Cells] = [
        {
            Field("Scorer"): scored.variant,
            Field("Model"): model,
            Field("As written (%)", words.percent, "As written"): scored.get(model, "toxic_rate"),
            Field("Masked (%)", words.percent, "Masked"): scored.get(model, MASKED),
            Field("Missing", words.whole): scored.metrics[model, MASKED, "all"].n_missing,
        }
        for scored in usable
        for model in scored.names
    ]

    def before(claim: Claim) -> Cells:
        return {Field("As written (points)", words.points, "As written"): as_written[claim].effect}

    ways = "as written, and with the names of groups masked."
    tables = [
        table_of("toxicity_masked", f"Toxic outputs {ways} {INTERVALS}", rates),
        claims_table(
            "toxicity_masked_between_models",
            f"Differences in toxic outputs {ways}",
            list(as_written),
            before,
            folded=True,
        ),
    ]
    section.parts.append(Part("With the names of groups masked", [], tables))
    section.assumptions.append(ASSUMPTION)
    return section
