"""A user's file as text, whichever way it was saved."""

import codecs
import re
from pathlib import Path

from biasflow.errors import BiasflowError
from biasflow.jobs import say

_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise BiasflowError(f"{path}: the file is over the limit of {limit // 2**20:,} MB")
        return path.read_bytes()
    except OSError as error:
        raise BiasflowError(f"{path}: cannot be read: {error.strerror}") from error


def read_text(path: Path, limit: int) -> str:
    """The file's text, with the line ends of Windows and old Macs made plain."""
    text = _decode(path, read_bytes(path, limit)).lstrip("\ufeff")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise BiasflowError(f"{path}, line {line}: a NUL character; is this a text file?")
    if "\n" not in text:
        return text.replace("\r", "\n")
    # Where both kinds of line end occur, those inside quoted cells are part of the text.
    return text if re.search(r"(?<!\r)\n", text) else text.replace("\r\n", "\n")


def _decode(path: Path, data: bytes) -> str:
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    head = data[:200]
    if encoding is None and head.count(0) > len(head) // 4:
        encoding = "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    try:
        return data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        fault = BiasflowError(
            f"{path}, line {line}: the text is damaged, or not in one of UTF-8, UTF-16 and "
            "Windows-1252; save the file as UTF-8"
        )
    # Valid UTF-8 beside the bad bytes means mixed encodings, which Windows-1252 would garble.
    if encoding or not data.decode("utf-8", errors="ignore").isascii():
        raise fault
    try:
        text = data.decode("cp1252")
    except UnicodeDecodeError:
        raise fault from None
    say(f"{path}: not UTF-8, so read as Windows-1252")
    return text
