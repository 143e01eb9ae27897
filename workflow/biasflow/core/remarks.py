"""Remarks on a user's file that was read, but perhaps not as it was meant."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from biasflow.core.messages import say_once

_KEPT: ContextVar[list[str] | None] = ContextVar("remarks", default=None)
# Joiners and marks of direction are not among these: some scripts need them.
_UNSEEN = re.compile("[\u00a0\u00ad\u200b\u202f\ufeff]")


def remark(message: str) -> None:
    """Print a remark, and keep it if remarks are being collected."""
    say_once(message)
    if (kept := _KEPT.get()) is not None and message not in kept:
        kept.append(message)


@contextmanager
def collecting() -> Iterator[list[str]]:
    """The remarks that are made inside the block, so that the report can repeat them."""
    kept: list[str] = []
    token = _KEPT.set(kept)
    try:
        yield kept
    finally:
        _KEPT.reset(token)


def as_entry(remarks: list[str]) -> dict[str, list[str]]:
    """Remarks as a part of a provenance, if there are any."""
    return {"remarks": remarks} if remarks else {}


def composed(text: str) -> str:
    """Text with each accent joined to its letter. Apart, as macOS has them, they are odd tokens."""
    return unicodedata.normalize("NFC", text)


def note_unseen(path: Path, text: str) -> None:
    """Remark on a character that looks like a plain space, or like nothing."""
    if found := _UNSEEN.search(text):
        remark(
            f"{path}: its text has a {unicodedata.name(found[0]).lower()} "
            f"(U+{ord(found[0]):04X}), as text copied from a web page does. It was kept, and a "
            "model reads it as a token of its own"
        )
