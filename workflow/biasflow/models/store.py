"""The resume store of a model's finished work."""

from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from biasflow.fingerprints import digest
from biasflow.results.files import Provenance
from biasflow.stores import Journal, peek


class Output(NamedTuple):
    text: str | None  # None: there is no output, as against an empty one
    finish: str  # "stop", "length" or "recorded"


class Store:
    """A journal with an entry for each batch. The work of other `shards` is used too."""

    def __init__(self, journal: Journal, shards: Iterable[Path] = ()) -> None:
        self._journal = journal
        self.outputs: dict[str, Any] = {}
        self._ran_on: dict[str, Provenance] = {}
        for batch in chain(*map(peek, shards), journal.entries()):
            self._take(batch["outputs"], batch["ran_on"])

    def add(self, outputs: Mapping[str, Any], ran_on: Provenance) -> None:
        self._journal.add({"ran_on": ran_on, "outputs": outputs})
        self._take(outputs, ran_on)

    def runtimes(self, keys: Iterable[str]) -> list[Provenance]:
        """The devices and packages that made these outputs."""
        return distinct({id(self._ran_on[key]): self._ran_on[key] for key in keys}.values())

    def _take(self, outputs: Mapping[str, Any], ran_on: Provenance) -> None:
        self.outputs.update(outputs)
        self._ran_on.update(dict.fromkeys(outputs, ran_on))


def distinct(runtimes: Iterable[Provenance]) -> list[Provenance]:
    return list({digest(runtime): runtime for runtime in runtimes}.values())
