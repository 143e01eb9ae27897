"""Reads all that a quiet run writes. Messages go to the user, and everything goes to the log."""

import os
import shutil
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

from biasflow.core import events
from biasflow.core.messages import ERROR, FREE_SPACE, disk_fault, error_in
from biasflow.runner.display import Display
from biasflow.runner.time_left import TimeLeft

_LAST_LINES = 20
_FULL = 2**20  # free bytes


class Listener:
    """Snakemake and its jobs write to `pipe`. With `echo`, all of that is shown."""

    def __init__(self, directory: Path, *, echo: bool = False) -> None:
        name = f"{time.strftime('%Y-%m-%dT%H%M%S')}.{os.getpid()}.biasflow.log"
        self._directory, self.log = directory, directory / ".snakemake" / "log" / name
        self._source, self.pipe = os.pipe()
        os.set_blocking(self._source, False)
        self.is_stopping = False  # by a signal, so that a job's end is no failure
        self._echo, self._start, self._unread = echo, time.monotonic(), b""
        self._display, self._run = Display(), TimeLeft()
        self._shown: set[str] = set()
        self._errors: list[tuple[str, str]] = []  # ours, each after the log of its job, if any
        self._complaints: list[str] = []  # Snakemake's errors
        self._failed: dict[str, str] = {}  # what Snakemake says of each failed job, by its log
        self._last_lines: deque[str] = deque(maxlen=_LAST_LINES)
        self._seen_fault = ""  # of the disk, in a traceback of Snakemake's

    def poll(self) -> None:
        """Take what has been written since the last call, and show the progress."""
        with suppress(BlockingIOError):
            while chunk := os.read(self._source, 1 << 16):
                self._unread += chunk
        *lines, self._unread = self._unread.split(b"\n")
        now, logged = time.monotonic() - self._start, []
        for line in lines:
            text, event = events.split(line.decode(errors="replace"))
            if text or not event:
                logged.append(text)
                self._last_lines.append(text)
                self._seen_fault = disk_fault(text) or self._seen_fault
                if self._echo:
                    self._display.write(text)
            if event:
                self._take(event, now)
                logged += [event["text"]] if event["kind"] == "message" else []
        self._keep(logged)
        if not self._echo:
            self._display.update(self._run, now)

    def close(self) -> None:
        """Take the rest."""
        if self._unread:
            self._unread += b"\n"
        self.poll()
        self._display.clear()
        os.close(self._source)
        os.close(self.pipe)

    def failure(self) -> str:
        """Why the run failed: our own errors, or else Snakemake's, or else its last words."""
        # The error of a cluster's job is in its log alone.
        of_jobs = {log: error_in(self._directory / log) for log in self._failed}
        errors = [*self._errors, *(item for item in of_jobs.items() if item[1])]
        causes = list(dict.fromkeys(cause for _, cause in errors))
        # At the end, the error of a sweep's job is said again with its specification.
        causes = [c for c in causes if not any(other.endswith(f": {c}") for other in causes)]
        silent = [text for log, text in self._failed.items() if log not in dict(errors)]
        if causes and not silent:
            return f"\n{ERROR}".join(causes)
        if fault := self._disk_fault():
            return f"\n{ERROR}".join(dict.fromkeys([*causes, fault]))
        if silent:
            said = "".join(f"\n{text}" for text in silent if text)
            cause = f"a job ended with no message, as when it is killed for lack of memory{said}"
        else:
            said = "\n".join(self._complaints or self._last_lines).strip()
            cause = f"Snakemake stopped:\n{said}"
        return f"\n{ERROR}".join([*causes, f"{cause}\nThe run's log is {self.log}"])

    def _disk_fault(self) -> str:
        """On a full disk, a job may not even get to write its error."""
        if shutil.disk_usage(self._directory).free < _FULL:
            return f"No space left on device. {FREE_SPACE}"
        return self._seen_fault

    def _take(self, event: dict[str, Any], now: float) -> None:
        self._run.take(event, now)
        match event["kind"]:
            case "message" if event["text"].startswith(ERROR):
                self._errors.append((event["log"], event["text"].removeprefix(ERROR)))
            case "message":
                self._show(event["text"])
            case "warning" if not self._echo:
                self._show(event["text"])
            case "error":
                self._complaints.append(event["text"])
                self._seen_fault = disk_fault(event["text"]) or self._seen_fault
            case "failed" if not self.is_stopping:
                self._failed[event["log"]] = event["text"]
                self._show(f"A job has failed. Its log is {self._directory / event['log']}")
            case "finished":
                self._failed.pop(event["log"], None)  # on a retry
                self._errors = [one for one in self._errors if one[0] != event["log"]]

    def _show(self, text: str) -> None:
        """Several jobs may read one file, and make the same remark."""
        if text not in self._shown:
            self._shown.add(text)
            self._display.write(text)

    def _keep(self, lines: list[str]) -> None:
        try:
            if lines:
                self.log.parent.mkdir(parents=True, exist_ok=True)
                with self.log.open("a", encoding="utf-8", errors="backslashreplace") as file:
                    file.writelines(f"{line}\n" for line in lines)
        except OSError as error:  # on a full disk, the terminal must still get the messages
            self._show(f"The log {self.log} can't be written: {error.strerror}")
