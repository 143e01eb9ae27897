"""What each file of a results folder was made from.

Dates and names prove nothing once files have been copied or restored. So each file that a job
writes gets an entry with its own hash, and with the hashes of the job's inputs, settings and code.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from biasflow.core.fingerprints import content_hash
from biasflow.files.artifacts import write_json

ENTRIES = "work/lineage"


class Step(NamedTuple):
    """A job, as the study asks for it now. Its paths are within the results folder."""

    inputs: list[str]
    outputs: list[str]
    settings: str  # a hash, as is the next
    code: str


class Entry(BaseModel):
    """Where one file came from."""

    sha256: str
    inputs: dict[str, str | None]
    settings: str
    code: str


class Lineage:
    """The entries of a folder: those in work/, or else the `archived` ones of its manifest."""

    def __init__(self, folder: Path, archived: Mapping[str, object] | None = None) -> None:
        self._folder, self._archived = folder, archived

    def entry(self, path: str) -> Entry | None:
        """A file's entry, unless that is missing or damaged."""
        with suppress(FileNotFoundError, ValueError):
            if self._archived is not None:
                return Entry.model_validate(self._archived.get(path))
            return Entry.model_validate_json(self._place(path).read_bytes())
        return None

    @contextmanager
    def recording(self, step: Step) -> Iterator[None]:
        """Forget a job's earlier outputs, and give the new ones their entries if it succeeds."""
        for path in step.outputs:
            self._place(path).unlink(missing_ok=True)
        inputs = {path: self._hash(path) for path in step.inputs}
        yield
        for path in step.outputs:
            if sha256 := self._hash(path):
                entry = Entry(sha256=sha256, inputs=inputs, settings=step.settings, code=step.code)
                write_json(entry.model_dump(), self._place(path))

    def is_current(self, step: Step) -> bool:
        """Whether a job's outputs are what it made, with these settings, of these very inputs."""
        inputs = {path: self._hash(path) for path in step.inputs}
        return all(
            (entry := self.intact(path))
            and (entry.inputs, entry.settings, entry.code) == (inputs, step.settings, step.code)
            for path in step.outputs
        )

    def intact(self, path: str) -> Entry | None:
        """A file's entry, if the file is the one that it describes."""
        entry = self.entry(path)
        return entry if entry and entry.sha256 == self._hash(path) else None

    def is_consistent(self, path: str) -> bool:
        """Whether a file is intact, and nothing that it comes from has since become another."""
        entries = self.ancestry([path])
        return bool(self.intact(path)) and all(
            source in entries and entries[source].sha256 == sha256
            for entry in entries.values()
            for source, sha256 in entry.inputs.items()
        )

    def ancestry(self, paths: Iterable[str]) -> dict[str, Entry]:
        """The entries of these files, and of all that they were made from."""
        found: dict[str, Entry] = {}
        waiting = list(paths)
        while waiting:
            if (path := waiting.pop()) not in found and (entry := self.entry(path)):
                found[path] = entry
                waiting += entry.inputs
        return dict(sorted(found.items()))

    def _hash(self, path: str) -> str | None:
        """A file of work/ that was deleted to save space still counts as what it was."""
        if (file := self._folder / path).exists():
            return content_hash(file)
        entry = self.entry(path) if path.startswith("work/") else None
        return entry.sha256 if entry else None

    def _place(self, path: str) -> Path:
        return self._folder / ENTRIES / f"{path}.json"
