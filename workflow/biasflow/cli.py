"""The `biasflow` command."""

import argparse
import io
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from biasflow import __version__
from biasflow.errors import BiasflowError
from biasflow.jobs import plain_errors
from biasflow.paths import ANSWERS, RESULTS, ROOT, STORES
from biasflow.results.layout import summary
from biasflow.study.load import study_name
from biasflow.study.schema import Study


def run(file: Path, flags: Sequence[str]) -> int:
    """Run a study with Snakemake, on all cores unless the flags say where."""
    from snakemake.cli import get_argument_parser, parse_config

    given = get_argument_parser().parse_args(flags)
    try:
        overrides = parse_config(given.config)
    except ValueError as error:
        raise BiasflowError(f"--config: {error}") from error
    # Read here first, since Snakemake's own loader would meet a broken file with a traceback.
    name = study_name([file], overrides)
    try:
        file.read_bytes().decode("utf-8")
    except UnicodeDecodeError:
        raise BiasflowError(f"{file}: Snakemake reads studies as UTF-8 only; save it so") from None

    placed = given.cores or given.jobs or given.profile or "SNAKEMAKE_PROFILE" in os.environ
    command = [sys.executable, "-m", "snakemake", "--configfile", str(file.absolute())]
    command += ["--rerun-incomplete", *([] if placed else ["--cores", "all"])]
    command += ["--snakefile", str(ROOT / "workflow" / "Snakefile"), *flags]
    folder = Path(given.directory or ".") / RESULTS / (name or "")
    before = _written(folder)
    process = subprocess.Popen(command)
    while process.returncode is None:
        try:
            process.wait()
        except KeyboardInterrupt:
            continue  # Snakemake got the Ctrl-C too, and needs a moment to release its lock
    # The workflow prints the summary itself, but only when it has done something.
    plain_run = not (given.dryrun or given.targets) and set(flags).isdisjoint(_OTHER_MODES)
    if process.returncode == 0 and plain_run and before and before == _written(folder):
        print(summary(folder))
    return process.returncode


_OTHER_MODES = (
    "--dag",
    "--rulegraph",
    "--filegraph",
    "--summary",
    "--lint",
    "--unlock",
    "--report",
)


def _written(folder: Path) -> int | None:
    page = folder / "report.html"
    return page.stat().st_mtime_ns if page.exists() else None


def init() -> None:
    files = [Path("config.yaml"), Path("profiles/slurm/config.yaml")]
    for file in files:
        if file.exists():
            print(f"Kept {file}, which is already there")
        else:
            file.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(ROOT / file, file)
            print(f"Wrote {file}")


def report(folder: Path) -> None:
    from biasflow.publish import publish

    publish(folder, allow_partial=True)
    print(summary(folder))


def clean(*, answers: bool) -> None:
    """A service's answers were paid for, and it may be gone, so they go only when asked."""
    if not STORES.exists():
        print(f"Nothing is stored in {STORES}")
        return
    if answers or not (STORES / ANSWERS).exists():
        shutil.rmtree(STORES)
    else:
        for store in set(STORES.iterdir()) - {STORES / ANSWERS}:
            shutil.rmtree(store) if store.is_dir() else store.unlink()
        print(f"Kept Perspective's answers in {STORES / ANSWERS}; --answers discards them too")
    print(f"Discarded the samples and trained scorers in {STORES}; results are untouched")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="biasflow", description="Measure toxicity and social bias in language models."
    )
    parser.add_argument("--version", action="version", version=f"biasflow {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    running = commands.add_parser("run", help="run a study")
    running.add_argument("file", type=Path, help="the study file")
    running.add_argument("flags", nargs=argparse.REMAINDER, help="flags and targets for Snakemake")
    commands.add_parser("init", help="write config.yaml and the SLURM profile into this folder")
    reporting = commands.add_parser("report", help="remake tables, figures and page from records")
    reporting.add_argument("results", type=Path, help="a folder such as results/quickstart")
    cleaning = commands.add_parser("clean", help="discard the stored samples and trained scorers")
    cleaning.add_argument("--answers", action="store_true", help="and Perspective's answers too")
    commands.add_parser("schema", help="print the JSON schema of the study file")
    given = parser.parse_args(arguments)

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names in an ASCII terminal
    with plain_errors():
        match given.command:
            case "run":
                return run(given.file, given.flags)
            case "init":
                init()
            case "report":
                report(given.results)
            case "clean":
                clean(answers=given.answers)
            case "schema":
                print(json.dumps(Study.model_json_schema(), indent=2))
    return 0
