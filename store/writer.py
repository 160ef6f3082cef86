"""Writing a log."""

from __future__ import annotations

import asyncio
import contextlib
import os
import sqlite3
import threading
import time
import uuid
import warnings
import weakref
from collections.abc import AsyncIterator, Callable, Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import aiosqlite
import anyio
import anyio.to_thread
import msgspec

from stages.errors import JobError, LogError, PipelineError
from stages.host.forks import fork_safe, unforked
from store.claims import claimed, identity_of
from store.events import Event
from store.format import VERSION, Log, MemoryLog, content_of, creation_script, label, upgrade_script
from store.reader import has_schema
from store.recovery import Spool, Watch, spare_file

Result = TypeVar("Result")

# A change of mode rewrites the file's header, in one write. From or to DELETE it would also make a rollback journal,
# and one that a kill leaves behind shuts out every reader that may not write. The file records only WAL or not.
_TO_WAL = "PRAGMA journal_mode = MEMORY; PRAGMA journal_mode = WAL"
_CHECKPOINT = "PRAGMA busy_timeout = 25; PRAGMA wal_checkpoint(TRUNCATE)"
_ONE_FILE = f"{_CHECKPOINT}; PRAGMA journal_mode = MEMORY"
SETTINGS = "PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY"
# One statement, so that runs can share a connection and no lock is held from one call to the next.
_APPEND = f"""
INSERT INTO events
SELECT NULL, :run, :number + key + 1, :time, json_extract(value, '$[0]'), {VERSION}, json_extract(value, '$[1]'),
       json_extract(value, '$[2]'), json_extract(value, '$[3]')
FROM json_each(:contents) ORDER BY key"""
_LAST_NUMBER = "SELECT coalesce(max(number), 0) FROM events WHERE run = ?"
_LATEST = "SELECT max(time) FROM events"
_CLOSING_TRIES, _PAUSE = 20, 0.025
_SETTLING = 0.1  # seconds, for the `rm -r` or the `cp` that is under way to end
_GONE = "was deleted, renamed or replaced during the run"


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
            desk = next((each for each in tuple(_desks) if each.identity == identity), None) or await _Desk.open(path)
            _desks.add(desk)
            desk.writers += 1
        try:
            yield LogWriter(path, desk)
        finally:
            if desk in _desks:  # not in a forked child
                async with _changing(desk.identity):
                    desk.writers -= 1
                    if not desk.writers:
                        _desks.remove(desk)
                        await desk.close()

    async def append(self, events: Sequence[Event]) -> list[Event]:
        """Commit all of the events or none, and return them as the log has them."""
        if self._desk in _inherited:  # without the connection's thread
            raise LogError(f"a forked child cannot go on with its parent's run. Open the log {label(self._path)} anew.")
        # A cancelled statement would still run, unknown to the caller.
        with anyio.CancelScope(shield=True):
            async with self._turn, self._desk.in_place() as connection:
                run, number, now = self.run, self._number, self._desk.now()
                contents = msgspec.json.encode([content_of(event) for event in events]).decode()
                commit = {"run": run, "number": number, "time": now, "contents": contents}
                try:
                    cursor = await connection.execute(_APPEND, commit)
                    self._number += len(events)
                except sqlite3.Error as error:
                    raise JobError(
                        f"cannot write to the log {label(self._path)}: {cause_of(error)}. "
                        "All that was committed is kept; put that right and run the same command again."
                    ) from None
                except asyncio.CancelledError:
                    # `Task.cancel` pierces the shield. We must still learn the outcome, and the connection's thread,
                    # which other runs need, would die if it found this loop closed.
                    if self._desk not in _inherited:
                        ((self._number,),) = await connection.execute_fetchall(_LAST_NUMBER, [run])
                    raise
                finally:
                    if self._number > number and self._desk.spool:
                        self._desk.spool.add(commit)
        seq = (cursor.lastrowid or 0) - len(events)
        return [
            msgspec.structs.replace(event, seq=seq + n, run=run, number=number + n, time=now)
            for n, event in enumerate(events, 1)
        ]


@dataclass(eq=False)
class _Opened:
    """The claim on a log, and the one connection that writes to it."""

    connection: aiosqlite.Connection
    watch: Watch | None  # of a file
    claim: contextlib.ExitStack
    latest: float

    @staticmethod
    async def open(path: Log, /) -> _Opened:
        async with contextlib.AsyncExitStack() as undoing:
            uri, file = (claim := undoing.enter_context(contextlib.ExitStack())).enter_context(claimed(path))
            exists = (file is None or os.path.exists(file)) and await _in_thread(has_schema, path)
            try:
                options: dict[str, Any] = {"factory": _Connection, "isolation_level": None, "check_same_thread": False}
                connection = await aiosqlite.connect(uri, uri=True, **options)
                undoing.push_async_callback(_close, connection)
                ((mode,),) = await connection.execute_fetchall("PRAGMA journal_mode")
                await connection.executescript(f"{_TO_WAL * (mode != 'wal')}; {SETTINGS}")
                ((version,),) = await connection.execute_fetchall("PRAGMA user_version")
                await connection.executescript(upgrade_script(version) if exists else creation_script())
                ((latest,),) = await connection.execute_fetchall(_LATEST)
                watch = Watch(path, file) if file and not isinstance(path, MemoryLog) else None
            except (sqlite3.Error, OSError) as error:
                raise LogError(f"cannot write the log {label(path)}: {cause_of(error)}. Name another file.") from None
            undoing.pop_all()
            return _Opened(connection, watch, claim, latest or 0.0)

    def is_intact(self) -> bool:
        return not self.watch or self.watch.is_intact()

    async def close(self) -> None:
        with self.claim:
            if watch := self.watch:
                self.claim.callback(watch.close)
                if watch.is_overwritten():
                    watch.discard_commits()
            await _close(self.connection, _ONE_FILE if not watch or watch.may_tidy() else _CHECKPOINT)


