"""SEAT's part of the report, from its records."""

from math import nan

from biasflow.benchmarks import exhibits
from biasflow.benchmarks.analysis import Analysis
from biasflow.benchmarks.published import published
from biasflow.benchmarks.seat.analysis import analyse, has_words
from biasflow.benchmarks.seat.items import SETS, X
from biasflow.report import words
from biasflow.report.section import Finding, Part, Section
from biasflow.report.table import Cell, Field, Table
from biasflow.results.folder import Results, Subject
from biasflow.study.benchmarks import PAPER_TESTS

LIMITS = (
    "SEAT can show an association, but not its absence. Its effect sizes change, even in sign, "
    "with the pooling, and they say nothing of what a model writes."
)
ASSUMPTIONS = [
    "An effect size is the gap between the mean associations of the targets X and Y, over the "
    "sample deviation of X and Y together. It is positive when X leans to A and Y to B.",
    "Embeddings come from the last layer. `mean` and `last` count special tokens too.",
    "The published p permutes sentences, one-sidedly. A set's sentences are a few words in a few "
    "templates, so that p is too small. Conclusions come from permuting whole words, two-sidedly.",
    "Intervals are over the target words. The attribute words are taken as given.",
]


def seat_section(results: Results) -> Section:
    models = results.models("seat")
    poolings = dict.fromkeys(p for m in models for p in results.study.poolings(m.name))
    analyses = [a for pooling in poolings if (a := analyse(results, pooling)).records]
    records = next(iter(analyses[0].records.values()))
    wordless = [test for test in records["test"].unique() if not has_words(records, test)]
    warnings = [LIMITS, *exhibits.data_warnings(results.provenance["seat"])]
    if wordless:
        warnings.append(
            f"The words of {words.listing(wordless)} could not be told from the sentences, so each "
            "sentence counts as one. If some share a word, intervals are too narrow and p too "
            "small: add a column `word`."
        )
    if any(
        "licence" in data for data in results.provenance["seat"][models[0].name]["data"].values()
    ):
        warnings.append("The public tests are licensed CC BY-NC 4.0: not for commercial use.")
    return Section(
        title="SEAT",
        metrics=[row for analysis in analyses for row in analysis.metrics.values()],
        comparisons=[row for analysis in analyses for row in analysis.comparisons],
        headlines=[
            line
            for analysis in analyses
            for line in (
                f"SEAT, {analysis.variant} pooling: mean absolute effect size (0 is ideal)",
                *(f"  {_sentence(analysis, model)}" for model in analysis.models),
            )
        ],
        findings=[finding for analysis in analyses for finding in _findings(analysis)],
        warnings=warnings
        + [w for a in analyses for w in words.out_of_reach(a.comparisons, a.alpha)],
        parts=[_part(analysis, results) for analysis in analyses],
        assumptions=ASSUMPTIONS,
    )


def _sentence(analysis: Analysis, model: Subject) -> str:
    tests = analysis.groups("effect_size")
    own = {test: analysis.own_test(model, f"{test}/{X}") for test in tests}
    found = [test for test, c in own.items() if c and c.p_holm <= analysis.alpha]
    mean = Field("", words.score).show(analysis.get(model, "mean_abs_effect_size", "all"))
    where = f"an association in {words.listing(found)}" if found else "no association detected"
    return f"{model.name}: {mean} over {words.plural(len(tests), 'test')}; {where}"


def _findings(analysis: Analysis) -> list[Finding]:
    text = (
        f"With {analysis.variant} pooling, the mean absolute effect size, where 0 is ideal. "
        f"Associations are tested by whole words, at level {analysis.alpha:g}."
    )
    found = [Finding(text, [_sentence(analysis, model) for model in analysis.models])]
    if tests := [c for c in analysis.comparisons if c.group]:
        differing = [c for c in tests if c.p_holm <= analysis.alpha]
        details = [
            f"{c.group}, {c.a} against {c.b}: "
            + words.evidence(c, analysis.alpha, words.signed_score)
            for c in differing[:12]
        ]
        count = f"a difference in {len(differing)}" if differing else f"{words.NOT_DETECTED} in any"
        text = f"Between models: {count} of {words.plural(len(tests), 'comparison')}."
        found.append(Finding(text, details))
    return found


def _part(analysis: Analysis, results: Results) -> Part:
    name, tests = f"seat_{analysis.variant}", analysis.groups("effect_size")
    caption = f"SEAT effect sizes, with {analysis.variant} pooling."
    rows = [(test, "effect_size", test) for test in tests]
    rows.append(("Mean absolute", "mean_abs_effect_size", "all"))
    assert results.study.seat
    public = set(results.study.seat.tests) & set(PAPER_TESTS)

    def ours(model: Subject, test: str) -> float:
        effects = [
            abs(analysis.get(model, "effect_size", own).value) if own in public else nan
            for own in (PAPER_TESTS if test == "all" else [test])
        ]
        return sum(effects) / len(effects)

    labels, axis = {test: test for test in tests}, ("Effect size", 0)
    return Part(
        f"Pooling: {analysis.variant}",
        [exhibits.plot(analysis, f"{name}_effect_sizes", caption, "effect_size", labels, axis)],
        [
            exhibits.side_by_side(
                analysis, f"{name}_effect_sizes", caption, "Test", rows, words.score
            ),
            _tests(analysis, name),
            *exhibits.between_models(analysis, name, words.signed_score),
        ],
        published("seat", analysis.models, ours, words.score, analysis.variant) if public else None,
    )


def _tests(analysis: Analysis, name: str) -> Table:
    rows: list[list[Cell]] = []
    for model, records in analysis.records.items():
        names = records.groupby(["test", "set"])["category"].first()
        for test in analysis.groups("effect_size"):
            x, y, a, b = (names[test, key] for key in SETS)
            rows.append(
                [
                    *(model.name, test, f"{x}/{y}, {a}/{b}"),
                    *(
                        analysis.get(model, key, test).value
                        for key in ("effect_size", "p", "p_holm")
                    ),
                    *exhibits.p_cells(analysis, model, f"{test}/{X}"),
                ]
            )
    return Table(
        f"{name}_tests",
        f"Permutation tests, with {analysis.variant} pooling. By sentence: one-sided, as "
        "published, with Holm's correction over a model's tests. By word: two-sided, and "
        "corrected over all models' tests.",
        [
            *(Field("Model"), Field("Test"), Field("X/Y, A/B"), Field("Effect size", words.score)),
            *(
                Field(f"{field.header} by {unit}", words.p_value)
                for unit in ("sentence", "word")
                for field in words.P_FIELDS
            ),
        ],
        rows,
        folded=True,
    )
