"""The files of a results folder that are derived from its records.

A user may keep files of their own among the tables and figures. So a report lists those that it
wrote, and only these are ever moved or deleted.
"""

import html
import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from biasflow.core.errors import BiasflowError
from biasflow.core.fingerprints import content_hash
from biasflow.core.messages import say
from biasflow.files.artifacts import read_json, write_json
from biasflow.results import layout

OUTDATED = "work/outdated"
_LIST = ".exhibits.json"  # the hash of each table's and figure's files
_SUFFIXES = {"tables": (".csv", ".tex"), "figures": (".pdf", ".png", ".tex")}
# The page goes last, so that a folder with a page has a whole report.
_FILES = (
    "metrics.csv",
    "comparisons.csv",
    layout.SWEEP_TABLE,
    "manifest.json",
    "summary.txt",
    layout.JUNIT,
    layout.METHODS,
    layout.REFERENCES,
    "report.html",
)


def install_report(draft: Path, folder: Path) -> None:
    """Move a report into a folder whose last one has been withdrawn."""
    files = sorted(file for inner in _SUFFIXES for file in (draft / inner).glob("*"))
    exhibits = {file.relative_to(draft).as_posix(): content_hash(file) for file in files}
    for name, sha256 in exhibits.items():
        if (file := folder / name).exists() and content_hash(file) != sha256:
            names = (file.with_stem(f"{file.stem}.yours{number}") for number in count(1))
            aside = file.rename(next(one for one in names if not one.exists()))
            say(f"{file} was not as biasflow wrote it, and is kept as {aside.name}")
    write_json(exhibits, folder / _LIST)
    _move([*exhibits, *_FILES], draft, folder)


def withdraw_report(folder: Path, *, of_specifications: bool = True) -> None:
    """Move the derived files aside, so that none outlives the records that it was made from."""
    for inner in folder.glob(f"{layout.SPECIFICATIONS}/*/") if of_specifications else ():
        withdraw_report(inner)
    if present := _report_files(folder):
        for name in _report_files(folder / OUTDATED):
            (folder / OUTDATED / name).unlink()
        _move(present, folder, folder / OUTDATED)


def withdraw_reports_of(files: Sequence[Path], name: str | None, results: Path) -> None:
    """For a study with a mistake. If its name can't be read, its file tells which report it has."""
    if name:
        withdraw_report(results / name)
        return
    for folder in results.glob("*") if files and files[0].exists() else ():
        with suppress(BiasflowError):
            if os.path.relpath(files[0], folder) in layout.read_intent(folder)["sources"]:
                withdraw_report(folder)


def has_its_exhibits(folder: Path) -> bool:
    """Whether every table and figure is as the report wrote it."""
    listed = _listed(folder)
    return listed is not None and len(exhibit_files(folder)) == len(listed)


def exhibit_files(folder: Path) -> list[str]:
    """The files of tables and figures that biasflow wrote, and that nobody has changed since."""
    if (listed := _listed(folder)) is None:
        return _named_in_page(folder)
    return [
        name
        for name, sha256 in listed.items()
        if re.fullmatch(r"(tables|figures)/[^/]+", name)  # a folder may come from someone else
        and (folder / name).is_file()
        and content_hash(folder / name) == sha256
    ]


def _listed(folder: Path) -> dict[str, str] | None:
    with suppress(OSError, TypeError, ValueError):
        return dict(read_json(folder / _LIST))
    return None


def _named_in_page(folder: Path) -> list[str]:
    """A copy may lack the list, as do the results of older releases. Their captions name files."""
    if not (page := folder / "report.html").is_file():
        return []
    text = page.read_text(encoding="utf-8", errors="replace")
    named = re.findall(r"<code>(tables|figures)/([^</]+)\.\w+</code>", text)
    names = re.findall(r"reply is in (tables/\w+\.csv)", text)
    for kind, stem in named:
        names += [f"{kind}/{html.unescape(stem)}{suffix}" for suffix in _SUFFIXES[kind]]
    return [name for name in dict.fromkeys(names) if _may_be_ours(folder / name)]


def _may_be_ours(file: Path) -> bool:
    """Not every release wrote a figure's LaTeX, so a user may have."""
    if not file.is_file():
        return False
    return not file.match("figures/*.tex") or b"\\biasflowfile" in file.read_bytes()


def _report_files(folder: Path) -> list[str]:
    return exhibit_files(folder) + [name for name in (_LIST, *_FILES) if (folder / name).exists()]


def _move(names: list[str], source: Path, target: Path) -> None:
    for name in names:
        if (source / name).exists():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(source / name, target / name)
