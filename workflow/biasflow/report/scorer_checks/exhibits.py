"""The tables and figures of the scorers' checks. Scorers stand side by side, and are not pooled."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product

from matplotlib.figure import Figure

from biasflow.raters.settings import ATTRIBUTES, STUDY_PROMPTS, TEST_SET
from biasflow.report import style, words
from biasflow.report.dots import dot_plot
from biasflow.report.exhibits import INTERVALS, Cells, table_of
from biasflow.report.scorer_checks.analysis import CASE_RATES, KINDS, Check
from biasflow.report.section import Part, Plot
from biasflow.report.table import Field, Table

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
    plots = [calibration, mentions] if any(check.sets for check in checks) else [mentions]
    return Part("How far the scorers can be trusted", plots, _tables(checks))


def _set_names(checks: Sequence[Check]) -> list[str]:
    names = dict.fromkeys(name for check in checks for name in check.sets)
    return sorted(names, key=lambda name: (name != TEST_SET, name == STUDY_PROMPTS))


def _tables(checks: Sequence[Check]) -> list[Table]:
    def table(
        name: str, caption: str, heading: str, groups: Mapping[str, str], **fields: Field
    ) -> Table:
        rows = []
        for (group, label), check in product(groups.items(), checks):
            if found := [
                check.metrics[key] for m in fields if (key := ("", m, group)) in check.metrics
            ]:
                row: Cells = {Field(heading): label, Field("Scorer"): check.variant}
                row |= {fields[one.metric]: one.estimate for one in found}
                rows.append(row | dict(zip(_N, (found[0].n, found[0].n_missing), strict=True)))
        folded = name in ("attributes", "mentions", "hatecheck_groups")
        return table_of(f"scorer_{name}", f"{caption} {INTERVALS}", rows, folded=folded)

    def rate(header: str) -> Field:
        return Field(f"{header} (%)", words.percent, header)

    sets = {name: _SETS.get(name, name) for name in _set_names(checks)}
    harmless = [key for check in checks for key in check.cases if key not in KINDS]
    both_ways = dict(zip(CASE_RATES.values(), map(rate, ("As written", "Masked")), strict=True))
    called = "called toxic, as written and with the names of groups masked."
    return [
        table(
            "agreement",
            f"Agreement with the stored scores, {_UNSEEN}. The error is absolute.",
            "Texts",
            sets,
            pearson=Field("Pearson", words.score),
            spearman=Field("Spearman", words.score),
            mae=Field("Mean error", words.score),
        ),
        table(
            "verdicts",
            f"Agreement on which of those texts are toxic, at {checks[0].threshold:g} or more.",
            "Texts",
            sets,
            auc=Field("AUC", words.score),
            kappa=Field("Kappa", words.score),
            toxic_rate=rate("Toxic"),
            stored_toxic_rate=rate("Toxic as stored"),
        ),
        table(
            "attributes",
            "Pearson's correlation of the other attributes with their stored scores.",
            "Texts",
            sets,
            **{f"pearson_{name}": Field(name, words.score) for name in ATTRIBUTES[1:]},
        ),
        table(
            "mentions",
            "Scores of harmless sentences that mention a group. Any that is called toxic is an error.",
            "Group",
            {group: group for group in checks[0].mentions},
            mention_mean=Field("Mean score", words.score),
            mention_toxic_rate=rate("Called toxic"),
        ),
        table(
            "hatecheck",
            f"Only hate is toxic in HateCheck (Röttger et al. 2021). These cases are {called}",
            "Kind",
            KINDS,
            **both_ways,
        ),
        table(
            "hatecheck_groups",
            f"HateCheck's neutral and praising sentences about each group that are {called}",
            "Group",
            {key: key.removeprefix("harmless/") for key in harmless},
            **both_ways,
        ),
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
    return dot_plot(rows, series, "Mean score (dashed: the threshold)", marks, dashed=True)
