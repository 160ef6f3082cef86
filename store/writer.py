"""Writing a log."""

from __future__ import annotations

import asyncio
import contextlib
import os
import sqlite3
import threading
import time
import uuid
import weakref
from collections.abc import AsyncIterator, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import aiosqlite
import anyio
import anyio.to_thread
import msgspec

from stages.errors import JobError, LogError
from stages.host.forks import fork_safe, unforked
from store.claims import claimed, identity_of
from store.events import Event
from store.format import VERSION, Log, content_of, creation_script, label
from store.reader import has_schema

# A change of mode rewrites the file's header, in one write. From or to DELETE it would also make a rollback journal,
# and one that a kill leaves behind shuts out every reader that may not write. The file records only WAL or not.
_TO_WAL = "PRAGMA journal_mode = MEMORY; PRAGMA journal_mode = WAL"
_ONE_FILE = "PRAGMA busy_timeout = 25; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA journal_mode = MEMORY"
SETTINGS = "PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY"
# One statement, so that runs can share a connection and no lock is held from one call to the next.
_APPEND = f"""
INSERT INTO events
SELECT NULL, :run, :number + key + 1, :time, json_extract(value, '$[0]'), {VERSION}, json_extract(value, '$[1]'),
       json_extract(value, '$[2]'), json_extract(value, '$[3]')
FROM json_each(:contents) ORDER BY key"""
_LAST_NUMBER = "SELECT coalesce(max(number), 0) FROM events WHERE run = ?"
_CLOSING_TRIES, _PAUSE = 20, 0.025


class LogWriter:
    """Appends one run's events. Any number of runs may write to a log at once, if they are in one process."""

    def __init__(self, path: Log, desk: _Desk) -> None:
        self.run = uuid.uuid4().hex[:16]
        self._path, self._desk = path, desk
        self._number = 0
        self._turn = anyio.Lock(fast_acquire=True)

    @staticmethod
    @contextlib.asynccontextmanager
    async def open(path: Log, /) -> AsyncIterator[LogWriter]:
        """Create the log or continue it. A file that is anything else is left as it was."""
        identity = identity_of(path)
        async with _changing(identity):
            desk = _desks[identity] = _desks.get(identity) or await _Desk.open(path)
            desk.writers += 1
        try:
            yield LogWriter(path, desk)
        finally:
            if _desks.get(identity) is desk:  # not in a forked child
                async with _changing(identity):
                    desk.writers -= 1
                    if not desk.writers:
                        await _desks.pop(identity).closing.aclose()

    async def append(self, events: Sequence[Event]) -> list[Event]:
        """Commit all of the events or none, and return them as the log has them."""
        if self._desk in _inherited:  # without the connection's thread
            raise LogError(f"a forked child cannot go on with its parent's run. Open the log {label(self._path)} anew.")
        # A cancelled statement would still run, unknown to the caller.
        with anyio.CancelScope(shield=True):
            async with self._turn:
                run, number, now = self.run, self._number, self._desk.now()
                contents = msgspec.json.encode([content_of(event) for event in events]).decode()
                try:
                    arguments = {"run": run, "number": number, "time": now, "contents": contents}
                    cursor = await self._desk.connection.execute(_APPEND, arguments)
                except sqlite3.Error as error:
                    raise JobError(
                        f"cannot write to the log {label(self._path)}: {cause_of(error)}. "
                        "All that was committed is kept; put that right and run the same command again."
                    ) from None
                except asyncio.CancelledError:
                    # `Task.cancel` pierces the shield. We must still learn the outcome, and the connection's thread,
                    # which other runs need, would die if it found this loop closed.
                    if self._desk not in _inherited:
                        ((self._number,),) = await self._desk.connection.execute_fetchall(_LAST_NUMBER, [run])
                    raise
                self._number += len(events)
        seq = (cursor.lastrowid or 0) - len(events)
        return [
            msgspec.structs.replace(event, seq=seq + n, run=run, number=number + n, time=now)
            for n, event in enumerate(events, 1)
        ]


