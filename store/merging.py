"""One log out of many."""

from __future__ import annotations

import contextlib
import os
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any

from stages.errors import JobError, LogError
from stages.host.forks import unforked
from store.claims import claimed
from store.events import Calibration, Mix, Retime, Sensitivity, TaskDefined, Trial, Twin
from store.format import (
    COLUMNS,
    INSERT,
    Log,
    creation_script,
    damaged,
    from_row,
    label,
    require_path,
    resealed,
    upgrade_script,
)
from store.reader import has_schema, ordered_rows
from store.state import State
from store.writer import cause_of, leave_one_file, start_writing

_UNFIT = "SQLITE_READONLY", "SQLITE_CORRUPT"  # the file is at fault, and not the disk
_FIND = "SELECT time, version, body FROM events WHERE run = ? AND number = ?"


def merge(out: Log, logs: Iterable[Log]) -> int:
    """Append to `out` each event of `logs` that it lacks, all of them or none, and return how many.

    `out` is created if need be. A log that a run is writing gives what has been committed so far.
    """
    require_path(out)
    if isinstance(logs, str | bytes) or not isinstance(logs, Iterable):
        raise LogError(f"logs are a list of the logs to merge, not {logs!r}.")
    sources = list(logs)
    for log in sources:
        has_schema(log)
    with unforked(), claimed(out) as (uri, file):
        is_new = file is not None and not file.exists()
        is_log = not is_new and has_schema(out)
        try:
            with contextlib.closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as connection:
                start_writing(connection)
                try:
                    ((version,),) = connection.execute("PRAGMA user_version")
                    connection.executescript(upgrade_script(version) if is_log else creation_script())
                    return _append(connection, out, [log for log in sources if log is not out])
                finally:
                    connection.rollback()
                    leave_one_file(connection)
        except BaseException as error:
            if file and is_new:
                for ending in ("", "-wal", "-shm"):
                    with contextlib.suppress(OSError):
                        os.remove(f"{file}{ending}")
            if isinstance(error, sqlite3.Error):
                if not hasattr(error, "sqlite_errorname"):  # it is Python's own
                    raise damaged(out, "an event", "it is not text") from None
                raise (LogError if error.sqlite_errorname.startswith(_UNFIT) else JobError)(
                    f"cannot write to the log {label(out)}: {cause_of(error)}. "
                    "Nothing was merged; put that right and try again."
                ) from None
            raise


def _append(connection: sqlite3.Connection, out: Log, logs: Iterable[Log]) -> int:
    connection.execute("BEGIN IMMEDIATE")
    (before,) = connection.execute("SELECT coalesce(max(seq), 0) FROM events").fetchone()
    seq = before
    for log in logs:
        for _, run, number, time, version, text, _, kind, key, target in _sound_rows(log):
            held, body = connection.execute(_FIND, (run, number)).fetchone(), resealed(text)
            if held is None:
                seq += 1
                connection.execute(INSERT, (seq, run, number, time, kind, version, key, target, body))
            elif held != (time, version, body):
                raise LogError(
                    f"event {number} of the run {run} is not the same in {label(log)} as in another of the logs, so "
                    f"one of them has been edited. Nothing was merged into {label(out)}; leave that one out."
                )
    connection.commit()
    return int(seq - before)


def _sound_rows(log: Log) -> Iterator[tuple[Any, ...]]:
    """Nothing can be taken out of a log again, so nothing may go in that would stop it from being replayed.

    Rows are copied as they are, with any fields that this release does not know.
    """
    defined, studied = set[tuple[str, str]](), State()
    for row in ordered_rows(log, f"{COLUMNS}, kind, key, target"):
        event = from_row(row[:-3], log)
        if isinstance(event, TaskDefined):
            defined.add((event.task, event.target))
        elif isinstance(event, Trial | Twin | Retime) and (event.task, event.target) not in defined:
            raise LogError(f"event {event.seq} of {label(log)} is about a task that it does not define. Leave it out.")
        elif isinstance(event, Calibration | Sensitivity | Mix):
            studied.apply(event)
        yield row
