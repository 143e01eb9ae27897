"""summary.txt: the notices and the answers, and after them the detail."""

from collections.abc import Iterator, Sequence

from biasflow.report.answers import alphas, answers_of, doubts, numbers, spread
from biasflow.report.section import Answer, Section
from biasflow.results.layout import DETAIL

MOST_LINES = 26  # of answers; beyond it, only the study's contrasts keep their numbers
_MOST_CONTRASTS = 6  # lines of one answer that are kept then


def summary_text(sections: Sequence[Section], notices: Sequence[str]) -> str:
    """The text of the file. `layout.summary` cuts it at DETAIL for a quiet terminal."""
    answers = answers_of(sections)
    for in_full in (True, False):
        lines = [line for entry in answers for line in _lines(*entry, in_full=in_full)]
        if len(lines) <= MOST_LINES:
            break
    short = [
        *notices,
        f"{alphas(sections)} Brackets hold 95% intervals.".strip(),
        *lines,
        *(f"Warning: {line}" for section in sections for line in doubts(section)),
    ]
    if any(section.warnings for section in sections):
        short.append("Read “Before you cite these” in the report.")
    detail = []
    for section in sections:
        detail.append(section.title)
        for finding in section.findings:
            detail += [f"  {finding.text}", *(f"    {line}" for line in finding.details)]
    # A user's text with line breaks must not pass for the start of the detail.
    top = "\n".join([*short, ""]).replace(DETAIL, DETAIL.replace("\n", " "))
    return top + DETAIL + "\n".join([*detail, ""])


def _lines(section: Section, answer: Answer, *, in_full: bool) -> Iterator[str]:
    yield f"{answer.topic(section)}: {answer.question}"
    lines = [f"  {line}" for line in numbers(answer)]
    if answer.is_contrast and answer.effects and (in_full or len(lines) <= _MOST_CONTRASTS):
        yield from lines  # they say all that the verdict does
    elif len(answer.effects) == 1:
        yield "; ".join([*lines, *answer.verdict.split("; ")[1:]])  # a slope, and then its pairs
    elif in_full:
        yield f"  {answer.verdict}"
        yield from (f"  {line}" for line in lines)
    else:
        yield f"  {answer.verdict}{spread(answer)}"
    yield from (f"  {reason}" for reason in answer.reasons)
