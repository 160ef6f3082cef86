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
from store.format import INSERT, LogPath, creation_script, label, require_path, to_row
from store.reader import has_schema


class LogWriter:
    """Appends one run's events. A log has one writer at a time."""

    def __init__(self, path: LogPath, connection: aiosqlite.Connection, seq: int, latest: float) -> None:
        self.run = uuid.uuid4().hex[:16]
        self._path, self._connection, self._seq, self._time = path, connection, seq, latest
        self._number = 0
        self._turn = anyio.Lock()

    @staticmethod
    @contextlib.asynccontextmanager
    async def open(path: LogPath) -> AsyncIterator[LogWriter]:
        """Create the log or continue it. A file that is anything else is left as it was."""
        require_path(path)
        file = Path(os.path.realpath(path))
        with _exclusively(file, path):
            exists = file.exists() and await anyio.to_thread.run_sync(has_schema, path)
            connection = None
            try:
                with anyio.CancelScope(shield=True):
                    try:
                        connection = await aiosqlite.connect(file, isolation_level=None)
                        await connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
                        if not exists:
                            await connection.executescript(creation_script())
                        last = await connection.execute_fetchall(
                            "SELECT seq, time FROM events ORDER BY seq DESC LIMIT 1"
                        )
                    except sqlite3.Error as error:
                        raise LogError(f"cannot write the log {label(path)}: {error}. Name another file.") from None
                seq, latest = next(iter(last), (0, 0.0))
                assert connection
                yield LogWriter(path, connection, seq, latest)
            finally:
                if connection:
                    with anyio.CancelScope(shield=True):
                        await _close(connection)

    async def append(self, events: Sequence[Event]) -> list[Event]:
        """Commit all of the events or none, and return them as the log has them."""
        # A cancelled statement would still run, and go out with the next commit.
        with anyio.CancelScope(shield=True):
            async with self._turn:
                # Later events win, so time must not run backwards when the clock is set back.
                self._time = now = max(time.time(), self._time + 1e-6)
                stamped = [
                    msgspec.structs.replace(event, seq=self._seq + n, run=self.run, number=self._number + n, time=now)
                    for n, event in enumerate(events, 1)
                ]
                try:
                    await self._connection.execute("BEGIN IMMEDIATE")
                    await self._connection.executemany(INSERT, [to_row(event) for event in stamped])
                    await self._connection.commit()
                except sqlite3.Error as error:
                    with contextlib.suppress(sqlite3.Error):
                        await self._connection.rollback()
                    raise JobError(
                        f"cannot write to the log {label(self._path)}: {error}. "
                        "All that was committed is kept; put that right and run the same command again."
                    ) from None
                self._seq += len(events)
                self._number += len(events)
        return stamped


async def _close(connection: aiosqlite.Connection) -> None:
    """Leave one file, which opens in a read-only folder too. That must wait for a reader that is in mid-page."""
    try:
        for _ in range(20):
            with contextlib.suppress(sqlite3.Error):
                await connection.executescript(
                    "PRAGMA busy_timeout = 25; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA journal_mode = DELETE"
                )
                return
            await anyio.sleep(0.025)
    finally:
        await connection.close()


@contextlib.contextmanager
def _exclusively(file: Path, path: LogPath) -> Iterator[None]:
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
