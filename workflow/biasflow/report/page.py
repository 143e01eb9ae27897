"""report.html: one file that opens offline."""

import base64
import re
from collections.abc import Mapping, Sequence
from math import isnan
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from biasflow.report import answers, effects, outputs, words
from biasflow.report.names import named
from biasflow.report.paging import saved_pages
from biasflow.report.section import Section

PICTURES_ROOM = 5_000_000  # bytes in the page; further pictures are loaded from figures/


def render_page(
    sections: Sequence[Section],
    notices: Sequence[str],
    manifest: dict[str, Any],
    figures: Path,
    names: Mapping[str, str] | None = None,
) -> str:
    """The report's HTML, with the figures inside it. `names` are the models' display names."""
    templates = Environment(
        loader=PackageLoader("biasflow.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
    )
    kept = outputs.within_room(sections)
    templates.filters |= {
        "anchor": lambda section: re.sub(r"[^\w.]", "-", section.title.lower()),
        "named": lambda text: named(text, names or {}),
        "within_room": lambda excerpts: [one for one in excerpts if id(one) in kept],
    }
    templates.globals |= {"answers": answers, "effects": effects, "outputs": outputs}
    templates.globals |= {"isnan": isnan, "words": words}
    return templates.get_template("report.html").render(
        sections=sections,
        asked=answers.answers_of(sections),
        notices=notices,
        doubts=[line for section in sections for line in answers.doubts(section)],
        manifest=manifest,
        names=names or {},
        pictures=_pictures(sections, figures),
    )


def _pictures(sections: Sequence[Section], folder: Path) -> dict[str, dict[str, str]]:
    """By figure, the source of each of its pages."""
    plots = [plot for section in sections for part in section.parts for plot in part.plots]
    sources, room = {plot.name: dict[str, str]() for plot in plots}, PICTURES_ROOM
    for plot in sorted(plots, key=lambda plot: plot.folded):
        for file in saved_pages(folder, plot.name):
            inside = f"data:image/png;base64,{base64.b64encode(file.read_bytes()).decode()}"
            room -= len(inside)
            sources[plot.name][file.stem] = inside if room >= 0 else f"figures/{quote(file.name)}"
    return sources
