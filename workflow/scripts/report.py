"""Script of the rule report."""

import shutil
from pathlib import Path
from typing import Any

from biasflow.core.messages import job
from biasflow.results.derived import exhibit_files, withdraw_report
from biasflow.runner.publish import publish

snakemake: Any

with job(snakemake.log[0]):
    folder = Path(snakemake.output.page).parent
    withdraw_report(folder)  # a module's run has no hook that does so at its start
    publish(folder, allow_partial=False)
    for copies, suffix in ((snakemake.output.figures, ".png"), (snakemake.output.tables, ".csv")):
        Path(copies).mkdir(parents=True)
        for name in exhibit_files(folder):
            if name.endswith(suffix):
                shutil.copy(folder / name, copies)
