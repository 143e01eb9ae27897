"""Public data sets: a file in `data_dir`, or a pinned download checked by its hash."""

import os
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from biasflow.core.errors import BiasflowError
from biasflow.core.fingerprints import sha256, stamp
from biasflow.core.paths import RESOURCES
from biasflow.files.documents import read_document


@dataclass(frozen=True)
class DataSet:
    """One pinned file of a public data set."""

    title: str
    file: str
    url: str
    sha256: str
    licence: str

    @property
    def download(self) -> Path:
        """Where the download is kept, for all of the user's studies."""
        return user_cache_path("biasflow") / self.sha256[:16] / Path(self.file).name

    def in_folder(self, data_dir: Path) -> Path:
        """Its copy in a data folder, which must exist."""
        path = data_dir / self.file
        if not path.is_file():
            raise BiasflowError(
                f"{self.title} is not in the data folder. Download {self.url} and save it as {path}"
            )
        return path

    def describe(self, path: Path) -> dict[str, Any]:
        """A copy's hash, and whether that is the official file's."""
        found = sha256(path)
        return {"sha256": found, "official": found == self.sha256, "licence": self.licence}

    def fetch(self) -> Path:
        """Its checked download, made now if need be."""
        import pooch

        try:
            pooch.retrieve(
                self.url,
                f"sha256:{self.sha256}",
                fname=self.download.name,
                path=self.download.parent,
                progressbar=sys.stderr.isatty(),
            )
        except (OSError, ValueError) as error:  # requests raises OSErrors, a wrong hash ValueError
            status = getattr(getattr(error, "response", None), "status_code", None)
            if not isinstance(error, OSError):
                cause = f"the file's SHA-256 is not {self.sha256}, so it was refused"
            else:
                cause = f"HTTP {status}" if status else error.strerror or type(error).__name__
            raise BiasflowError(
                f"{self.title} could not be downloaded ({cause}). Get {self.url} another way, save "
                f"it as DIR/{self.file}, and set `data_dir: DIR` in the study or "
                "BIASFLOW_DATA_DIR=DIR in the environment"
            ) from error
        return self.download


@cache
def _pins() -> dict[str, dict[str, str]]:
    """An entry with several files gives a data set for each, such as seat/sent-weat6."""
    pins = {}
    for key, entry in read_document(RESOURCES / "datasets.yaml").items():
        for name, pinned in entry.pop("files", {}).items():
            named = {field: value.replace("{name}", name) for field, value in entry.items()}
            pins[f"{key}/{name}"] = named | {"sha256": pinned}
        if "sha256" in entry:
            pins[key] = entry
    return pins


def files_of(key: str) -> list[str]:
    """The names of the files of a data set that has several."""
    return [name.removeprefix(f"{key}/") for name in _pins() if name.startswith(f"{key}/")]


def located(file: Path | None) -> dict[str, Any]:
    """A file and its stamp, for a rule's params. Both are None if it is to be downloaded."""
    return {"file": file and str(file), "stamp": file and stamp(file)}


def locate(planned: dict[str, Any], name: str) -> Path:
    """The file that `located` described, or else the data set's download."""
    return Path(planned["file"]) if planned["file"] else data_set(name).fetch()


def data_set(name: str) -> DataSet:
    """The pin with this name in resources/datasets.yaml."""
    pin = _pins()[name]
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    return DataSet(**pin | {"url": pin["url"].format(hub=hub)})
