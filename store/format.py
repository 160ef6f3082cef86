"""How events lie in a log, which is a file or a MemoryLog."""

from __future__ import annotations

import contextlib
import json
import os
import sqlite3
import uuid
import weakref
import zlib
from importlib import resources
from typing import Any, TypeAlias

import msgspec

from stages.errors import LogError
from stages.host.forks import unforked
from store.events import AnyEvent, Event, ModelEvent, TaskEvent

VERSION = 2
APPLICATION_ID = int.from_bytes(b"TUNE")


class MemoryLog:
    """A log that lives in this process for as long as this object does. It goes wherever a log's path goes.

    `merge` copies it to a file, or files into it.
    """

    def __init__(self) -> None:
        self.uri = f"file:/{uuid.uuid4().hex}?vfs=memdb"
        # SQLite drops the database with its last connection.
        weakref.finalize(self, sqlite3.connect(self.uri, uri=True, check_same_thread=False).close)

    def __reduce__(self) -> tuple[object, ...]:
        with unforked(), contextlib.closing(sqlite3.connect(self.uri, uri=True)) as connection:
            is_empty = connection.execute("PRAGMA page_count").fetchall() == [(0,)]
            return MemoryLog, (), None if is_empty else connection.serialize()

    def __setstate__(self, data: bytes) -> None:
        with unforked(), contextlib.closing(sqlite3.connect(":memory:")) as source:
            source.deserialize(data)
            with contextlib.closing(sqlite3.connect(self.uri, uri=True)) as own:
                source.backup(own)

    def __repr__(self) -> str:
        return "MemoryLog()"


Log: TypeAlias = str | os.PathLike[str] | MemoryLog

INSERT = "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
# Whoever has dropped this trigger edits the log on purpose, so its checksums no longer bind.
_IS_UNEDITED = "EXISTS (SELECT 1 FROM sqlite_master WHERE name = 'events_are_not_updated')"
COLUMNS = f"seq, run, number, time, version, body, {_IS_UNEDITED}"  # what `from_row` takes

_TYPES = int, str, int, float, int, str, int
_CHECKSUM, _CHECKSUM_AT = ',"crc":"', -len(',"crc":"01234567"}')
_END_OF_TIME = 1e11  # Unix seconds that are still a date
_STAMP = ("seq", "run", "number", "time")
_DECODER = msgspec.json.Decoder(AnyEvent)


def label(path: Log) -> str:
    return "in memory" if isinstance(path, MemoryLog) else json.dumps(os.fspath(path), ensure_ascii=False)


def damaged(path: Log, part: str, how: object) -> LogError:
    return LogError(f"{part} of the log {label(path)} is damaged: {how}. Restore a copy, or use another log.")


def require_path(path: object) -> None:
    if not isinstance(path, str | os.PathLike | MemoryLog) or "\0" in str(path):
        raise LogError(f"log must be a path or a MemoryLog, not {path!r}.")


def creation_script() -> str:
    return _script("schema.sql", "views.sql")


def upgrade_script(version: int) -> str:
    """For a log that is about to be written. Its events stay as they are."""
    return _script("views.sql") if version < VERSION else ""


def _script(*files: str) -> str:
    statements = "".join(resources.files(__package__).joinpath(name).read_text() for name in files)
    return f"BEGIN; PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION}; {statements} COMMIT;"


def content_of(event: Event) -> tuple[str, str, str, str]:
    """Its kind, key, target and body."""
    assert isinstance(event, TaskEvent | ModelEvent)
    key = event.task if isinstance(event, TaskEvent) else event.model
    body = msgspec.json.encode({name: value for name, value in event.to_json().items() if name not in _STAMP})
    return event.kind, key, event.target, _sealed(body.decode()[:-1])


def _sealed(fields: str) -> str:
    """A body, from all of it but the closing brace. The other columns are in indices, which SQLite checks them by."""
    return f'{fields}{_CHECKSUM}{zlib.crc32(fields.encode()):08x}"}}'


def resealed(body: str) -> str:
    """With the checksum that it should have, if it has one."""
    return _sealed(body[:_CHECKSUM_AT]) if body.startswith(_CHECKSUM, _CHECKSUM_AT) else body


def to_row(event: Event) -> tuple[Any, ...]:
    kind, *rest = content_of(event)
    return event.seq, event.run, event.number, event.time, kind, VERSION, *rest


def from_row(row: tuple[Any, ...], path: Log) -> Event:
    seq, run, number, time, version, body, is_unedited = row
    if tuple(map(type, row)) != _TYPES or not 0 <= time < _END_OF_TIME:
        raise damaged(path, f"event {seq}", "a column does not hold what it should")
    require_version(version, path)
    if is_unedited and resealed(body) != body:
        raise damaged(path, f"event {seq}", "it fails its checksum")
    try:
        event: Event = _DECODER.decode(body)
    except msgspec.DecodeError as error:
        raise damaged(path, f"event {seq}", error) from None
    return msgspec.structs.replace(event, seq=seq, run=run, number=number, time=time)


def require_version(version: int, path: Log) -> None:
    if version > VERSION:
        raise LogError(
            f"the log {label(path)} has format {version}, and this release reads up to {VERSION}. Upgrade Tuneline."
        )