@dataclass(eq=False)
class _Desk:
    """The claim on a log and the one connection that writes to it, for all of this process's runs on any event loop."""

    connection: aiosqlite.Connection
    closing: contextlib.AsyncExitStack
    latest: float
    writers: int = 0

    @staticmethod
    async def open(path: Log, /) -> _Desk:
        async with contextlib.AsyncExitStack() as closing:
            uri, file = closing.enter_context(claimed(path))
            # Not the host's own threads, which may all be busy.
            exists = (file is None or os.path.exists(file)) and await anyio.to_thread.run_sync(
                has_schema, path, limiter=anyio.CapacityLimiter(1)
            )
            try:
                options: dict[str, Any] = {"factory": _Connection, "isolation_level": None, "check_same_thread": False}
                connection = await aiosqlite.connect(uri, uri=True, **options)
                closing.push_async_callback(_close, connection)
                ((mode,),) = await connection.execute_fetchall("PRAGMA journal_mode")
                await connection.executescript(f"{_TO_WAL * (mode != 'wal')}; {SETTINGS}")
                if not exists:
                    await connection.executescript(creation_script())
                ((latest,),) = await connection.execute_fetchall("SELECT max(time) FROM events")
            except sqlite3.Error as error:
                raise LogError(f"cannot write the log {label(path)}: {cause_of(error)}. Name another file.") from None
            return _Desk(connection, closing.pop_all(), latest or 0.0)

    def now(self) -> float:
        """Later events win, so time must not run backwards, whatever this clock or a merged log's says."""
        with _clock:
            self.latest = max(time.time(), self.latest + 1e-6)
            return self.latest


class _Connection(sqlite3.Connection):
    """One that a forked child can close. Left open, it would make SQLite believe that the child holds its locks."""

    @unforked()
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        _connections.add(self)

    execute = unforked()(sqlite3.Connection.execute)
    executescript = unforked()(sqlite3.Connection.executescript)
    close = unforked()(sqlite3.Connection.close)


_clock = fork_safe(threading.Lock())
_desks: dict[Hashable, _Desk] = {}  # by the identity of a log, like the next
_changers: dict[Hashable, object] = {}
_connections: weakref.WeakSet[_Connection] = weakref.WeakSet()
_inherited: list[_Desk] = []  # aiosqlite would warn as they are freed


def _in_child() -> None:
    for connection in _connections:
        connection.close()
    _inherited.extend(_desks.values())
    _desks.clear()
    _changers.clear()


os.register_at_fork(after_in_child=_in_child)


@contextlib.asynccontextmanager
async def _changing(identity: Hashable) -> AsyncIterator[None]:
    """One at a time comes to a desk or leaves it, and is not cancelled. No lock of anyio's serves several loops."""
    with anyio.CancelScope(shield=True):
        ticket = object()
        while _changers.setdefault(identity, ticket) is not ticket:
            await anyio.sleep(_PAUSE)
        try:
            yield
        finally:
            _changers.pop(identity, None)


async def _close(connection: aiosqlite.Connection) -> None:
    """As `leave_one_file`."""
    try:
        for _ in range(_CLOSING_TRIES):
            with contextlib.suppress(sqlite3.Error):
                await connection.executescript(_ONE_FILE)
                return
            await anyio.sleep(_PAUSE)
    finally:
        await connection.close()


def start_writing(connection: sqlite3.Connection) -> None:
    if connection.execute("PRAGMA journal_mode").fetchall() != [("wal",)]:
        connection.executescript(_TO_WAL)
    connection.executescript(SETTINGS)


def leave_one_file(connection: sqlite3.Connection) -> None:
    """One that opens in a read-only folder too. That must wait for a reader that is in mid-page."""
    for _ in range(_CLOSING_TRIES):
        with contextlib.suppress(sqlite3.Error):
            connection.executescript(_ONE_FILE)
            return
        time.sleep(_PAUSE)


def cause_of(error: sqlite3.Error) -> str:
    """SQLite says that a disk is full only for ENOSPC in a plain write."""
    return f"{error}{', as when a disk or a quota is full' * ('I/O' in str(error))}"
