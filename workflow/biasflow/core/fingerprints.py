"""Hashes that decide what is reused and what is made again."""

import hashlib
import json
from pathlib import Path

from biasflow.core.paths import PACKAGE


def digest(*parts: object) -> str:
    """A stable 64-bit hash of JSON-like values, in hexadecimal."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def sha256(path: Path) -> str:
    """The SHA-256 of a file, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def model_files(folder: Path) -> list[Path]:
    """The files of a model's folder. Subfolders hold other checkpoints, and are not loaded."""
    return sorted(p for p in folder.iterdir() if p.is_file() and not p.name.startswith("."))


def stamp(path: Path) -> str:
    """A cheap sign that a file or a model's folder may have changed.

    It also notices a replacement that is older than the results, which Snakemake's dates miss.
    """
    files = model_files(path) if path.is_dir() else [path]
    stats = [(file.name, file.stat()) for file in files]
    return digest([(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in stats])


def code(*patterns: str) -> str:
    """A hash of package files, for a rule's params: Snakemake does not watch imported modules."""
    matches = {pattern: sorted(PACKAGE.glob(pattern)) for pattern in patterns}
    if unmatched := [pattern for pattern, files in matches.items() if not files]:
        raise FileNotFoundError(f"no file in {PACKAGE} matches {', '.join(unmatched)}")
    return digest([sha256(file) for files in matches.values() for file in files])
