"""Snakemake opens a study too, and only as UTF-8. It gets a copy of one that is saved otherwise."""

import codecs
from pathlib import Path

from biasflow.core.fingerprints import digest
from biasflow.files.documents import MAX_BYTES
from biasflow.files.text import read_text

# In the working directory, which a cluster's jobs see too.
_COPIES = Path(".snakemake/studies")


def for_snakemake(file: Path, directory: Path) -> Path:
    """The file itself, or its copy beside a link back to it."""
    file = file.absolute()
    text = read_text(file, MAX_BYTES)
    if text.encode().split() == file.read_bytes().removeprefix(codecs.BOM_UTF8).split():
        return file
    copy = directory.absolute() / _COPIES / f"{digest(str(file), text)}.yaml"
    if not _link(copy).exists():
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(text, encoding="utf-8")
        _link(copy).symlink_to(file)
    return copy


def original(file: Path) -> Path:
    """The user's own file, which gives the study its name and anchors its paths."""
    return _link(file).readlink() if file.parent.match(str(_COPIES)) else file


def _link(copy: Path) -> Path:
    return copy.with_suffix(".source")
