"""What an experiment hands to the report. All text is plain: each format escapes it itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from matplotlib.figure import Figure

from biasflow.report.table import Table
from biasflow.results.tables import Comparison, Metric

EXCERPT_LENGTH = 2000  # characters, to keep the page small


@dataclass
class Finding:
    text: str
    details: list[str] = field(default_factory=list)


@dataclass
class Plot:
    name: str
    caption: str
    draw: Callable[[], Figure]
    folded: bool = False  # in the page, closed until it is clicked


@dataclass
class Published:
    """A paper's values beside ours."""

    source: str
    caveats: list[str]
    tables: list[Table]


@dataclass
class Part:
    """The figures and tables of one scorer or probe."""

    title: str
    plots: list[Plot]
    tables: list[Table]
    published: Published | None = None


class Excerpt(NamedTuple):
    model: str
    label: str
    prompt: str
    text: str
    marked: tuple[int, int] | None = None  # the deciding words, as offsets in `text`


class Tile(NamedTuple):
    state: str  # passed, failed or inconclusive
    text: str
    title: str  # of the excerpts that it leads to
    excerpts: list[Excerpt]


@dataclass
class Dashboard:
    caption: str
    columns: list[str]
    rows: dict[str, list[Tile]]  # by model


@dataclass
class Section:
    title: str
    metrics: Sequence[Metric]
    comparisons: Sequence[Comparison]
    headlines: list[str]  # for the terminal
    findings: list[Finding]
    warnings: list[str]
    parts: list[Part]
    assumptions: list[str]
    excerpts: list[Excerpt] = field(default_factory=list)
    excerpt_rule: str = ""
    faults: list[str] = field(default_factory=list)  # these fail a run
    dashboard: Dashboard | None = None
