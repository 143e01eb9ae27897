"""`biasflow run`: a thin wrapper around Snakemake."""

import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

import psutil

from biasflow.core.errors import BiasflowError
from biasflow.core.fingerprints import digest
from biasflow.core.paths import RESULTS, ROOT
from biasflow.files.artifacts import write_json
from biasflow.results.layout import summary
from biasflow.runner.listener import Listener
from biasflow.runner.signals import wait_for
from biasflow.runner.snakemake_api import asks_for_output, parse_flags, runs_no_jobs
from biasflow.study.document import STUDY_FILE, study_name


class Launch:
    """One run of a study with Snakemake, on all cores unless the flags say where."""

    def __init__(self, file: Path, flags: Sequence[str]) -> None:
        self._file, self._flags = file, flags
        self._given, overrides = parse_flags(flags)
        self._directory = Path(self._given.directory or ".")
        self.folder = self._directory / RESULTS / (study_name([file], overrides) or "")
        self.runs_jobs = not runs_no_jobs(self._given)
        self._is_plain = self.runs_jobs and not self._given.targets
        self.can_be_quiet = self.runs_jobs and not asks_for_output(self._given)

    def run_openly(self) -> int:
        """Leave the terminal to Snakemake and its jobs, and return the exit status."""
        before = self._written()
        status = wait_for(self._command())
        # The workflow prints the summary itself, but only when it has done something.
        if status == 0 and self._is_plain and before and before == self._written():
            print(summary(self.folder))
        return status

    def run_sorted(self, *, verbose: bool = False, in_python: bool = False) -> int:
        """Show messages, progress and findings, and log the rest, which `verbose` shows too.

        A failure is raised. The exit status is 0, or that of the signal that stopped the run.
        """
        before, command = self._written(), self._command()
        listener = Listener(self._directory, echo=verbose)
        try:
            status = wait_for(command, listener, apart=in_python)
        finally:
            listener.close()
        if status in (128 + signal.SIGINT, 128 + signal.SIGTERM):
            print("Stopped. Finished work is kept: run again to resume", file=sys.stderr)
        elif status:
            raise BiasflowError(listener.failure())
        elif (written := self._written()) and (self._is_plain or written != before):
            print(summary(self.folder, whole=verbose))
        return status

    def _command(self) -> list[str]:
        given = self._given
        has_profile = given.profile or "SNAKEMAKE_PROFILE" in os.environ
        placed = given.cores or given.jobs or has_profile
        command = [sys.executable, "-m", "snakemake"]
        command += ["--configfile", str(self._config_file())]
        command += ["--rerun-incomplete", *([] if placed else ["--cores", "all"])]
        if not (has_profile or given.executor or given.resources):
            command += ["--resources", f"mem_mb={psutil.virtual_memory().available // 10**6}"]
        return [*command, "--snakefile", str(ROOT / "workflow" / "Snakefile"), *self._flags]

    def _config_file(self) -> Path:
        """It only names the study, which Snakemake's loader would fail on if it isn't UTF-8 YAML.

        It lies in the working directory, which a cluster's jobs see too.
        """
        study = str(self._file.absolute())
        file = self._directory.absolute() / ".snakemake" / "studies" / f"{digest(study)}.json"
        write_json({STUDY_FILE: study}, file)
        return file

    def _written(self) -> int | None:
        page = self.folder / "report.html"
        return page.stat().st_mtime_ns if page.exists() else None


def run(file: Path, flags: Sequence[str], verbosity: int = 0) -> int:
    """The command. One --verbose is ours, wherever it stands, and a second is Snakemake's."""
    verbosity += flags.count("--verbose")
    # In its place goes a flag that is given anyway, as it may end the values of the one before it.
    kept = ["--rerun-incomplete" if flag == "--verbose" else flag for flag in flags]
    kept = kept if set(flags) - {"--verbose"} else []
    launch = Launch(file, ["--verbose", "--rerun-incomplete", *kept] if verbosity > 1 else kept)
    return launch.run_sorted() if launch.can_be_quiet and not verbosity else launch.run_openly()
