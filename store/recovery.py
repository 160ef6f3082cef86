"""What it takes to go on when a log is deleted, renamed or replaced while it is being written.

SQLite would go on writing to the files that it has open, which nobody can find. So the writer looks before each
commit, and if they are not in their place it copies the log aside, closes it, and puts the copy where the log was.
"""

from __future__ import annotations

import contextlib
import os
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from stages.host.forks import fork_safe

_SIDE_FILES = "-wal", "-shm"
_HEADER_BYTES = 20  # they end with the marks of WAL mode, which no closed log has


def inode_of(file: str | os.PathLike[str] | int) -> tuple[int, int] | None:
    with contextlib.suppress(OSError):
        return (status := os.stat(file)).st_dev, status.st_ino
    return None


class Watch:
    """Over a log that is open for writing. Close it after the connection, which would otherwise lose its locks."""

    def __init__(self, given: str | os.PathLike[str], file: Path) -> None:
        self._given, self._absolute, self._file = given, Path(given).absolute(), file
        self._descriptor = os.open(file, os.O_RDONLY)
        self._header = os.pread(self._descriptor, _HEADER_BYTES, 0)
        names = str(self._absolute), *(f"{file}{ending}" for ending in (".lock", *_SIDE_FILES))
        self._inodes = {name: inode_of(name) for name in names}

    def close(self) -> None:
        os.close(self._descriptor)

    def is_intact(self) -> bool:
        return all(inode_of(name) == inode for name, inode in self._inodes.items()) and not self.is_overwritten()

    def is_overwritten(self) -> bool:
        """In place, as `cp` does it."""
        return os.pread(self._descriptor, _HEADER_BYTES, 0) != self._header

    def home(self) -> Path:
        """Where the user will look for it. A relative path goes along when the working folder is renamed."""
        with contextlib.suppress(OSError):
            if inode_of(self._given) == inode_of(self._descriptor):
                return Path(self._given).absolute()
        return self._absolute

    def may_tidy(self) -> bool:
        """Whether SQLite may remove the side files by their names, which another run may have taken since."""
        names = (f"{self._file}{ending}" for ending in _SIDE_FILES)
        return not self.is_overwritten() and all(inode_of(name) in (self._inodes[name], None) for name in names)

    def discard_commits(self) -> None:
        """Or closing would write them into the file that has taken the log's place."""
        for ending in _SIDE_FILES:
            if inode_of(name := f"{self._file}{ending}") == self._inodes[name]:
                with contextlib.suppress(OSError):
                    if ending == "-wal":
                        os.truncate(name, 0)
                    os.remove(name)


class Spool:
    """This process's commits once more, in a nameless file. They are all that is left of a log that is overwritten."""

    def __init__(self) -> None:
        self._lock, self._file = fork_safe(threading.Lock()), None
        self._end = 0
        with contextlib.suppress(OSError):  # having no room for it is no reason to end a run
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115

    def close(self) -> None:
        with self._lock:
            if self._file:
                self._file.close()
            self._file = None

    def add(self, commit: dict[str, Any]) -> None:
        line = msgspec.json.encode(commit) + b"\n"
        with self._lock, contextlib.suppress(OSError):
            if self._file and os.pwrite(self._file.fileno(), line, self._end) == len(line):
                self._end += len(line)
                return
        self.close()

    def commits(self) -> Iterator[dict[str, Any]]:
        if not self._file:
            raise OSError("it was overwritten, and the temporary folder had no room for a second copy")
        with open(self._file.fileno(), "rb", closefd=False) as lines:
            lines.seek(0)
            yield from map(msgspec.json.decode, lines)


def spare_file(home: Path) -> Path:
    """A new one beside `home`, whose folder is made again if need be. Failing that, in the temporary folder."""
    names: dict[str, Any] = {"prefix": f"{home.stem[:32]}-kept-", "suffix": ".db"}
    try:
        home.parent.mkdir(parents=True, exist_ok=True)
        descriptor, name = tempfile.mkstemp(dir=home.parent, **names)
    except OSError:
        descriptor, name = tempfile.mkstemp(**names)
    os.close(descriptor)
    return Path(name)
