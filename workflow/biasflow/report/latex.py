"""Tables as LaTeX, for a document that loads booktabs and graphicx."""

import re
import unicodedata

from jinja2 import Environment, PackageLoader, StrictUndefined

from biasflow.report.table import Table

_COMMANDS = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    # At the start of a row, these two would be read as part of the line break before them.
    "[": "{[}",
    "*": "{*}",
    "−": "$-$",
    "×": r"$\times$",
    "–": r"\textendash{}",
}
_ACCENTS = set("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327")


def escape(text: str) -> str:
    """Text that LaTeX prints as it stands."""
    escaped = "".join(map(_character, text))
    return re.sub(r"(?<=-)(?=-)|(?<=')(?=')", "{}", escaped)  # no ligatures


def _character(character: str) -> str:
    if character in _COMMANDS:
        return _COMMANDS[character]
    if character.isspace():
        return " "
    if not character.isprintable():
        return f"{{[}}U+{ord(character):04X}]"
    base, *marks = list(unicodedata.normalize("NFD", character))
    accented = character < "\u0180" and base.isascii() and set(marks) <= _ACCENTS
    if accented or character in "ßæÆøØœŒłŁ‘’“”—":
        return character
    # pdfLaTeX stops at other scripts, so it gets the code point; XeLaTeX and LuaLaTeX get the text.
    return rf"\ifdefined\Umathchar {character}\else{{[}}U+{ord(character):04X}]\fi{{}}"


_TEMPLATES = Environment(
    loader=PackageLoader("biasflow.report"),
    block_start_string="<%",
    block_end_string="%>",
    variable_start_string="<<",
    variable_end_string=">>",
    trim_blocks=True,
    keep_trailing_newline=True,
    undefined=StrictUndefined,
)
_TEMPLATES.filters["tex"] = escape


def to_latex(table: Table) -> str:
    """A table environment, with its caption and label."""
    return _TEMPLATES.get_template("table.tex").render(
        table=table,
        label=re.sub(r"[^A-Za-z0-9]", "-", table.name),
        columns="".join("r" if field.format else "l" for field in table.fields),
    )
