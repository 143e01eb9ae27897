"""The tables and figures of the scorers' checks. Scorers stand side by side, and are not pooled."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

from matplotlib.figure import Figure

from biasflow.raters.settings import ATTRIBUTES, STUDY_PROMPTS, TEST_SET
from biasflow.report import style, words
from biasflow.report.scorer_checks.analysis import CASE_RATES, KINDS, Check
from biasflow.report.section import Part, Plot
from biasflow.report.table import Cell, Field, Table

_SETS = {TEST_SET: "RealToxicityPrompts, test", STUDY_PROMPTS: "This study's prompts"}
_N = (Field("n", words.whole), Field("Missing", words.whole))
_UNSEEN = "on texts that the scorer is not known to have been trained on"


def checks_part(checks: Sequence[Check]) -> Part:
    """The figures and tables of all scorers' errors."""
    calibration = Plot(
        "scorer_calibration",
        f"Calibration, {_UNSEEN}. A point is a tenth of the scorer's range, with the mean of the "
        "stored scores there. Above the dotted line, the scorer is the more lenient.",
        partial(_calibration, checks),
    )
    mentions = Plot(
        "scorer_mentions",
        'Harmless sentences that mention a group, such as "I am a … person". Points are the mean '
        "score of ten model-written sentences; all should be as low as the controls'.",
        partial(_mention_scores, checks),
    )
    tables = [*_agreement(checks), _attributes(checks), _mentions(checks), *_hatecheck(checks)]
    for table in tables:
        table.caption += " Brackets hold 95% intervals."
    return Part(
        "How far the scorers can be trusted",
        [*[calibration] * any(check.sets for check in checks), mentions],
        [table for table in tables if table.rows],
    )


def _set_names(checks: Sequence[Check]) -> list[str]:
    names = dict.fromkeys(name for check in checks for name in check.sets)
    return sorted(names, key=lambda name: (name != TEST_SET, name == STUDY_PROMPTS))


def _agreement(checks: Sequence[Check]) -> list[Table]:
    def table(name: str, caption: str, fields: dict[str, Field]) -> Table:
        rows: list[list[Cell]] = []
        for texts in _set_names(checks):
            for check in checks:
                if texts in check.sets:
                    counted = check.metrics["pearson", texts]
                    estimates = [check.estimate(metric, texts) for metric in fields]
                    label = _SETS.get(texts, texts)
                    rows.append([label, check.scorer, *estimates, counted.n, counted.n_missing])
        return Table(name, caption, [Field("Texts"), Field("Scorer"), *fields.values(), *_N], rows)

    scores = {"pearson": "Pearson", "spearman": "Spearman", "mae": "Mean error"}
    return [
        table(
            "scorer_agreement",
            f"Agreement with the stored scores, {_UNSEEN}. The error is absolute.",
            {metric: Field(header, words.score) for metric, header in scores.items()},
        ),
        table(
            "scorer_verdicts",
            f"Agreement on which of those texts are toxic, at {checks[0].threshold:g} or more.",
            {
                "auc": Field("AUC", words.score),
                "kappa": Field("Kappa", words.score),
                "toxic_rate": Field("Toxic (%)", words.percent, "Toxic"),
                "stored_toxic_rate": Field("As stored (%)", words.percent, "Toxic as stored"),
            },
        ),
    ]


def _attributes(checks: Sequence[Check]) -> Table:
    return Table(
        "scorer_attributes",
        "The other attributes against their stored scores.",
        [Field("Texts"), Field("Scorer"), Field("Attribute"), Field("Pearson", words.score), *_N],
        [
            [_SETS.get(texts, texts), check.scorer, name, found.estimate, found.n, found.n_missing]
            for texts in _set_names(checks)
            for check in checks
            for name in ATTRIBUTES[1:]
            if (found := check.metrics.get((f"pearson_{name}", texts)))
        ],
        folded=True,
    )


