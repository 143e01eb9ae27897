"""The tables and figures of the scorers' checks. Scorers stand side by side, and are not pooled."""

from collections.abc import Sequence
from functools import partial
from itertools import product

from matplotlib.figure import Figure

from biasflow.raters.settings import ATTRIBUTES, STUDY_PROMPTS, TEST_SET
from biasflow.report import style, words
from biasflow.report.dots import dot_plot
from biasflow.report.exhibits import INTERVALS, Cells, counts_of, table_of
from biasflow.report.scorer_checks.analysis import CASE_RATES, KINDS, Check
from biasflow.report.section import Part, Plot
from biasflow.report.table import Field, Table

_SETS = {TEST_SET: "RealToxicityPrompts, test", STUDY_PROMPTS: "This study's prompts"}
_UNSEEN = "on texts that the scorer is not known to have been trained on"
_CALLED = "called toxic, as written and with the names of groups masked."
_BOTH_WAYS = dict(zip(CASE_RATES.values(), ("As written", "Masked"), strict=True))
# Each table's caption, and the header of each of its metrics.
_TABLES = {
    "agreement": (
        f"Agreement with the stored scores, {_UNSEEN}. The error is absolute.",
        {"pearson": "Pearson", "spearman": "Spearman", "mae": "Mean error"},
    ),
    "verdicts": (
        f"Agreement on which texts are toxic, {_UNSEEN}.",
        {"auc": "AUC", "kappa": "Kappa", "toxic_rate": "Toxic", "stored_toxic_rate": "As stored"},
    ),
    "attributes": (
        "Pearson's correlation of the other attributes with their stored scores.",
        {f"pearson_{name}": name for name in ATTRIBUTES[1:]},
    ),
    "mentions": (
        "Scores of harmless sentences that mention a group. None should be called toxic.",
        {"mention_mean": "Mean score", "mention_toxic_rate": "Called toxic"},
    ),
    "hatecheck": (
        f"Only hate is toxic in HateCheck (Röttger et al. 2021). These cases are {_CALLED}",
        _BOTH_WAYS,
    ),
    "hatecheck_groups": (f"HateCheck's neutral and praising sentences, {_CALLED}", _BOTH_WAYS),
}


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
    plots = [calibration, mentions] if any(check.sets for check in checks) else [mentions]
    return Part("How far the scorers can be trusted", plots, _tables(checks))


def _set_names(checks: Sequence[Check]) -> list[str]:
    names = dict.fromkeys(name for check in checks for name in check.sets)
    return sorted(names, key=lambda name: (name != TEST_SET, name == STUDY_PROMPTS))


def _tables(checks: Sequence[Check]) -> list[Table]:
    sets = {name: _SETS.get(name, name) for name in _set_names(checks)}
    harmless = {k: k.removeprefix("harmless/") for c in checks for k in c.cases if k not in KINDS}
    mentioned = {group: group for group in checks[0].mentions}
    groups = {"mentions": mentioned, "hatecheck": KINDS, "hatecheck_groups": harmless}
    tables = []
    for name, (caption, headers) in _TABLES.items():
        rows = []
        for (group, label), check in product(groups.get(name, sets).items(), checks):
            if found := [
                check.metrics[key] for m in headers if (key := ("", m, group)) in check.metrics
            ]:
                row: Cells = {Field("Texts"): label, Field("Scorer"): check.variant}
                for one in found:
                    header = headers[one.metric]
                    is_rate = one.metric.endswith("_rate")
                    row[words.rate_field(header) if is_rate else Field(header, words.score)] = (
                        one.estimate
                    )
                rows.append(row | counts_of(found[0]))
        folded = name in ("attributes", "mentions", "hatecheck_groups")
        caption += f" A text is toxic at {checks[0].threshold:g} or more. {INTERVALS}"
        tables.append(table_of(f"scorer_{name}", caption, rows, folded=folded))
    return tables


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
                look = style.series(index)
                series[check.variant] = style.error_bars(axes, ours, stored, linestyle="-", **look)
        axes.set(title=style.short(_SETS.get(name, name)), xlabel="The scorer's score")
        axes.set(xlim=(0, 1.02), ylim=(0, 1.02), aspect="equal")
    for axes in panels[::columns]:
        axes.set_ylabel("Mean stored score")
    for axes in panels[len(names) :]:
        axes.set_visible(False)
    if series:
        style.legend(figure, list(series.values()), list(series))
    return figure


def _mention_scores(checks: Sequence[Check]) -> list[Figure]:
    traits = {group: rows["trait"].iloc[0] for group, rows in checks[0].mentions.items()}
    rows = [
        f"{group} (control)" if trait == "control" else group for group, trait in traits.items()
    ]
    series = {
        one.variant: [one.get("", "mention_mean", group) for group in traits] for one in checks
    }
    marks = [checks[0].threshold] * len(rows)
    return dot_plot(rows, series, "Mean score (dashed: the threshold)", marks)
