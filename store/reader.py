"""Reading a log. Readers need no event loop, never write, and are welcome while a run is writing."""

from __future__ import annotations

import contextlib
import json
import sqlite3
import stat
from collections.abc import Collection, Iterator
from pathlib import Path

from store.errors import LogError
from store.events import Event
from store.format import APPLICATION_ID, SELECT, LogPath, from_row, label, require_path, require_version
from store.state import State, fold

_PAGE = 4096  # events; between pages no connection is open, so a slow reader holds nothing up


@contextlib.contextmanager
def _connection(path: LogPath) -> Iterator[sqlite3.Connection]:
    require_path(path)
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
    try:
        with contextlib.closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as connection:
            yield connection
    except sqlite3.Error as error:
        raise LogError(f"cannot read the log {label(path)}: {error}. Name another file.") from None


def _has_schema(connection: sqlite3.Connection, path: LogPath) -> bool:
    query = "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    application, version, tables = connection.execute(query).fetchone()
    if (application, version, tables) == (0, 0, 0):
        return False
    if application != APPLICATION_ID:
        raise LogError(f"{label(path)} is another program's database, not a tuning log. Name another file.")
    require_version(version, path)
    return True


def has_schema(path: LogPath) -> bool:
    """False for an empty database, and an error for anything but that or a log."""
    with _connection(path) as connection:
        return _has_schema(connection, path)


def read_events(
    path: LogPath, *, after: int = 0, until: int | None = None, keys: Collection[str] | None = None
) -> Iterator[Event]:
    """Events with `after < seq <= until` in order; with `keys`, only those of these tasks and models."""
    query = f"{SELECT} WHERE seq > :after AND (:until IS NULL OR seq <= :until)"
    if keys is not None:
        query += " AND seq IN (SELECT seq FROM events WHERE key IN (SELECT value FROM json_each(:keys)))"
    while True:
        with _connection(path) as connection:
            arguments = {"after": after, "until": until, "keys": json.dumps(list(keys or ()))}
            exists = _has_schema(connection, path)
            rows = connection.execute(f"{query} ORDER BY seq LIMIT {_PAGE}", arguments).fetchall() if exists else []
        yield from (from_row(row, path) for row in rows)
        if len(rows) < _PAGE:
            return
        after = rows[-1][0]


def replay(path: LogPath, *, until: int | None = None, keys: Collection[str] | None = None) -> State:
    """The state after event `until`, by default after the last."""
    return fold(read_events(path, until=until, keys=keys))
