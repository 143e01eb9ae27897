"""A run's one progress display: redrawn in a terminal or a notebook, and a few lines elsewhere."""

import shutil
import sys

from tqdm import tqdm

from biasflow.runner.duration import in_words
from biasflow.runner.time_left import TimeLeft

_BAR = 20  # letters
_REDRAW, _NEW_LINE = 0.5, 60  # seconds


class Display:
    """Writes to standard error, with messages above the progress."""

    def __init__(self) -> None:
        self._redraws = sys.stderr.isatty() or "ipykernel" in sys.modules
        self._due = 0.0 if self._redraws else _NEW_LINE
        self._width = 0  # of the line that is drawn

    def write(self, text: str) -> None:
        """Show a message."""
        self.clear()
        print(text, file=sys.stderr, flush=True)

    def clear(self) -> None:
        """Take the progress off the screen."""
        if self._width:
            print(f"\r{' ' * self._width}\r", end="", file=sys.stderr, flush=True)
            self._width = 0

    def update(self, run: TimeLeft, now: float) -> None:
        """Show the progress at so many seconds into the run, if that is due."""
        if now < self._due or not run.has_jobs:
            return
        seconds, share, doing = run.seconds(now), run.share, run.doing
        left = "time left not yet known" if seconds is None else f"about {in_words(seconds)} left"
        line = f"{int(100 * share)}% in {tqdm.format_interval(now)}, {left}"
        if doing:
            line += f" ({doing})"
        if self._redraws:
            line = f"[{'#' * int(_BAR * share):{_BAR}}] {line}"
            line = line[: shutil.get_terminal_size((120, 0)).columns - 1]
            print(f"\r{line:{self._width}}", end="", file=sys.stderr, flush=True)
            self._width, self._due = len(line), now + _REDRAW
        else:
            self.write(line)
            self._due = now + max(_NEW_LINE, now / 4)  # so that a long run's log stays short
