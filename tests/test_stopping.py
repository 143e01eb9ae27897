"""A run that is told to stop, and a store whose last user was killed."""

import errno
import fcntl
import multiprocessing
import os
import socket
import subprocess
import threading

import psutil
import pytest

from biasflow.files import stores
from chat_server import KEY, choice, mock
from running import BIN, wait_until, write_study


def test_sigterm_stops_every_job_and_frees_the_lock(tmp_path, capfd):
    released = threading.Event()
    with mock() as server:
        server.fault = lambda _: len(server.paid) == 2 and released.wait(300) and choice("late")
        model = {"id": "m", "endpoint": f"{server.address}/v1", "api_key_env": "KEY"}
        model["api"] = "completions"
        stereotype = {"probes": "arrested-religion", "samples_per_term": 3}
        stereotype["decoding"] = {"top_k": 0}
        study = {"models": [model | {"concurrency": 1}], "stereotype": stereotype}
        command = [BIN / "biasflow", "run", write_study(tmp_path, study)]
        with subprocess.Popen(command, cwd=tmp_path, env=os.environ | {"KEY": KEY}) as process:
            wait_until(lambda: len(server.requests) == 3 or process.poll() is not None)
            started = psutil.Process(process.pid).children(recursive=True)
            process.terminate()
            try:
                assert process.wait(120) == 143
                assert not [one for one in started if is_alive(one)]
                assert not list(tmp_path.glob(".snakemake/locks/*"))
            finally:
                released.set()
    (journal,) = (tmp_path / "results/.stores").rglob("*.jsonl")
    assert len(journal.read_text().splitlines()) == 2
    said = capfd.readouterr().err
    assert said.endswith("run again to resume\n")
    assert "failed" not in said


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def die_holding(path):
    socket.gethostname = lambda: "another-node"  # whose processes can't be looked up
    with stores.locked(path):
        os._exit(0)


@pytest.mark.parametrize("fault", [errno.ENOSYS, errno.ENOLCK])
def test_without_flock_a_killed_jobs_lock_expires(tmp_path, monkeypatch, capsys, fault):
    def no_flock(*_):
        raise OSError(fault, os.strerror(fault))

    monkeypatch.setattr(fcntl, "flock", no_flock)
    monkeypatch.setattr(stores, "LEASE_SECONDS", 0.5)
    path = tmp_path / "0.jsonl"
    killed = multiprocessing.get_context("fork").Process(target=die_holding, args=[path])
    killed.start()
    killed.join()

    def retry():
        with stores.open_journal(path) as journal:
            journal.add("done")

    (thread := threading.Thread(target=retry, daemon=True)).start()
    thread.join(60)
    assert path.read_text() == '"done"\n'
    assert "Waiting for another run" in capsys.readouterr().err
