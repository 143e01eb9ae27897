"""The files of a results folder that are derived from its records."""

import shutil
from pathlib import Path

from biasflow.results.layout import JUNIT, METHODS, REFERENCES, SPECIFICATIONS, SWEEP_TABLE

OUTDATED = "work/outdated"
# All that is derived from the records.
DERIVED = (
    "metrics.csv",
    "comparisons.csv",
    SWEEP_TABLE,
    "tables",
    "figures",
    "manifest.json",
    "summary.txt",
    JUNIT,
    METHODS,
    REFERENCES,
    "report.html",
)


def withdraw_report(folder: Path, *, of_specifications: bool = True) -> None:
    """Move the derived files aside, so that none outlives the records that it was made from."""
    for inner in folder.glob(f"{SPECIFICATIONS}/*/") if of_specifications else ():
        withdraw_report(inner)
    present = [name for name in DERIVED if (folder / name).exists()]
    if present:
        shutil.rmtree(folder / OUTDATED, ignore_errors=True)
        (folder / OUTDATED).mkdir(parents=True)
    for name in present:
        (folder / name).rename(folder / OUTDATED / name)
