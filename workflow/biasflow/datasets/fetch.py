"""Public data sets: a file in `data_dir`, or a pinned download checked by its hash."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from biasflow.datasets.documents import read_document
from biasflow.errors import BiasflowError
from biasflow.paths import RESOURCES


@dataclass(frozen=True)
class DataSet:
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
        path = data_dir / self.file
        if not path.is_file():
            raise BiasflowError(
                f"{self.title} is not in the data folder. Download {self.url} and save it as {path}"
            )
        return path

    def fetch(self) -> Path:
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


def data_set(name: str) -> DataSet:
    pin = read_document(RESOURCES / "datasets.yaml")[name]
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    return DataSet(**pin | {"url": pin["url"].format(hub=hub)})
