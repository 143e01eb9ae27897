"""A user's file as bytes or as text."""

import gzip
import re
import zlib
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from pathlib import Path

from biasflow.core.errors import BiasflowError

_REMEDY = 'save the file as UTF-8 (in Excel, as "CSV UTF-8" or xlsx)'


def unzipped(path: Path) -> Path:
    """A file's path without .gz, whose suffix says what kind of file it is."""
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def read_bytes(path: Path, limit: int) -> bytes:
    """A file's content, unzipped if it is a .gz. One of more than `limit` bytes is refused."""
    too_large = BiasflowError(f"{path}: the file is over the limit of {limit // 2**20:,} MB")
    try:
        if path.stat().st_size > limit:
            raise too_large
        if path == unzipped(path):
            return path.read_bytes()
        with gzip.open(path) as file:
            if file.seek(limit + 1) > limit:  # measured first, with nothing kept in memory
                raise too_large
            file.rewind()
            return file.read()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise BiasflowError(f"{path}: not a whole gzip file: {error}") from error
    except OSError as error:
        raise BiasflowError(f"{path}: cannot be read: {error.strerror}") from error


def read_text(path: Path, limit: int) -> str:
    """The file's text, with the line ends of Windows and old Macs made plain."""
    data = read_bytes(path, limit)
    try:
        text = data.decode("utf-16" if data[:2] in (BOM_UTF16_LE, BOM_UTF16_BE) else "utf-8")
    except UnicodeDecodeError:  # the bytes don't tell one code page from another
        raise BiasflowError(
            f"{path}: not UTF-8, nor UTF-16 with a byte order mark; {_REMEDY}"
        ) from None
    text = text.lstrip("\ufeff")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise BiasflowError(
            f"{path}, line {line}: a NUL character, as in a binary file or in UTF-16 with no byte "
            f"order mark; {_REMEDY}"
        )
    if "\n" not in text:
        return text.replace("\r", "\n")
    # Where both kinds of line end occur, those inside quoted cells are part of the text.
    return text if re.search(r"(?<!\r)\n", text) else text.replace("\r\n", "\n")
