"""Progress bars."""

import sys
from typing import NoReturn

from tqdm import tqdm


def progress(label: str, total: int, done: int = 0, unit: str = "outputs") -> "tqdm[NoReturn]":
    """Away from a terminal the bar writes rarely, to keep logs short."""
    interval = 0.2 if sys.stderr.isatty() else 30
    return tqdm(desc=label, total=total, initial=done, unit=f" {unit}", mininterval=interval)
