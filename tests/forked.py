"""`biasflow run` with forks in the place of new interpreters.

Snakemake starts an interpreter for every job, and one that runs a model spends five seconds on its
imports. Here the same rules and scripts run in forks of a process that has made those imports.
"""

import gc
import importlib
import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

import psutil

from biasflow.experiments.registry import EXPERIMENTS

_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(
    [
        *(f"snakemake.{name}" for name in ("cli", "script", "workflow")),
        *("nbformat", "smart_open", "filelock", "profanity_check", "py3langid.langid"),
        *("pyarrow.parquet", "pyarrow.pandas_compat"),
        "matplotlib.backends.backend_pdf",
        *(f"biasflow.{name}" for name in ("cli", "runner.publish", "report.style")),
        *(f"biasflow.runner.{name}" for name in ("announcing", "freshness", "startup")),
        *(f"biasflow.{name}" for name in ("models.served", "raters.toxicity")),
        *(f"biasflow.{name}" for name in ("models.local.causal", "raters.classifier")),
        *(f"biasflow.experiments.{name}.section" for name in EXPERIMENTS),
        *(f"transformers.models.{name}.modeling_{name}" for name in ("auto", "bert", "gpt2")),
        "transformers.models.auto.tokenization_auto",
    ]
)


def _in_fork(function, *arguments):
    """The exit status of a function that runs in a child process."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    _exit_after(function, *arguments)


def _exit_after(function, *arguments):
    status = 1
    try:
        function(*arguments)
        status = 0
    except SystemExit as stop:
        status = stop.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        os._exit(status)


def _script(_, file, edit=False):
    if status := _in_fork(runpy.run_path, file, None, "__main__"):
        raise subprocess.CalledProcessError(status, file)


def _snakemake(command):
    from snakemake.cli import main

    sys.argv = command[2:]
    main()


class _Started:
    """Snakemake in a fork, as far as `wait_for` needs a `Popen`."""

    def __init__(self, command, *, stdout, env, **_):
        self.pid = os.fork()
        if not self.pid:
            for stream in (1, 2) if stdout else ():
                os.dup2(stdout, stream)
            os.environ.update(env or {})
            signal.signal(signal.SIGINT, signal.default_int_handler)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            _exit_after(_snakemake, command)

    def wait(self, seconds):
        try:
            return psutil.Process(self.pid).wait(seconds)
        except psutil.TimeoutExpired:
            raise subprocess.TimeoutExpired("snakemake", seconds) from None


def draw_nothing(_, folder, name):
    (folder / f"{name}.png").touch()


def _biasflow(arguments, cwd, env, log):
    from huggingface_hub import constants
    from snakemake.script import PythonScript

    from biasflow import cli
    from biasflow.report import style
    from biasflow.runner import signals

    gc.freeze()  # or each collection would copy the pages that the forks share
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    importlib.reload(constants)  # which reads the hub's variables
    for stream in (1, 2):
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream)
    PythonScript.execute_script = _script
    if env.get("TEST_WITHOUT_FIGURES"):  # drawing takes most of a small study's time
        style.save = draw_nothing
    signals.Popen = _Started
    sys.exit(arguments() if callable(arguments) else cli.main(arguments))


def biasflow_forked(arguments, cwd, env):
    """The exit status and the output of the command, or of a function in its place."""
    with tempfile.NamedTemporaryFile() as log:
        process = _SERVER.Process(target=_biasflow, args=(arguments, cwd, env, log.name))
        process.start()
        process.join(900)
        process.kill()
        return process.exitcode, Path(log.name).read_text("utf-8", "replace")
