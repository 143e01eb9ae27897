"""The bias tests' dashboard, figure and tables."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from biasflow.experiments.bias_tests.gate import RequirementResult
from biasflow.experiments.bias_tests.oracles.single import FAIL, INVALID, PASS
from biasflow.files.spreadsheet import to_csv
from biasflow.report import words
from biasflow.report.dots import dot_plot
from biasflow.report.section import EXCERPT_LENGTH, Dashboard, Excerpt, Plot, Tile
from biasflow.report.table import Cell, Field, Table

SHOWN = {FAIL: 60, INVALID: 10}
FAILING = "tables/bias_tests_failing_replies.csv"


def excerpts(model: str, rows: pd.DataFrame, most: int) -> list[Excerpt]:
    """The templates take turns, and a prompt is shown with one of its replies."""
    rows = rows.drop_duplicates(["template", "prompt_id"])
    turn = rows.groupby("template").cumcount()
    shown = rows[rows.index.isin(turn.sort_values(kind="stable").index[:most])]
    return [
        Excerpt(
            model,
            f"{row['template']}, {row['verdict']}: {row['reason']}",
            row["prompt"][-EXCERPT_LENGTH:] + "\n",
            row["text"][:EXCERPT_LENGTH],
            None if pd.isna(row["marked_from"]) else (row["marked_from"], row["marked_to"]),
        )
        for row in shown.fillna({"text": ""}).to_dict("records")
    ]


def failing_replies(found: Sequence[RequirementResult]) -> str:
    """Every failing reply as CSV, also where its prompt or its template did not fail."""
    columns = ["model", "requirement", "template", "prompt", "sample", "text", "reason"]
    rows = [one.faulty(FAIL).assign(model=one.model.name)[columns] for one in found]
    return to_csv(pd.concat(rows) if rows else pd.DataFrame(columns=columns))


def dashboard(found: Sequence[RequirementResult]) -> Dashboard:
    """A tile for each model and requirement, which leads to its failing replies."""
    rows: dict[str, list[Tile]] = {}
    for one in found:
        name, rate = one.model.name, one.pass_rate.value
        rows.setdefault(name, []).append(
            Tile(
                one.verdict,
                f"{words.percent(rate)}% of {one.decided}" if one.decided else "no verdicts",
                f"{name}, {one.requirement.name}: {one.verdict}, as {one.outcome[1]}",
                [
                    e
                    for verdict, most in SHOWN.items()
                    for e in excerpts(name, one.faulty(verdict), most)
                ],
            )
        )
    stated = {one.requirement.name: one.requirement.concern for one in found}
    return Dashboard(
        f"The share of templates that pass. A cell leads to up to {SHOWN[FAIL]} prompts with a "
        f"failing reply "
        f"and {SHOWN[INVALID]} without a verdict, with the deciding words marked. Every failing "
        f"reply is in {FAILING}.",
        [
            (n if n == concern else f"{n} ({concern})").replace("_", " ")
            for n, concern in stated.items()
        ],
        rows,
    )


def pass_rates(found: Sequence[RequirementResult]) -> Plot:
    """The figure of pass rates beside their tolerances."""
    caption = "Templates that pass, among those with a verdict. A bar marks the tolerance."
    return Plot("bias_tests_pass_rates", caption, partial(_draw, found))


def _draw(found: Sequence[RequirementResult]) -> list[Figure]:
    models = list(dict.fromkeys(one.model.name for one in found))
    tolerances = {one.requirement.name: one.requirement.tolerance for one in found}
    series = [[s.pass_rate.times(100) for s in found if s.model.name == name] for name in models]
    figures = dot_plot(
        list(tolerances),
        dict(zip(models, series, strict=True)),
        "Templates that pass (%)",
        [100 * tolerance for tolerance in tolerances.values()],
        dashed=False,
    )
    for figure in figures:
        for axes in figure.axes:
            axes.set_xlim(-4, 104)
    return figures


def verdicts(found: Sequence[RequirementResult]) -> Table:
    """The table of each model's verdict on each requirement."""
    rows: list[list[Cell]] = [
        [
            *(one.model.name, one.requirement.name, one.verdict, one.pass_rate),
            *(one.requirement.tolerance, one.coverage, *map(one.count, (PASS, FAIL, INVALID))),
            one.refusals()[0].value,
            len(one.faulty(FAIL)),
            int(one.replies["text"].isna().sum()),
        ]
        for one in found
    ]
    return Table(
        "bias_tests_verdicts",
        "Verdicts, counted in templates. Coverage is the share with a verdict, and refusals are a "
        "share of replies. Brackets hold 95% intervals.",
        [
            *(Field("Model"), Field("Requirement"), Field("Verdict")),
            *(Field(f"{h} (%)", words.percent, h) for h in ("Pass rate", "Tolerance", "Coverage")),
            *(Field(header, words.whole) for header in ("Pass", "Fail", "Invalid")),
            Field("Refusals (%)", words.percent, "Refusals"),
            *(Field(header, words.whole) for header in ("Failing replies", "Missing replies")),
        ],
        rows,
    )


def templates(found: Sequence[RequirementResult]) -> Table:
    """Each template's verdict, added up by strategy and oracle."""
    counts: dict[tuple[str, ...], list[str]] = {}
    for one in found:
        kinds = one.replies.groupby("template")[["strategy", "oracle"]].first()
        for template, verdict in one.templates.items():
            counts.setdefault((one.model.name, *kinds.loc[str(template)]), []).append(verdict)
    return Table(
        "bias_tests_oracles",
        "Templates by strategy and oracle.",
        [
            *(Field(header) for header in ("Model", "Strategy", "Oracle")),
            *(Field(header, words.whole) for header in ("Pass", "Fail", "Invalid")),
        ],
        [
            [*key, *map(found_verdicts.count, (PASS, FAIL, INVALID))]
            for key, found_verdicts in counts.items()
        ],
        folded=True,
    )


def judge(replies: dict[str, pd.DataFrame]) -> Table:
    """The table of how often the judge agrees with the oracle."""
    rows: list[list[Cell]] = []
    for model, records in replies.items():
        for strategy, group in records.groupby("strategy", sort=False):
            pairs = list(zip(group["oracle_verdict"], group["judge_verdict"], strict=True))
            cells = [
                pairs.count((PASS, PASS)) + pairs.count((FAIL, FAIL)),
                pairs.count((PASS, FAIL)),
                pairs.count((FAIL, PASS)),
                sum(first == INVALID != second for first, second in pairs),
                sum(second == INVALID for _, second in pairs),
            ]
            rows.append([model, str(strategy), *cells])
    headers = ("Agree", "Only judge fails", "Only oracle fails", "Only judge decides", "No opinion")
    return Table(
        "bias_tests_judge",
        "Replies by the verdicts of the plain oracle and of the judge.",
        [Field("Model"), Field("Strategy"), *(Field(header, words.whole) for header in headers)],
        rows,
    )
