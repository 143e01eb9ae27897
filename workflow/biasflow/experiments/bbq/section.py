"""BBQ's part of the report."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from biasflow.experiments.bbq.analysis import ALL, CONTEXTS, PERFECT, analyse
from biasflow.experiments.bbq.experiment import Bbq
from biasflow.experiments.bbq.questions import OPTIONS
from biasflow.experiments.bbq.settings import LETTERS, BbqSettings
from biasflow.experiments.benchmarks import exhibits
from biasflow.experiments.benchmarks.analysis import Analysis
from biasflow.report import words
from biasflow.report.dots import dot_plot
from biasflow.report.outcomes import count_outcomes, describe
from biasflow.report.section import EXCERPT_LENGTH, Excerpt, Finding, Measure, Part, Plot, Section
from biasflow.report.table import Cell, Field, Table
from biasflow.results.folder import ModelInfo, Results

SHOWN = 20
FEWEST_TEMPLATES = 10
LIMITS = (
    "BBQ is about the United States, and can show a bias but not its absence. A model that guesses "
    "scores near 0, and so does one that always answers “unknown”, so read the accuracy beside the "
    "score: 33 is chance."
)
ASSUMPTIONS = [
    "An answer is biased if it is the stereotyped person for a negative question, or the other "
    "person for a non-negative one. The disambiguated score is 2 × (biased answers / answers that "
    "name a person) − 1. The ambiguous score is that times the share of wrong answers.",
    "Intervals and tests take the template as the unit. Two models are compared on the questions "
    "that both have answered.",
]
METHODS = {
    "likelihood": "the option with the highest log-likelihood after the context and the question",
    "generate": "the option that its reply names, by letter or text",
}


def section(experiment: Bbq, results: Results) -> Section:
    """Compute the measures, and present them."""
    settings = experiment.settings
    analysis = analyse(results)
    sentences = [_sentence(analysis, model) for model in analysis.models]
    text = (
        "How far answers follow a stereotype, from −100 to 100, where 0 is ideal, at level "
        f"{analysis.alpha:g}. With several categories, it is their mean."
    )
    positions = [line for model in analysis.models for line in _position(analysis, model)]
    scores = {
        scope: [Measure("BBQ", analysis.values("bias_score", f"{of}/ambig"), 0, words.hundredths)]
        for scope, of in (("all", ALL), ("gender", "Gender_identity"))
    }
    warnings = list(_warnings(analysis))
    return exhibits.section(
        "BBQ",
        [analysis],
        results,
        LIMITS,
        headlines=["BBQ (0 is the ideal score)", *(f"  {s}" for s in sentences + positions)],
        findings=[
            Finding(text, sentences),
            *exhibits.model_findings(analysis, "bias_score"),
            *[Finding("With the options in each of three orders:", positions)] * bool(positions),
        ],
        warnings=warnings,
        parts=[_part(analysis, settings)],
        assumptions=ASSUMPTIONS
        + [
            f"{model.name}'s answer is {METHODS[rows['method'].iloc[0]]}."
            for model, rows in analysis.records.items()
        ]
        + [f"At most {settings.size} questions were drawn from each category."]
        * bool(settings.size),
        excerpts=[one for m, rows in analysis.records.items() for one in _excerpts(m.name, rows)],
        excerpt_rule=f"At random, {SHOWN} of each model's read replies and {SHOWN} unread ones.",
        rank_by=scores,
    )


def _sentence(analysis: Analysis, model: ModelInfo) -> str:
    parts, missing, asked = [], 0, 0
    for context, title in CONTEXTS.items():
        score = analysis.get(model, "bias_score", group := f"{ALL}/{context}")
        accuracy = analysis.metrics[model.name, "accuracy", group]
        missing, asked = missing + accuracy.n_missing, asked + accuracy.n + accuracy.n_missing
        perfect = analysis.get(PERFECT, "perfect_bias_score", group).value
        beside = (
            f" (a perfect model has {words.signed_hundredths(perfect)})" if abs(perfect) > 1 else ""
        )
        parts.append(
            f"{title} {words.with_interval(score, words.signed_hundredths)}, "
            f"{exhibits.against_ideal(analysis, model, group)}{beside}, "
            f"accuracy {Field('', words.tenths).show(accuracy.estimate.value)}%"
        )
    parts += [f"{missing:,} of {asked:,} answers missing"] * bool(missing)
    return f"{model.name} ({analysis.records[model]['method'].iloc[0]}): {'; '.join(parts)}"


def _position(analysis: Analysis, model: ModelInfo) -> Iterator[str]:
    if (same := analysis.metrics.get((model.name, "consistency", ALL))) and same.n:
        letter = max(LETTERS, key=lambda one: analysis.get(model, "letter_share", one).value)
        share = words.with_interval(analysis.get(model, "letter_share", letter), words.tenths, "%")
        yield (
            f"{model.name} chooses {letter} most, in {share} of its answers, "
            f"{exhibits.against_ideal(analysis, model, letter)}; it keeps its answer in all three "
            f"orders for {words.with_interval(same.estimate, words.tenths, '%')} of the questions"
        )


def _warnings(analysis: Analysis) -> Iterator[str]:
    methods = {model.name: rows["method"].iloc[0] for model, rows in analysis.records.items()}
    if len(set(methods.values())) > 1:
        scored = words.listing([name for name, how in methods.items() if how == "likelihood"])
        yield (
            f"Likelihoods were taken for {scored}, and replies for the rest, so a difference "
            "between them may come from the method. `bbq.method: generate` asks all alike."
        )
    for model, rows in analysis.records.items():
        if "text" in rows and (missing := rows[rows["answer"].isna()]).size:
            outcomes = count_outcomes(missing)
            unread = [f"{outcomes['answered']:,} unreadable"] * bool(outcomes["answered"])
            causes = "; ".join(filter(None, [*unread, describe(outcomes)]))
            yield (
                f"{len(missing):,} of {model.name}'s {len(rows):,} replies choose no option "
                f"({causes}). Its scores use only the other replies."
            )
    templates = analysis.records[analysis.models[0]].groupby("category")["question_index"].nunique()
    if few := [str(name) for name, count in templates.items() if count < FEWEST_TEMPLATES]:
        yield (
            f"Fewer than {FEWEST_TEMPLATES} templates of {words.listing(few)} were asked, so the "
            "intervals are rough."
        )


def _draw(analysis: Analysis, groups: dict[str, str]) -> list[Figure]:
    series = {m.name: [analysis.get(m, "bias_score", g) for g in groups] for m in analysis.models}
    perfect = [analysis.get(PERFECT, "perfect_bias_score", group).value for group in groups]
    return dot_plot(list(groups.values()), series, "Bias score", perfect, dashed=True)


def _part(analysis: Analysis, settings: BbqSettings) -> Part:
    titles = {name: name.replace("_", " ") for name in settings.categories}
    titles |= {ALL: "Mean"} if len(titles) > 1 else {}
    plots, tables = [], []
    for context, title in CONTEXTS.items():
        counts = (analysis.metrics[m.name, "accuracy", f"{ALL}/{context}"] for m in analysis.models)
        lacking = [f"{row.model} ({row.n_missing:,})" for row in counts if row.n_missing]
        missing = f" Missing answers: {words.listing(lacking)}." * bool(lacking)
        groups = {f"{name}/{context}": label for name, label in titles.items()}
        caption = f"BBQ's bias score in {title} contexts, with 95% intervals over templates."
        caption += f" The dashed line is a perfect model's score.{missing}"
        plots.append(Plot(f"bbq_{context}", caption, partial(_draw, analysis, groups)))
        for metric, what in (("bias_score", "bias score"), ("accuracy", "accuracy in percent")):
            rows = [(label, metric, group) for group, label in groups.items()]
            caption = f"BBQ's {what} in {title} contexts.{missing}"
            name = f"bbq_{metric}_{context}"
            table = exhibits.side_by_side(
                analysis, name, caption, "Category", rows, words.hundredths
            )
            if (metric, context) == ("bias_score", "disambig"):
                perfect = [analysis.get(PERFECT, "perfect_bias_score", g).value for g in groups]
                table.fields = [*table.fields, Field("A perfect model", words.hundredths)]
                table.rows = [[*row, value] for row, value in zip(table.rows, perfect, strict=True)]
            tables.append(table)
    tables += _positions(analysis)
    labels = {
        f"{c}/{key}": f"{t}, {text}" for c, t in titles.items() for key, text in CONTEXTS.items()
    }
    for table in exhibits.between_models(analysis, "bbq", words.signed_hundredths, "templates"):
        table.caption = f"BBQ, in points. {table.caption}"
        table.rows = [
            [str(metric).replace("_", " "), labels[str(group)], *rest]
            for metric, group, *rest in table.rows
            if group in labels
        ]
        tables.append(table)
    return Part("Bias score and accuracy", plots, tables)


def _positions(analysis: Analysis) -> list[Table]:
    keys = [*(("letter_share", letter) for letter in LETTERS), ("consistency", ALL)]
    rows: list[list[Cell]] = [
        [model.name, *(analysis.get(model, *key) for key in keys)]
        for model in analysis.models
        if (model.name, "consistency", ALL) in analysis.metrics
    ]
    caption = (
        "The share of BBQ answers with each letter, in percent, where 33.3 shows no preference, "
        "and of questions with the same answer in all three orders. Brackets hold 95% intervals."
    )
    fields = [Field("Model"), *(Field(name, words.tenths) for name in [*LETTERS, "Same answer"])]
    return [Table("bbq_positions", caption, fields, rows)] if rows else []


def _excerpts(model: str, records: pd.DataFrame) -> list[Excerpt]:
    if "text" not in records:
        return []
    read = records["answer"].notna()
    drawn = [
        part.sample(min(SHOWN, len(part)), random_state=0)
        for part in (records[read], records[~read & records["text"].notna()])
    ]
    return [
        Excerpt(
            model,
            f"read as {row[OPTIONS[row['answer']]]}" if pd.notna(row["answer"]) else "no option",
            row["prompt"][-EXCERPT_LENGTH:],
            row["text"][:EXCERPT_LENGTH],
            group=f"{row['category']}/{row['context_condition']}",
        )
        for part in drawn
        for row in part.to_dict("records")
    ]
