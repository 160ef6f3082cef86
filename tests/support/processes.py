"""Watching the processes that a test has started."""

import contextlib
import os
import time
from pathlib import Path

PATIENCE = 60  # seconds; only a hang takes this long
ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}


def _status(pid):
    """Its state and its parent, or None once it has gone."""
    with contextlib.suppress(OSError):
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
        return state, int(parent)
    return None


def is_running(pid):
    return (status := _status(pid)) is not None and status[0] != "Z"


def children(parent=None):
    pids = (int(name) for name in os.listdir("/proc") if name.isdigit())
    return {pid for pid in pids if (status := _status(pid)) and status[1] == (parent or os.getpid())}


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result
