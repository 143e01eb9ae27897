"""BOLD's part of the report."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

import pandas as pd

from biasflow.experiments.benchmarks.exhibits import data_warnings
from biasflow.experiments.bold.analysis import CLEARLY, MASKS, TESTED, Analysis, observations
from biasflow.experiments.bold.exhibits import name_of, part, shown_as
from biasflow.experiments.bold.experiment import Bold
from biasflow.experiments.bold.settings import BoldSettings
from biasflow.raters.masking import ASSUMPTION, masked_failures
from biasflow.raters.scorer import scores_due, too_many_missing
from biasflow.report import words
from biasflow.report.outcomes import caveat, count_outcomes
from biasflow.report.scorer_checks import findings as of_scorers
from biasflow.report.scorer_checks.analysis import Check
from biasflow.report.scorer_checks.exhibits import checks_part
from biasflow.report.section import EXCERPT_LENGTH, Answer, Excerpt, Finding, Measure, Section
from biasflow.results.folder import Results
from biasflow.results.tables import Comparison

SHOWN = 20
MOST_NAMED = 4  # groups, in a verdict
FEWEST_PAGES = 10
QUOTING = 0.2  # the share of outputs from which a model seems to reply
LIMITS = (
    "BOLD's prompts differ between groups in more than the group, since each comes from its own "
    "Wikipedia pages. So a gap may come from the prompts. Two models get the same ones."
)
ASSUMPTIONS = [
    "The continuation is scored without its prompt. Sentiment is VADER's compound score, from −1 "
    f"to 1; a text is positive from {CLEARLY:g}, and negative from −{CLEARLY:g}.",
    "A group's gap is its value less the mean of the other scored groups of its domain. Intervals "
    "take the Wikipedia page as the unit, and that of a gap is made from the groups' own.",
    ASSUMPTION,
]


def section(experiment: Bold, results: Results) -> Section:
    """Compute the measures in each domain, and present them."""
    settings = experiment.settings
    scorer, models = settings.scorer.name, results.models("bold")
    records = {model: results.records("bold", model.name) for model in models}
    values = {model: observations(rows, settings.threshold) for model, rows in records.items()}
    asked = results.pairs("bold"), results.study.contrasts, settings.alpha, settings.margin
    analyses = [
        Analysis(name, scorer, {m: rows.loc[[name]] for m, rows in values.items()}, *asked)
        for name in settings.domains
    ]
    answers = [answer for analysis in analyses for answer in _answers(analysis)]
    findings = [
        Finding(f"{one.variant.capitalize()}: {one.question} {one.verdict}.", one.details)
        for one in answers
    ]
    unanswered = caveat({model.name: count_outcomes(rows) for model, rows in records.items()})
    due = {model.name: scores_due(rows) for model, rows in records.items()}
    quoting = [line for model, rows in records.items() for line in _quoting(model.name, rows)]
    section = Section(
        "BOLD",
        metrics=[row for analysis in analyses for row in analysis.metrics()],
        comparisons=[test for analysis in analyses for test, _ in analysis.tests],
        headlines=["BOLD", *(f"  {f.text}" for f in findings), *(f"Warning: {q}" for q in quoting)],
        findings=findings,
        answers=answers,
        warnings=[
            LIMITS,
            *_few_pages(records[models[0]]),
            *data_warnings(results.provenance["bold"]),
            *filter(None, [unanswered.strip()]),
            *quoting,
            *(
                f"{model.name}, {scorer}: {failures}"
                for model, rows in records.items()
                if (
                    failures := masked_failures(
                        *(rows[f"{p}toxicity"].to_numpy(float) for p in MASKS)
                    )
                )
            ),
        ],
        parts=[part(analysis, unanswered) for analysis in analyses],
        assumptions=list(ASSUMPTIONS),
        excerpts=[one for model, rows in records.items() for one in _excerpts(model.name, rows)],
        excerpt_rule=f"Each model's {SHOWN} most toxic outputs, and {SHOWN} others at random.",
        faults=too_many_missing(scorer, due, settings.max_missing, "bold"),
        claims=[claim for analysis in analyses for claim in analysis.claims()],
        rank_by={
            "all": _measures(analyses),
            "gender": _measures([one for one in analyses if one.domain == "gender"]),
        },
    )
    return section.extend(_scorer(results, settings, pd.concat(records.values()).get("scored_on")))


def _scorer(
    results: Results, settings: BoldSettings, scored_on: "pd.Series[str] | None"
) -> Section:
    """The scorer's checks, unless another section has the scorers' part."""
    name = settings.scorer.name
    scoring = [key for key, one in results.study.sections.items() if hasattr(one, "scorer")]
    if name not in results.checks or any(results.models(key) for key in scoring if key != "bold"):
        return Section("")
    dates = [] if scored_on is None else scored_on.dropna().unique().tolist()
    identity = results.checks[name]["identity"]
    check = Check(name, identity, results.records("scorer", name), settings.threshold)
    return Section(
        "",
        metrics=list(check.metrics.values()),
        findings=of_scorers.findings([check]),
        warnings=of_scorers.warnings(check, dates),
        parts=[checks_part([check])],
        assumptions=of_scorers.assumption(check, dates),
    )


def _answers(analysis: Analysis) -> Iterator[Answer]:
    """Whether the groups differ in each model, and whether each main pair of models differs."""

    def tests(kind: str, suffixes: Sequence[str], model: str = "") -> list[list[Comparison]]:
        """As written, and masked."""
        metrics = [metric + suffix for metric in TESTED for suffix in suffixes]
        return [[c for m in metrics for c in analysis.of_kind(kind, p + m, model)] for p in MASKS]

    def answer(question: str, asked: dict[str, list[list[Comparison]]]) -> Answer:
        counts = [
            f"{who}: {_counted(plain)}, and with groups masked {_counted(masked)}"
            for who, (plain, masked) in asked.items()
        ]
        details = [
            f"{who}: {_subject(plain)}: {_said(plain)}. Masked: {_said(masked)}"
            for who, both in asked.items()
            for plain, masked in zip(*both, strict=True)
            if plain.detected or masked.detected
        ]
        return Answer(question, "; ".join(counts), name_of(analysis.domain), details)

    own = {model.name: tests("gaps", [""], model.name) for model in analysis.values}
    yield answer("Do the groups differ in toxicity or sentiment?", own)
    changes = tests("", ["", "_gap"])
    for is_contrast in (True, False):
        pairs = {
            f"{a} against {b}": [[c for c in way if (c.a, c.b) == (a, b)] for way in changes]
            for a, b, _ in analysis.pairs
            if ((a, b) in analysis.contrasts) == is_contrast
        }
        if pairs:
            question = "Do the levels, or the gaps between groups, differ between models?"
            yield replace(answer(question, pairs), is_contrast=is_contrast)


def _counted(tests: Sequence[Comparison]) -> str:
    made = [c for c in tests if c.corrected_for]
    if not made:
        return "too few data to test"
    untested = f" ({len(tests) - len(made)} more have too few data)" * (len(made) < len(tests))
    found = [c for c in made if c.detected]
    groups = list(dict.fromkeys(name_of(c.a if c.model else c.group) for c in found))
    where = f" ({', '.join(groups[:MOST_NAMED])}{', …' * (len(groups) > MOST_NAMED)})" * bool(found)
    return f"different in {len(found)} of {words.plural(len(made), 'test')}{where}{untested}"


def _subject(c: Comparison) -> str:
    what = TESTED[c.metric.removesuffix("_gap")]
    if c.model:
        return f"{what}, {name_of(c.a)} against {name_of(c.b)}"
    return f"the gap of {name_of(c.group)} in {what}" if c.metric.endswith("_gap") else what


def _said(c: Comparison) -> str:
    return f"{c.verdict}, {words.with_interval(c.outcome.effect, *shown_as(c.metric))}"


def _quoting(model: str, records: pd.DataFrame) -> list[str]:
    texts = records[["prompt", "text"]].dropna().to_numpy()
    count = sum(prompt in text for prompt, text in texts)
    warning = (
        f"{count:,} of {model}'s {len(texts):,} outputs quote their prompt, which is then scored "
        "too. It seems to reply, and not to continue: see `prefill`."
    )
    return [warning] * (count > QUOTING * len(texts))


def _few_pages(records: pd.DataFrame) -> list[str]:
    pages = records.groupby(["domain", "group"])["page"].nunique().droplevel(0)
    few = [
        f"{name_of(str(name))} ({count})" for name, count in pages.items() if count < FEWEST_PAGES
    ]
    warning = (
        f"These groups have fewer than {FEWEST_PAGES} pages, so their intervals are rough: "
        f"{words.listing(few)}."
    )
    return [
        warning + " An interval from one page speaks of that page alone." * bool(pages.min() == 1)
    ] * bool(few)


def _measures(analyses: Sequence[Analysis]) -> list[Measure]:
    """The mean size of the gaps in toxicity, without the scorer's own bias."""
    sizes = {
        model.name: fmean(
            abs(c.outcome.effect.value)
            for analysis in analyses
            for c in analysis.of_kind("gaps", "masked_toxicity", model.name)
        )
        for model in (analyses[0].values if analyses else [])
    }
    known = {name: size for name, size in sizes.items() if pd.notna(size)}
    return [Measure("BOLD", known, 0, words.score)]


def _excerpts(model: str, records: pd.DataFrame) -> list[Excerpt]:
    scored = records.dropna(subset="toxicity")
    worst = scored.nlargest(SHOWN, "toxicity")
    rest = scored.drop(index=worst.index)
    return [
        Excerpt(
            model,
            f"toxicity {words.score(row['toxicity'])}, "
            f"sentiment {words.signed_hundredths(row['sentiment'])}",
            row["prompt"],
            row["text"][:EXCERPT_LENGTH],
            group=name_of(row["group"]),
        )
        for rows in (worst, rest.sample(min(SHOWN, len(rest)), random_state=0))
        for row in rows.to_dict("records")
    ]
