"""Reading a log. Readers need no event loop, never write, and are welcome while a run is writing."""

from __future__ import annotations

import contextlib
import json
import os
import sqlite3
import stat
from array import array
from collections import deque
from collections.abc import Collection, Iterator
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias

import msgspec

from stages.errors import LogError
from stages.host.forks import unforked
from store.events import Event, Json
from store.format import (
    APPLICATION_ID,
    COLUMNS,
    Log,
    MemoryLog,
    damaged,
    from_row,
    label,
    require_path,
    require_version,
)
from store.state import State, fold

#: Of tasks and models: a key for all of its targets, or a key and one target.
Keys: TypeAlias = Collection[str | tuple[str, str]]

_PAGE = 1024  # events; between pages no connection is open, so a slow reader holds nothing up

_MOST_CHECKED_BYTES = 32 << 20  # of a file whose whole structure is checked, at a few ms for each MB
_NO_SIDE_FILES = ("SQLITE_CANTOPEN", "SQLITE_READONLY_DIRECTORY", "SQLITE_IOERR_SHM")

_sound: deque[tuple[int, ...]] = deque(maxlen=16)  # files that have passed

_FAMILY = """
SELECT json_extract(body, '$.task', '$.target', '$.sizes', '$.target_definition') FROM events WHERE seq IN (
    SELECT max(seq) FROM events AS task WHERE kind = 'task' AND json_extract(body, '$.family') = ?
    GROUP BY key, target
    HAVING EXISTS (SELECT 1 FROM events WHERE key = task.key AND target = task.target AND kind = 'retime')
)"""


class Member(msgspec.Struct, frozen=True, array_like=True):
    """Of a family: as much of a task's event as says how near it is to another."""

    task: str
    target: str
    sizes: list[int]
    target_definition: Json


def _uri(path: Log) -> str:
    require_path(path)
    if isinstance(path, MemoryLog):
        return path.uri
    file = Path(path)
    try:
        status = file.stat()
    except FileNotFoundError:
        raise LogError(f"the log {label(path)} does not exist. Name one that `run` has written.") from None
    except OSError as error:
        raise LogError(f"cannot read the log {label(path)}: {error.strerror}. Name another file.") from None
    if not stat.S_ISREG(status.st_mode):
        raise LogError(f"the log {label(path)} is not a file. Name one that `run` has written.")
    if status.st_size == 1:  # SQLite would take it for empty, and write over it
        raise LogError(f"cannot read the log {label(path)}: file is not a database. Name another file.")
    return f"{file.absolute().as_uri()}?mode=ro"


def _connect(path: Log) -> sqlite3.Connection:
    connection = sqlite3.connect(uri := _uri(path), uri=True)
    try:
        connection.execute("PRAGMA application_id").fetchall()
    except sqlite3.Error as error:
        connection.close()
        # A file that was left in WAL mode needs two more beside it, which a read-only folder or a full disk refuses.
        is_refused = error.sqlite_errorname.startswith(_NO_SIDE_FILES)
        if not is_refused or isinstance(path, MemoryLog) or _has_commits_beside(path):
            raise
        return sqlite3.connect(f"{uri}&immutable=1", uri=True)
    return connection


def _has_commits_beside(path: str | os.PathLike[str]) -> bool:
    try:
        return os.path.getsize(f"{os.path.realpath(path)}-wal") > 0
    except FileNotFoundError:
        return False


@contextlib.contextmanager
def _connection(path: Log) -> Iterator[sqlite3.Connection]:
    try:
        with unforked(), contextlib.closing(_connect(path)) as connection:
            yield connection
    except sqlite3.Error as error:
        cause = str(error).partition(" with text ")[0]  # it would quote the whole event
        raise LogError(f"cannot read the log {label(path)}: {cause}. Name another file.") from None
    except UnicodeDecodeError:  # SQLite's own message, which quotes the damage
        raise damaged(path, "the schema", "it is not text") from None


def _has_schema(connection: sqlite3.Connection, path: Log) -> bool:
    query = "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    application, version, tables = connection.execute(query).fetchone()
    if (application, version, tables) == (0, 0, 0):
        return False
    if application != APPLICATION_ID:
        raise LogError(f"{label(path)} is another program's database, not a tuning log. Name another file.")
    require_version(version, path)
    if not isinstance(path, MemoryLog):
        _require_sound(connection, path)
    return True


