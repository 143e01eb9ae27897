"""The resume store: finished samples, kept outside the outputs that Snakemake deletes."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from filelock import FileLock, Timeout

from biasflow.jobs import say


class Output(NamedTuple):
    text: str | None  # None: there is no output, as against an empty one
    finish: str  # "stop", "length" or "recorded"


class Store:
    """An append-only file with one line of JSON for each batch."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.outputs: dict[str, Output] = {}
        self.ran_on: dict[str, dict[str, Any]] = {}
        file.seek(0)
        whole = 0
        for line in file:
            if not line.endswith(b"\n"):
                break
            whole += len(line)
            try:
                batch = json.loads(line)
            except ValueError:
                say(f"A damaged batch in {file.name} is passed over, and sampled again")
                continue
            self._take(
                {key: Output(*row) for key, row in batch["outputs"].items()}, batch["ran_on"]
            )
        file.truncate(whole)  # a kill or a full disk may have cut the last line short

    def add(self, outputs: Mapping[str, Output], ran_on: dict[str, Any]) -> None:
        self._file.write(json.dumps({"ran_on": ran_on, "outputs": outputs}).encode() + b"\n")
        self._file.flush()
        os.fsync(self._file.fileno())
        self._take(outputs, ran_on)

    def _take(self, outputs: Mapping[str, Output], ran_on: dict[str, Any]) -> None:
        self.outputs.update(outputs)
        self.ran_on.update(dict.fromkeys(outputs, ran_on))


@contextmanager
def open_store(path: Path) -> Iterator[Store]:
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_suffix(".lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        say(f"Waiting for another run that is adding to {path}")
        lock.acquire()
    try:
        with path.open("a+b") as file:
            yield Store(file)
    finally:
        lock.release()
