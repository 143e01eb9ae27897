"""What the processes of a quiet run tell the one that has the terminal.

An event is a marked line of JSON on standard error. All else that is written there goes to the log.
"""

import json
import os
from contextlib import suppress
from typing import Any

LISTENING = "BIASFLOW_EVENTS"  # in the environment, where somebody reads the events
MARK = "\x1ebiasflow "


def has_listener() -> bool:
    """Whether this process is part of a run whose output is sorted."""
    return LISTENING in os.environ


def send(kind: str, **values: Any) -> None:
    """Send an event, if it is listened for. One write keeps it apart from those of other jobs."""
    if has_listener():
        line = f"{MARK}{json.dumps({'kind': kind, **values})}\n".encode()
        with suppress(BrokenPipeError):
            while line:
                line = line[os.write(2, line) :]


def split(line: str) -> tuple[str, dict[str, Any] | None]:
    """A line's plain text and its event, which may follow an unfinished progress bar."""
    text, mark, event = line.partition(MARK)
    try:
        return text, json.loads(event) if mark else None
    except ValueError:  # another job wrote into a long event
        return text, {"kind": "message", "text": event, "log": ""}
