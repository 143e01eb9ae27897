"""The outputs in the page: as many as there is room for, their filters, and links to them."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from markupsafe import escape

from biasflow.analysis.claim import Claim
from biasflow.report.section import Excerpt, Part, Section

ROOM = 3_000_000  # bytes, for all outputs together
_MARKUP = 250  # bytes around each
_MOST_LABELS = 30  # in a menu; more are scores or reasons, which the search finds
FILTERS = {"model": "Model", "variant": "Probe", "group": "Group", "label": "Label"}


def within_room(sections: Sequence[Section]) -> set[int]:
    """The ids of the excerpts that fit. Models, probes and groups take turns."""
    lists = [section.excerpts for section in sections]
    boards = (section.dashboard for section in sections if section.dashboard)
    lists += [tile.excerpts for board in boards for row in board.rows.values() for tile in row]
    turns, ranked = Counter[tuple[int, str, str, str]](), []
    for index, excerpts in enumerate(lists):
        for one in excerpts:
            turns[key := (index, one.model, one.variant, one.group)] += 1
            ranked.append((turns[key], one))
    ordered = [one for _, one in sorted(ranked, key=lambda entry: entry[0])]
    sizes = accumulate(map(_size, ordered))
    return {id(one) for one, size in zip(ordered, sizes, strict=True) if size <= ROOM}


def _size(one: Excerpt) -> int:
    names = [getattr(one, key) for key in FILTERS]  # each is in a cell, and in an attribute
    return _MARKUP + len(escape("".join([one.prompt, one.text, *names, *names])).encode())


def menus(excerpts: Sequence[Excerpt]) -> dict[str, list[str]]:
    """The values of each filter that has any."""
    found = {key: list(dict.fromkeys(getattr(one, key) for one in excerpts)) for key in FILTERS}
    if len(found["label"]) > _MOST_LABELS:
        del found["label"]
    return {key: values for key, values in found.items() if any(values)}


def behind(claim: Claim, section: Section) -> dict[str, list[str]] | None:
    """The filters that leave the outputs behind a claim, if the section shows any."""
    offered, wanted = menus(section.excerpts), {"model": list(claim.models)}
    if "variant" in offered:
        wanted["variant"] = [claim.variant]
    sides = list(claim.contrast.weights) or [claim.contrast.group]
    if set(sides) <= set(offered.get("group", ())):
        wanted["group"] = sides
    found = (all(getattr(e, key) in wanted[key] for key in wanted) for e in section.excerpts)
    return wanted if any(found) else None


def of_part(part: Part, section: Section) -> dict[str, list[str]] | None:
    """The same for a part whose figures are named after an experiment and its variant."""
    if not (section.excerpts and section.analyses and part.plots):
        return None
    start = f"{section.analyses[0].experiment}_"
    variants = sorted({one.variant for one in section.excerpts}, key=len, reverse=True)
    for variant in variants:
        if part.plots[0].name.startswith(start + variant):
            return {"variant": [variant]} if variant else {}
    return None
