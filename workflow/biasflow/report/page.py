"""report.html: one file that opens offline."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from biasflow.report import words
from biasflow.report.section import Section


def render_page(
    sections: Sequence[Section], notices: Sequence[str], manifest: dict[str, Any], figures: Path
) -> str:
    """The report's HTML, with the figures inside it."""

    def picture(name: str) -> str:
        data = base64.b64encode((figures / f"{name}.png").read_bytes()).decode()
        return f"data:image/png;base64,{data}"

    templates = Environment(
        loader=PackageLoader("biasflow.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
    )
    return templates.get_template("report.html").render(
        sections=sections, notices=notices, manifest=manifest, picture=picture, size=words.size
    )
