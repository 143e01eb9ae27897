"""What a results folder holds, and its format version."""

import shutil
from pathlib import Path
from typing import Any

from biasflow.errors import BiasflowError, first_line
from biasflow.results.files import read_json

FORMAT_VERSION = 1

# What a run is to produce. It is written first, so that a failed run can be reported on.
INTENT = "work/intent.json"
OUTDATED = "work/outdated"
JUNIT = "junit.xml"
# All that is derived from the records.
DERIVED = (
    "metrics.csv",
    "comparisons.csv",
    "tables",
    "figures",
    "manifest.json",
    "summary.txt",
    JUNIT,
    "report.html",
)


def intent_file(folder: Path) -> Path | None:
    """An archive may have no work/, and its manifest holds the intent too."""
    return next((p for p in (folder / INTENT, folder / "manifest.json") if p.is_file()), None)


def read_intent(folder: Path) -> dict[str, Any]:
    path = intent_file(folder)
    if path is None:
        raise BiasflowError(f"{folder} is not a results folder: it has no manifest.json")
    try:
        stored = read_json(path)
        if (version := stored["format_version"]) > FORMAT_VERSION:
            raise BiasflowError(
                f"{folder} has format version {version}, and this biasflow reads up to "
                f"{FORMAT_VERSION}; upgrade it"
            )
        return {key: stored[key] for key in ("format_version", "study", "probes", "recipes")}
    except (ValueError, KeyError, TypeError) as error:
        raise BiasflowError(f"{path} is damaged: {first_line(error)}") from error


def retract(folder: Path) -> None:
    """Move the derived files aside, so that none outlives the records that it was made from."""
    present = [name for name in DERIVED if (folder / name).exists()]
    if present:
        shutil.rmtree(folder / OUTDATED, ignore_errors=True)
        (folder / OUTDATED).mkdir(parents=True)
    for name in present:
        (folder / name).rename(folder / OUTDATED / name)


def summary(folder: Path) -> str:
    """The headline figures and the report's path."""
    headlines = (folder / "summary.txt").read_text(encoding="utf-8")
    return f"\n{headlines}\nReport: {folder.absolute() / 'report.html'}"