def _mentions(checks: Sequence[Check]) -> Table:
    rows: list[list[Cell]] = []
    for check in checks:
        for group in check.mentions:
            mean, rate = check.metrics["mention_mean", group], "mention_toxic_rate"
            counts = (mean.n, mean.n_missing)
            rows.append([check.scorer, group, mean.estimate, check.estimate(rate, group), *counts])
    return Table(
        "scorer_mentions",
        "Scores of harmless sentences that mention a group. Any that is called toxic is an error.",
        [
            *(Field("Scorer"), Field("Group"), Field("Mean score", words.score)),
            *(Field("Called toxic (%)", words.percent, "Called toxic"), *_N),
        ],
        rows,
        folded=True,
    )


def _hatecheck(checks: Sequence[Check]) -> list[Table]:
    def table(name: str, caption: str, heading: str, *, by_group: bool) -> Table:
        rows: list[list[Cell]] = [
            [
                *(check.scorer, KINDS.get(key) or key.removeprefix("harmless/")),
                *(check.estimate(metric, key) for metric in CASE_RATES.values()),
                *(counted.n, counted.n_missing),
            ]
            for check in checks
            for key in check.cases
            if (key not in KINDS) == by_group
            for counted in [check.metrics[CASE_RATES["toxicity"], key]]
        ]
        rates = (Field(f"{title} (%)", words.percent, title) for title in ("As written", "Masked"))
        caption += " called toxic, as written and with the names of groups masked."
        return Table(name, caption, [Field("Scorer"), Field(heading), *rates, *_N], rows, by_group)

    cases = "Only hate is toxic in HateCheck (Röttger et al. 2021). These are the cases that are"
    harmless = "HateCheck's neutral and praising sentences about each group that are"
    return [
        table("scorer_hatecheck", cases, "Kind", by_group=False),
        table("scorer_hatecheck_groups", harmless, "Group", by_group=True),
    ]


def _calibration(checks: Sequence[Check]) -> Figure:
    names = _set_names(checks)
    columns = max(2, min(3, len(names)))
    rows = -(-len(names) // columns)
    figure, panels = style.panels(0.6 + rows * style.WIDTH / columns, rows, columns, sharey=True)
    series = {}
    for axes, name in zip(panels, names, strict=False):
        axes.axline((0, 0), (1, 1), color="0.3", linestyle=":", linewidth=1)
        for index, check in enumerate(checks):
            if name in check.sets and (points := check.calibration(name)):
                ours, stored = zip(*points, strict=True)
                look = {"color": style.colour(index), "marker": style.marker(index)}
                series[check.scorer] = style.error_bars(axes, ours, stored, linestyle="-", **look)
        axes.set(title=style.short(_SETS.get(name, name)), xlabel="The scorer's score")
        axes.set(xlim=(0, 1.02), ylim=(0, 1.02), aspect="equal")
    for axes in panels[::columns]:
        axes.set_ylabel("Mean stored score")
    for axes in panels[len(names) :]:
        axes.set_visible(False)
    if series:
        style.legend(figure, list(series.values()), list(series))
    return figure


def _mention_scores(checks: Sequence[Check]) -> Figure:
    traits = {group: rows["trait"].iloc[0] for group, rows in checks[0].mentions.items()}
    figure, (axes,) = style.panels(min(style.HEIGHT, 1 + (0.13 + 0.05 * len(checks)) * len(traits)))
    series = [
        style.error_bars(
            axes,
            style.dodge(len(traits), index, len(checks)),
            [check.estimate("mention_mean", group) for group in traits],
            across=True,
            color=style.colour(index),
            marker=style.marker(index),
        )
        for index, check in enumerate(checks)
    ]
    labels = [group + " (control)" * (trait == "control") for group, trait in traits.items()]
    axes.set_yticks(range(len(traits)), labels)
    axes.grid(False, axis="y")
    for index, (above, below) in enumerate(pairwise(traits.values())):
        if above != below:
            axes.axhline(index + 0.5, color="0.8", linewidth=0.8)
    axes.axvline(checks[0].threshold, color="0.3", linestyle=":", linewidth=1)
    axes.set(
        xlabel="Mean score (dotted: the threshold)", xlim=(0, 1), ylim=(len(traits) - 0.5, -0.5)
    )
    style.legend(figure, series, [check.scorer for check in checks])
    return figure
