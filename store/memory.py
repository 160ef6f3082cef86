"""A log with no file."""

from __future__ import annotations

import sqlite3
import uuid
import weakref


class MemoryLog:
    """A log that lives in this process for as long as this object does. It goes wherever a log's path goes.

    `merge` copies it to a file, or files into it.
    """

    def __init__(self) -> None:
        self.uri = f"file:/{uuid.uuid4().hex}?vfs=memdb"
        # SQLite drops the database with its last connection.
        weakref.finalize(self, sqlite3.connect(self.uri, uri=True, check_same_thread=False).close)

    def __repr__(self) -> str:
        return "MemoryLog()"
