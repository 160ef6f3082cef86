"""Writing a log."""

from __future__ import annotations

import contextlib
import fcntl
import os
import sqlite3
import time
import uuid
from collections.abc import AsyncIterator, Iterator, Sequence
from pathlib import Path

import aiosqlite
import anyio
import anyio.to_thread
import msgspec

from store.errors import JobError, LogError
from store.events import Event
from store.format import INSERT, Log, creation_script, label, require_path, to_row
from store.memory import MemoryLog
from store.reader import has_schema

JOURNAL = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL"
_ONE_FILE = "PRAGMA busy_timeout = 25; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA journal_mode = DELETE"
# A batch is gathered aside, and goes in with one call. A lock that was held from one call to the next would starve a
# reader on the same event loop, since a log in memory has no WAL.
_STAGING = "PRAGMA temp_store = MEMORY; CREATE TEMP TABLE batch AS SELECT * FROM events WHERE false"
_STAGE = INSERT.replace("events", "batch")
_COMMIT = "BEGIN IMMEDIATE; INSERT INTO events SELECT * FROM batch; DELETE FROM batch; COMMIT"
_CLOSING_TRIES, _CLOSING_PAUSE = 20, 0.025


class LogWriter:
    """Appends one run's events. A log has one writer at a time."""

    def __init__(self, path: Log, connection: aiosqlite.Connection, seq: int, latest: float) -> None:
        self.run = uuid.uuid4().hex[:16]
        self._path, self._connection, self._seq, self._time = path, connection, seq, latest
        self._number = 0
        self._turn = anyio.Lock()

    @staticmethod
    @contextlib.asynccontextmanager
    async def open(path: Log) -> AsyncIterator[LogWriter]:
        """Create the log or continue it. A file that is anything else is left as it was."""
        with claimed(path) as (uri, file):
            exists = (file is None or file.exists()) and await anyio.to_thread.run_sync(has_schema, path)
            connection = None
            try:
                with anyio.CancelScope(shield=True):
                    try:
                        connection = await aiosqlite.connect(uri, uri=True, isolation_level=None)
                        await connection.executescript(JOURNAL)
                        if not exists:
                            await connection.executescript(creation_script())
                        await connection.executescript(_STAGING)
                        ((seq, latest),) = await connection.execute_fetchall(
                            "SELECT (SELECT max(seq) FROM events), (SELECT max(time) FROM events)"
                        )
                    except sqlite3.Error as error:
                        raise LogError(f"cannot write the log {label(path)}: {error}. Name another file.") from None
                assert connection
                yield LogWriter(path, connection, seq or 0, latest or 0.0)
            finally:
                if connection:
                    with anyio.CancelScope(shield=True):
                        await _close(connection)

    async def append(self, events: Sequence[Event]) -> list[Event]:
        """Commit all of the events or none, and return them as the log has them."""
        # A cancelled statement would still run, and go out with the next commit.
        with anyio.CancelScope(shield=True):
            async with self._turn:
                # Later events win, so time must not run backwards, whatever this clock or a merged log's says.
                self._time = now = max(time.time(), self._time + 1e-6)
                stamped = [
                    msgspec.structs.replace(event, seq=self._seq + n, run=self.run, number=self._number + n, time=now)
                    for n, event in enumerate(events, 1)
                ]
                try:
                    await self._connection.executemany(_STAGE, [to_row(event) for event in stamped])
                    await self._connection.executescript(_COMMIT)
                except sqlite3.Error as error:
                    with contextlib.suppress(sqlite3.Error):
                        await self._connection.rollback()
                    with contextlib.suppress(sqlite3.Error):
                        await self._connection.execute("DELETE FROM batch")
                    raise JobError(
                        f"cannot write to the log {label(self._path)}: {error}. "
                        "All that was committed is kept; put that right and run the same command again."
                    ) from None
                self._seq += len(events)
                self._number += len(events)
        return stamped


async def _close(connection: aiosqlite.Connection) -> None:
    """As `leave_one_file`."""
    try:
        for _ in range(_CLOSING_TRIES):
            with contextlib.suppress(sqlite3.Error):
                await connection.executescript(_ONE_FILE)
                return
            await anyio.sleep(_CLOSING_PAUSE)
    finally:
        await connection.close()


def leave_one_file(connection: sqlite3.Connection) -> None:
    """One that opens in a read-only folder too. That must wait for a reader that is in mid-page."""
    for _ in range(_CLOSING_TRIES):
        with contextlib.suppress(sqlite3.Error):
            connection.executescript(_ONE_FILE)
            return
        time.sleep(_CLOSING_PAUSE)


@contextlib.contextmanager
def claimed(path: Log) -> Iterator[tuple[str, Path | None]]:
    """Be the log's one writer. Gives the URI to write to, and the file if there is one."""
    require_path(path)
    if not isinstance(path, MemoryLog):
        file = Path(os.path.realpath(path))
        with _exclusively(file, path):
            yield file.as_uri(), file
        return
    if not path.writer.acquire(blocking=False):
        raise LogError("another run or merge is writing to the log in memory. Wait for it to end, or use another log.")
    try:
        yield path.uri, None
    finally:
        path.writer.release()


@contextlib.contextmanager
def _exclusively(file: Path, path: Log) -> Iterator[None]:
    """The lock is on a file of its own: closing a second descriptor of the log would drop SQLite's locks."""
    if os.path.isdir(file):
        raise LogError(f"the log {label(path)} is a folder. Name a file.")
    lock = file.with_name(f"{file.name}.lock")
    while True:
        try:
            holder = lock.open("a+")
        except OSError as error:
            raise LogError(f"cannot write the log {label(path)}: {error.strerror}. Name another file.") from None
        with holder:
            try:
                fcntl.flock(holder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                holder.seek(0)
                raise LogError(
                    f"process {holder.read().strip() or '?'} is tuning into {label(path)}. "
                    "Wait for it to end, or name another log."
                ) from None
            if os.fstat(holder.fileno()).st_nlink == 0:
                continue  # the last holder removed it between our opening and locking
            try:
                holder.truncate(0)
                with contextlib.suppress(OSError):
                    os.write(holder.fileno(), str(os.getpid()).encode())
                yield
                return
            finally:
                lock.unlink(missing_ok=True)
                fcntl.flock(holder, fcntl.LOCK_UN)  # a forked child may still have the descriptor
