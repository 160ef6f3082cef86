"""Killing a tuning process at a chosen moment, and checking what it leaves."""

import contextlib
import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from pipeline.policy.verification import verify
from store import read_events
from tests.support.injection import repeated
from tests.support.processes import ENVIRONMENT, PATIENCE, children, eventually, is_running

# It prints each event once the Tuner says that it is committed.
_TUNE = """
import json, sys, anyio, pipeline
async def main():
    async with pipeline.Tuner(sys.argv[1], log=sys.argv[2], trials=int(sys.argv[3]), threads=1, repeat=3, min_gain=0,
                              timeout=60) as tuner:
        async for event in tuner:
            print(json.dumps(event.to_json()), flush=True)
anyio.run(main)"""


@dataclass(frozen=True)
class Kill:
    landed: bool  # or the run had ended by itself
    held_the_log: bool
    orphan_seconds: float


def _holds(process, log):
    with contextlib.suppress(OSError):
        return Path(f"{log}.lock").read_text().strip() == str(process.pid)
    return False


def _events(log):
    return list(read_events(log)) if log.exists() else []


def tune_until(model, log, trials, cue, delay=0.0):
    """Kill it `delay` seconds after its `launch`, its `claim` on the log or an event of that kind. Or never."""
    before, lines = _events(log), []
    command = [sys.executable, "-c", _TUNE, model, log, str(trials)]
    with subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True) as process:
        while cue == "claim" and not _holds(process, log) and process.poll() is None:
            time.sleep(0.0002)
        while cue not in ("launch", "claim") and (line := process.stdout.readline()):
            lines.append(line)
            if json.loads(line)["kind"] == cue:
                break
        time.sleep(delay)
        workers = set()
        if cue and process.poll() is None:
            process.send_signal(signal.SIGSTOP)  # so that it starts no worker between our look and its death
            with contextlib.suppress(ChildProcessError):
                os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            workers = children(process.pid)
            process.kill()
        assert process.wait(PATIENCE) in (0, -signal.SIGKILL)
        death = time.monotonic()
        eventually(lambda: not any(map(is_running, workers)))
        kill = Kill(process.returncode != 0, _holds(process, log), time.monotonic() - death)
        lines += process.stdout.readlines()
    _check(log, before, [json.loads(line) for line in lines if line.endswith("\n")])
    return kill


def _check(log, before, announced):
    events = _events(log)
    assert events[: len(before)] == before, "an earlier run's event was lost"
    kept = [json.loads(json.dumps(event.to_json())) for event in events[len(before) :]]
    assert kept[: len(announced)] == announced, "a committed event was lost"
    assert not repeated(events), "a trial was recorded twice"
    if log.exists():
        with contextlib.closing(sqlite3.connect(f"{log.as_uri()}?mode=ro", uri=True)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        verification = verify(log)
        assert (verification.difference, verification.skipped) == (None, [])
