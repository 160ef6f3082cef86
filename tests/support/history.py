"""Made-up events, for all that is a function of a log."""

import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import msgspec

from store import LogWriter, fold
from store.events import Adopted, Adoption, Retime, RunStarted, TaskDefined, Timing, Trial
from tests.support.processes import ENVIRONMENT

TARGET = "cpu:test"


def schedule(number):
    """Number 0 is every task's default."""
    return {"template": "test", "number": number}


def started(**counts):
    return RunStarted("model", TARGET, "net", counts or {"a": 1}, {}, "0")


def defined(task="a", estimate_ms=1.0, target=TARGET):
    return TaskDefined(task, target, f"task {task}", 100, {}, {}, schedule(0), estimate_ms, 50)


def trial(number, ratio=1.0, task="a", *, against=0, score=None, default_ms=None, seconds=0.1):
    timed = {"ms": ratio, "samples_ms": [ratio], "ratio": ratio, "score": score or ratio, "default_ms": default_ms}
    rival = {"incumbent": schedule(against), "incumbent_digest": f"code{against}", "incumbent_samples_ms": [1.0]}
    return Trial(task, TARGET, schedule(number), "ok", seconds, f"code{number}", **timed, **rival)


def failure(number, task="a", outcome="wrong"):
    return Trial(task, TARGET, schedule(number), outcome, 0.1, f"code{number}", reason="it is broken")


def retime(scores, winner, task="a", default_ms=None):
    """`scores` are by schedule number, the challenger's first."""
    timings = [Timing(schedule(n), f"code{n}", [score], score, n == winner) for n, score in scores.items()]
    return Retime(task, TARGET, timings[0].schedule, "ok", 0.1, timings, default_ms=default_ms)


def adoption(number, tuned_ms, replaces=(), model="model"):
    return Adoption(
        model, TARGET, True, None, {"a": Adopted(schedule(number), f"code{number}")}, 1.0, tuned_ms, list(replaces)
    )


def stamped(events, run="run"):
    return [msgspec.structs.replace(each, seq=n, run=run, number=n, time=float(n)) for n, each in enumerate(events, 1)]


def state_after(*events):
    return fold(stamped(events))


async def write(path, events):
    async with LogWriter.open(path) as writer:
        return await writer.append(events)


_WRITER = """
import os, sys, anyio
from store import LogWriter
from tests.support.history import started
async def main():
    async with LogWriter.open(sys.argv[1]) as writer:
        while True:
            await writer.append([started()])
            print(flush=True)
            if not (line := sys.stdin.readline()):
                return
            exec(line)
anyio.run(main)"""


@contextmanager
def writing(log):
    """Another process that holds the log. It commits an event at once, and one after each line of Python on stdin."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([sys.executable, "-c", _WRITER, log], env=ENVIRONMENT, **pipes) as process:
        assert process.stdout.readline()
        yield process


def edit(log, statement, *values):
    with closing(sqlite3.connect(log)) as connection, connection:
        for (trigger,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
            connection.execute(f"DROP TRIGGER {trigger}")
        assert connection.execute(statement, values).rowcount


def rewrite(log, event, field, value):
    edit(log, "UPDATE events SET body = json_set(body, ?, json(?)) WHERE seq = ?", f"$.{field}", value, event.seq)