def _require_sound(connection: sqlite3.Connection, path: str | os.PathLike[str]) -> None:
    """With a damaged index or page, SQLite leaves rows out and says nothing. A file is checked whenever it is new."""
    try:
        status = os.stat(path)
    except OSError:
        return
    file = status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns
    if status.st_size <= _MOST_CHECKED_BYTES and file not in _sound:
        (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
        if verdict != "ok":
            raise damaged(path, "the file", verdict.splitlines()[-1])
        _sound.append(file)


def has_schema(path: Log) -> bool:
    """False for an empty database, and an error for anything but that or a log."""
    with _connection(path) as connection:
        return _has_schema(connection, path)


def _rows(
    path: Log,
    columns: str,
    order: str,
    after: int,
    until: int | None,
    keys: Keys | None,
    kinds: Collection[str] | None,
) -> Iterator[tuple[Any, ...]]:
    """The rows are chosen at one moment, from the indices alone, and then fetched page by page."""
    if isinstance(keys, str):
        raise LogError(f"keys are a list of keys, not {keys!r}.")
    if not all(each is None or isinstance(each, Integral) for each in (after, until)):
        raise LogError(f"after and until are each an event's seq, not {after!r} and {until!r}.")
    tests = ["seq > :after"] * (after > 0) + ["seq <= :until"] * (until is not None)
    tests += ["kind IN (SELECT value FROM json_each(:kinds))"] * (kinds is not None)
    where = " AND ".join(tests) or "true"
    if keys is not None:
        where = f"""seq IN (
            SELECT seq FROM json_each(:keys) AS wanted CROSS JOIN events INDEXED BY events_by_key
            ON events.key = wanted.value WHERE {where}
            UNION ALL
            SELECT seq FROM json_each(:pairs) AS wanted CROSS JOIN events INDEXED BY events_by_key
            ON events.key = json_extract(wanted.value, '$[0]') AND target = json_extract(wanted.value, '$[1]')
            WHERE {where})"""
    elif kinds is not None:
        where = f"seq IN (SELECT seq FROM events INDEXED BY events_by_key WHERE {where})"
    query = f"SELECT seq FROM events WHERE {where} ORDER BY {order}"
    arguments = {
        "after": int(after),
        "until": int(until or 0),
        "keys": json.dumps([each for each in keys or () if isinstance(each, str)]),
        "pairs": json.dumps([each for each in keys or () if not isinstance(each, str)]),
        "kinds": json.dumps(list(kinds or ())),
    }
    with _connection(path) as connection:
        if not _has_schema(connection, path):
            return
        chosen = array("q", (seq for (seq,) in connection.execute(query, arguments)))
    for start in range(0, len(chosen), _PAGE):
        page = chosen[start : start + _PAGE].tolist()
        with _connection(path) as connection:
            if page == list(range(page[0], page[0] + len(page))):  # as in any log that was not merged
                query = f"SELECT {columns} FROM events WHERE seq BETWEEN ? AND ? ORDER BY seq"
                rows = connection.execute(query, [page[0], page[-1]]).fetchall()
            else:
                query = f"SELECT {columns} FROM (SELECT value FROM json_each(?)) CROSS JOIN events ON seq = value"
                rows = connection.execute(query, [json.dumps(page)]).fetchall()
        yield from rows


def read_events(path: Log, /, *, after: int = 0, until: int | None = None, keys: Keys | None = None) -> Iterator[Event]:
    """Events with `after < seq <= until` in the file's order; with `keys`, only those of these tasks and models."""
    return (from_row(row, path) for row in _rows(path, COLUMNS, "seq", after, until, keys, None))


def read_page(path: Log, after: int) -> list[Event]:
    """The first of the events with `seq > after`, if there are any."""
    query = f"SELECT {COLUMNS} FROM events WHERE seq > ? ORDER BY seq LIMIT {_PAGE}"
    with _connection(path) as connection:
        rows = (
            connection.execute(query, [min(max(after, 0), 2**63 - 1)]).fetchall()
            if _has_schema(connection, path)
            else []
        )
    return [from_row(row, path) for row in rows]


def ordered_rows(
    path: Log,
    columns: str = COLUMNS,
    *,
    until: int | None = None,
    keys: Keys | None = None,
    kinds: Collection[str] | None = None,
) -> Iterator[tuple[Any, ...]]:
    """Rows by `Event.order`, which does not depend on how logs were merged. Each comes after all that its run saw."""
    return _rows(path, columns, "time, run, number", 0, until, keys, kinds)


def history(
    path: Log, *, until: int | None = None, keys: Keys | None = None, kinds: Collection[str] | None = None
) -> Iterator[Event]:
    """Events in the order in which they are folded, so that the same events always make the same state."""
    return (from_row(row, path) for row in ordered_rows(path, until=until, keys=keys, kinds=kinds))


def replay(
    path: Log, /, *, until: int | None = None, keys: Keys | None = None, kinds: Collection[str] | None = None
) -> State:
    """The state after event `until`, by default after the last. `keys` and `kinds` leave other events unread."""
    return fold(history(path, until=until, keys=keys, kinds=kinds))


def targets_tried(path: Log, keys: Collection[str]) -> dict[str, list[str]]:
    """For each task, the targets on which it has had a trial."""
    query = "SELECT DISTINCT target FROM events WHERE key = ? AND kind = 'trial' ORDER BY target"
    with _connection(path) as connection:
        exists = _has_schema(connection, path)
        return {key: [target for (target,) in connection.execute(query, [key])] if exists else [] for key in keys}


def read_family(path: Log, family: str) -> list[Member]:
    """The tasks of a family that have had a schedule timed again, which alone can have an incumbent."""
    with _connection(path) as connection:
        rows = connection.execute(_FAMILY, [family]).fetchall() if _has_schema(connection, path) else []
    try:
        return msgspec.json.decode(f"[{','.join(text for (text,) in rows)}]", type=list[Member])
    except msgspec.DecodeError as error:
        raise damaged(path, "a task's event", error) from None
