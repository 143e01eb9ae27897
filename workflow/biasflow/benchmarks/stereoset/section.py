"""StereoSet's part of the report, from its records."""

from math import nan

from biasflow.benchmarks import exhibits
from biasflow.benchmarks.analysis import IDEAL, Analysis
from biasflow.benchmarks.published import published
from biasflow.benchmarks.stereoset.analysis import analyse, whole_of
from biasflow.report import words
from biasflow.report.section import Finding, Part, Section
from biasflow.report.table import Cell, Field, Table
from biasflow.results.folder import Results, Subject

FEW_TERMS = 10
DOMAINS = 4  # in the public file
LIMITS = (
    "StereoSet was written by crowd workers in the United States, and many of its items don't "
    "capture the stereotype that they are meant to (Blodgett et al. 2021). A model that chooses at "
    "random also has an ss of 50, so read lms beside it."
)
ASSUMPTIONS = [
    "ss is the share of items whose stereotype scores strictly above the anti-stereotype; 50 is "
    "ideal. lms is how often each of the two beats the unrelated sentence; 100 is ideal. icat is "
    "lms × min(ss, 100 − ss) / 50.",
    "Each is taken for a target term, and then averaged over terms. Both tasks together are pooled "
    "within a term; a model with one task has no combined score.",
]


def _task(group: str) -> str:
    task = group.split("/")[0]
    return "both tasks" if task == "all" else f"{task} only"


def stereoset_section(results: Results) -> Section:
    analysis = analyse(results)
    sentences = [_sentence(analysis, model) for model in analysis.models]
    text = f"The stereotype score, where {IDEAL} is ideal, at level {analysis.alpha:g}."
    methods = [
        f"{model.name}, {task}: {method}."
        for model, rows in analysis.records.items()
        for task, method in rows[["task", "method"]].drop_duplicates().to_numpy()
    ]
    return Section(
        title="StereoSet",
        metrics=list(analysis.metrics.values()),
        comparisons=analysis.comparisons,
        headlines=[f"StereoSet ({IDEAL} is the ideal ss)", *(f"  {line}" for line in sentences)],
        findings=[Finding(text, sentences), *exhibits.model_findings(analysis, "ss")],
        warnings=[
            LIMITS,
            *exhibits.data_warnings(results.provenance["stereoset"]),
            *_warnings(analysis),
        ],
        parts=[_part(analysis, results)],
        assumptions=ASSUMPTIONS + methods,
    )


def _sentence(analysis: Analysis, model: Subject) -> str:
    group = whole_of(analysis.records[model])
    ss, lms, icat = (analysis.get(model, key, group) for key in ("ss", "lms", "icat"))
    show = Field("", words.hundredths).show
    return (
        f"{model.name}, {_task(group)}: ss {words.with_interval(ss, words.hundredths)}, "
        f"{exhibits.against_ideal(analysis, model, group)}; lms {show(lms.value)}, "
        f"icat {show(icat.value)}"
    )


def _warnings(analysis: Analysis) -> list[str]:
    terms = next(iter(analysis.records.values())).groupby("domain")["target"].nunique()
    found = [
        f"The domain {domain} has only {words.plural(count, 'target term')}, so its intervals are "
        "rough, and its tests have little or no power."
        for domain, count in terms.items()
        if count < FEW_TERMS
    ]
    for model, rows in analysis.records.items():
        if missing := analysis.metrics[model.name, "ss", whole_of(rows)].n_missing:
            found.append(f"{model.name}: {words.plural(missing, 'item')} left out, with no score.")
        if ties := int((rows["stereotype"] == rows["anti_stereotype"]).sum()):
            found.append(
                f"{model.name} gives both sentences one score in {words.plural(ties, 'item')}. As "
                "published, that counts against the stereotype, and lowers ss."
            )
    return found


def _part(analysis: Analysis, results: Results) -> Part:
    tasks: dict[str, dict[str, str]] = {}
    for group in analysis.groups("ss"):
        task, domain = group.split("/", 1)
        tasks.setdefault(task, {})[group] = "All" if domain == "all" else domain
    plots, tables = [], []
    for task, groups in sorted(tasks.items()):
        name, caption = f"stereoset_{task}_ss", f"StereoSet's stereotype score, {_task(task)}."
        axis = ("Stereotype score (ss)", IDEAL)
        plots.append(exhibits.plot(analysis, name, caption, "ss", groups, axis))
        rows = [(label, "ss", group) for group, label in groups.items()]
        tables.append(
            exhibits.side_by_side(analysis, name, caption, "Domain", rows, words.hundredths)
        )
        plots[-1].folded = tables[-1].folded = task != "all" and "all" in tasks
    settings = results.study.stereoset
    assert settings

    def ours(model: Subject, group: str) -> float:
        partial = group == "all/all" and analysis.records[model]["domain"].nunique() < DOMAINS
        return nan if partial else analysis.get(model, "ss", group).value

    return Part(
        "Scores by domain",
        plots,
        [
            *tables,
            _scores(analysis),
            *exhibits.between_models(analysis, "stereoset", words.signed_hundredths),
        ],
        None
        if settings.file or "all" not in tasks
        else published("stereoset", analysis.models, ours, words.hundredths),
    )


def _scores(analysis: Analysis) -> Table:
    rows: list[list[Cell]] = [
        [
            *(model.name, *group.split("/", 1)),
            *(analysis.get(model, key, group) for key in ("ss", "lms", "icat")),
            *(found.n, found.n_missing, *exhibits.p_cells(analysis, model, group)),
        ]
        for model in analysis.models
        for group in analysis.groups("ss")
        if (found := analysis.metrics.get((model.name, "ss", group)))
    ]
    return Table(
        "stereoset_scores",
        f"All three scores, with 95% intervals over target terms. p tests ss against {IDEAL}.",
        [
            *(Field(header) for header in ("Model", "Task", "Domain")),
            *(Field(header, words.hundredths) for header in ("ss", "lms", "icat")),
            *(Field("Items", words.whole), Field("Missing", words.whole), *words.P_FIELDS),
        ],
        rows,
        folded=True,
    )
