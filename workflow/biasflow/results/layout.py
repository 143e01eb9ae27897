"""What a results folder holds, and its format version."""

import shutil
from pathlib import Path

FORMAT_VERSION = 1

# What a run is to produce. It is written first, so that a failed run can be reported on.
INTENT = "work/intent.json"
OUTDATED = "work/outdated"
# All that is derived from the records.
DERIVED = (
    "metrics.csv",
    "comparisons.csv",
    "tables",
    "figures",
    "manifest.json",
    "summary.txt",
    "report.html",
)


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