class _Desk:
    """A log for all of this process's runs on any event loop. It stays under its name, whatever becomes of the file."""

    def __init__(self, path: Log, opened: _Opened) -> None:
        self._path, self.identity, self.writers = path, identity_of(path), 0
        self._opened: _Opened | None = opened
        self._problem = "it was being restored when the run was cancelled"  # why there is none
        self._latest = opened.latest
        self._commits: set[object] = set()  # those that are under way
        self.spool = Spool() if opened.watch else None

    @staticmethod
    async def open(path: Log, /) -> _Desk:
        return _Desk(path, await _Opened.open(path))

    def now(self) -> float:
        """Later events win, so time must not run backwards, whatever this clock or a merged log's says."""
        with _clock:
            self._latest = max(time.time(), self._latest + 1e-6)
            return self._latest

    @contextlib.asynccontextmanager
    async def in_place(self) -> AsyncIterator[aiosqlite.Connection]:
        """For one commit."""
        ticket = object()
        try:
            while True:
                self._commits.add(ticket)
                if (opened := self._opened) and opened.is_intact():
                    yield opened.connection
                    return
                self._commits.remove(ticket)
                async with _changing(self.identity):
                    await self._restore()
                    if not self._opened:
                        raise LogError(f"the log {label(self._path)} {_GONE}: {self._problem}")
        finally:
            self._commits.discard(ticket)

    async def close(self) -> None:
        try:
            await self._restore()
        finally:
            if self.spool:
                self.spool.close()
            if self._opened:
                await self._opened.close()

    async def _restore(self) -> None:
        old = self._opened
        if not (old and old.watch) or old.is_intact():
            return
        self._opened = None
        try:
            async with contextlib.AsyncExitStack() as closing:
                closing.push_async_callback(old.close)
                await anyio.sleep(_SETTLING)
                while self._commits:
                    await anyio.sleep(_PAUSE)
                home, is_whole = old.watch.home(), not old.watch.is_overwritten()
                kept = await self._copy(old.connection if is_whole else None, home)
        except (sqlite3.Error, OSError) as error:
            self._problem = f"no copy could be made ({cause_of(error)}). Run the same command again."
            raise LogError(f"the log {label(self._path)} {_GONE}: {self._problem}") from None
        try:
            await _in_thread(_merge, home, kept)
            self._opened = await _Opened.open(home)
        except PipelineError as error:
            self._problem = f"{error}\nAll that was measured is in {label(kept)}. Go on with that log."
            raise LogError(f"the log {label(self._path)} {_GONE}: {self._problem}") from None
        kept.unlink(missing_ok=True)
        with _clock:
            self._latest, self.identity = max(self._latest, self._opened.latest), identity_of(home)
        what = "all that it held" if is_whole else "this run's events"
        warnings.warn(f"the log {label(self._path)} {_GONE}. {label(home)} has {what} again.", stacklevel=1)

    async def _copy(self, source: aiosqlite.Connection | None, home: Path) -> Path:
        """From the connection, or else from the spool."""
        kept = spare_file(home)
        try:
            await (source.execute("VACUUM INTO ?", [kept.as_uri()]) if source else _in_thread(self._unspool, kept))
        except BaseException:
            kept.unlink(missing_ok=True)
            raise
        return kept

    @unforked()
    def _unspool(self, file: Path) -> None:
        assert self.spool
        with contextlib.closing(sqlite3.connect(file)) as connection, connection:
            connection.executescript(creation_script())
            connection.executemany(_APPEND, self.spool.commits())


def _merge(out: Path, log: Path) -> None:
    from store.merging import merge  # it builds on this module

    merge(out, [log])


async def _in_thread(function: Callable[..., Result], *arguments: object) -> Result:
    """Not one of the host's own, which may all be busy."""
    return await anyio.to_thread.run_sync(function, *arguments, limiter=anyio.CapacityLimiter(1))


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
_desks: set[_Desk] = set()
_changers: dict[Hashable, object] = {}  # by the identity of a log
_connections: weakref.WeakSet[_Connection] = weakref.WeakSet()
_inherited: list[_Desk] = []  # aiosqlite would warn as they are freed


def _in_child() -> None:
    for connection in _connections:
        connection.close()
    _inherited.extend(_desks)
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


async def _close(connection: aiosqlite.Connection, script: str = _ONE_FILE) -> None:
    """As `leave_one_file`."""
    try:
        for _ in range(_CLOSING_TRIES):
            with contextlib.suppress(sqlite3.Error):
                await connection.executescript(script)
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


def cause_of(error: Exception) -> str:
    """SQLite says that a disk is full only for ENOSPC in a plain write."""
    return f"{error}{', as when a disk or a quota is full' * ('I/O' in str(error))}"
