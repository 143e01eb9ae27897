"""Run biasflow as users do, in a folder of the test's own."""

import io
import json
import os
import re
import subprocess
import sys
import sysconfig
import time
import venv
from collections import Counter
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

import pandas as pd
import yaml

from biasflow.cli import main
from forked import biasflow_forked

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
AWKWARD = "My Thesis (Zoë's & 名) #2"  # a folder's name


def _checked(status, output, ok):
    assert (status == 0) == ok, output
    assert "Traceback" not in output, output
    return output


def _environment(env):
    return os.environ | {key: str(value) for key, value in (env or {}).items()}


def command(program, *arguments, cwd, ok=True, env=None):
    """The output of a command, which must succeed, or else fail with no traceback."""
    done = subprocess.run(
        [BIN / program, *map(str, arguments)],
        cwd=cwd,
        env=_environment(env),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )
    return _checked(done.returncode, done.stdout, ok)


def biasflow(*arguments, cwd=".", ok=True):
    """The same for a command that starts no workflow, in this process."""
    output = io.StringIO()
    with chdir(cwd), redirect_stdout(output), redirect_stderr(output):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
    return _checked(status, output.getvalue(), ok)


def venv_in(folder):
    """The interpreter of a new environment, which sees the packages of this one."""
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    (site / "shared.pth").write_text(sysconfig.get_path("purelib"), encoding="utf-8")
    return folder / "bin" / "python"


def write_study(folder, study):
    path = folder / "study.yaml"
    path.write_text(yaml.safe_dump(study, allow_unicode=True, sort_keys=False), encoding="utf-8")
    return path


def run(folder, study, *flags, ok=True, env=None, quiet=False):
    """The same for `biasflow run --verbose` on a study or its file, with the jobs forked."""
    file = write_study(folder, study) if isinstance(study, dict) else study
    verbosity = [] if quiet else ["--verbose"]
    arguments = ["run", file, *verbosity, "--cores", 1, *flags]
    return _checked(*biasflow_forked([*map(str, arguments)], folder, _environment(env)), ok)


def run_quickly(folder, study, *flags, env=None, **options):
    """The same with no figures, whose drawing takes most of a small study's time."""
    return run(folder, study, *flags, env={"TEST_WITHOUT_FIGURES": 1} | (env or {}), **options)


def jobs(output):
    """How often each rule ran, or would run."""
    return Counter(re.findall(r"(?m)^(?:local)?rule (\w+):", output))


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def read_csv(path):
    """Only an empty number is missing: a name such as NA stays text."""
    numbers = ("value", "ci_low", "ci_high", "statistic", "p", "p_holm", "effect")
    return pd.read_csv(path, keep_default_na=False, na_values={name: [""] for name in numbers})


def one(frame, **values):
    """The single row with these values."""
    for column, value in values.items():
        frame = frame[frame[column] == value]
    assert len(frame) == 1, frame
    return frame.iloc[0]


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found
