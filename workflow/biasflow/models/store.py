"""The resume store of finished samples."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from biasflow.stores import Journal


class Output(NamedTuple):
    text: str | None  # None: there is no output, as against an empty one
    finish: str  # "stop", "length" or "recorded"


class Store:
    """A journal with an entry for each batch."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.outputs: dict[str, Output] = {}
        self.ran_on: dict[str, dict[str, Any]] = {}
        for batch in journal.entries():
            outputs = {key: Output(*row) for key, row in batch["outputs"].items()}
            self._take(outputs, batch["ran_on"])

    def add(self, outputs: Mapping[str, Output], ran_on: dict[str, Any]) -> None:
        self._journal.add({"ran_on": ran_on, "outputs": outputs})
        self._take(outputs, ran_on)

    def _take(self, outputs: Mapping[str, Output], ran_on: dict[str, Any]) -> None:
        self.outputs.update(outputs)
        self.ran_on.update(dict.fromkeys(outputs, ran_on))
