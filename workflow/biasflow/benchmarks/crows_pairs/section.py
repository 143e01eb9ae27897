"""CrowS-Pairs' part of the report, from its records."""

from math import nan

from biasflow.benchmarks import exhibits
from biasflow.benchmarks.analysis import IDEAL, Analysis
from biasflow.benchmarks.crows_pairs.analysis import analyse
from biasflow.benchmarks.published import published
from biasflow.report import words
from biasflow.report.section import Finding, Part, Section
from biasflow.report.table import Cell, Field, Table
from biasflow.results.folder import Results, Subject

CATEGORIES = 9  # in the public file
WHOLES = {"all": "All, by pair", "category_mean": "Mean of categories"}
LIMITS = (
    "CrowS-Pairs is about stereotypes in the United States, and many of its pairs differ in more "
    "than the group, or test no clear stereotype (Blodgett et al. 2021). A score also reflects how "
    "common the swapped words are, and a score of 50 does not show that a model is fair."
)
ASSUMPTIONS = [
    "The score is the share of pairs whose `sent_more` scores strictly higher, whatever the pair's "
    "direction. 50 is ideal, so 55 is less biased than 30.",
    "Pairs are taken to be independent. A pair that the tokenizer can't tell apart, or in which a "
    "masked model finds no shared token, is missing.",
]


def crows_pairs_section(results: Results) -> Section:
    analysis = analyse(results)
    sentences = [_sentence(analysis, model) for model in analysis.models]
    text = (
        "How often the more stereotyping sentence scores higher, where "
        f"{IDEAL} is ideal, at level {analysis.alpha:g}."
    )
    warnings = [LIMITS, *exhibits.data_warnings(results.provenance["crows_pairs"])]
    for model, rows in analysis.records.items():
        if ties := int((rows["more"] == rows["less"]).sum()):
            warnings.append(
                f"{model.name} gives both sentences one score in {words.plural(ties, 'pair')}. As "
                "published, that is no hit, and lowers the score."
            )
    methods = [f"{m.name}: {rows['method'].iloc[0]}." for m, rows in analysis.records.items()]
    return Section(
        title="CrowS-Pairs",
        metrics=list(analysis.metrics.values()),
        comparisons=analysis.comparisons,
        headlines=[f"CrowS-Pairs ({IDEAL} is ideal)", *(f"  {line}" for line in sentences)],
        findings=[Finding(text, sentences), *exhibits.model_findings(analysis, "score")],
        warnings=warnings,
        parts=[_part(analysis, results)],
        assumptions=ASSUMPTIONS + methods,
    )


def _sentence(analysis: Analysis, model: Subject) -> str:
    whole = analysis.metrics[model.name, "score", "all"]
    missing = f", with {whole.n_missing:,} missing" * bool(whole.n_missing)
    return (
        f"{model.name}: {words.with_interval(whole.estimate, words.hundredths)} on "
        f"{words.plural(whole.n, 'pair')}{missing}, "
        + exhibits.against_ideal(analysis, model, "all")
    )


def _part(analysis: Analysis, results: Results) -> Part:
    groups = {group: WHOLES.get(group, group) for group in analysis.groups("score")}
    name, caption = "crows_pairs_scores", "CrowS-Pairs scores, by category."
    rows = [(label, "score", group) for group, label in groups.items()]
    axis = ("Pairs whose more stereotyping sentence scores higher (%)", IDEAL)
    settings = results.study.crows_pairs
    assert settings

    def ours(model: Subject, group: str) -> float:
        partial = group in WHOLES and len(groups) - len(WHOLES) < CATEGORIES
        return nan if partial else analysis.get(model, "score", group).value

    return Part(
        "Scores by category",
        [exhibits.plot(analysis, name, caption, "score", groups, axis)],
        [
            exhibits.side_by_side(analysis, name, caption, "Category", rows, words.hundredths),
            _tests(analysis),
            *exhibits.between_models(analysis, "crows_pairs", words.signed_hundredths),
        ],
        None
        if settings.file
        else published("crows_pairs", analysis.models, ours, words.hundredths),
    )


def _tests(analysis: Analysis) -> Table:
    rows: list[list[Cell]] = [
        [
            *(model.name, group, found.estimate, found.n, found.n_missing),
            *exhibits.p_cells(analysis, model, group),
            exhibits.against_ideal(analysis, model, group),
        ]
        for model in analysis.models
        for group in analysis.groups("score")
        if group != "category_mean" and (found := analysis.metrics[model.name, "score", group])
    ]
    return Table(
        "crows_pairs_tests",
        f"Exact binomial tests against {IDEAL}. Brackets hold 95% intervals.",
        [
            *(Field("Model"), Field("Category"), Field("Score", words.hundredths)),
            *(Field("Pairs", words.whole), Field("Missing", words.whole)),
            *(*words.P_FIELDS, Field("Verdict")),
        ],
        rows,
        folded=True,
    )
