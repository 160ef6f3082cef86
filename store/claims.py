"""Which process may write a log.

It holds a POSIX lock on a file beside the log, since closing a second descriptor of the log itself would drop SQLite's
locks. Unlike `flock`, such a lock can be tested without taking it, and no forked child inherits it. But the holder
loses it by closing any descriptor of that file, so it asks `_held` first.
"""

from __future__ import annotations

import contextlib
import errno
import os
import threading
from collections.abc import Hashable, Iterator
from pathlib import Path

from stages.errors import JobError, LogError
from stages.host.forks import fork_safe
from store.format import Log, MemoryLog, label, require_path

_ROOM = 128 << 10  # bytes that SQLite needs to open a log for writing and to close it again
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

_held: set[Hashable] = set()
_lock = fork_safe(threading.Lock())
os.register_at_fork(after_in_child=_held.clear)


def file_of(log: Log) -> Path | None:
    require_path(log)
    return None if isinstance(log, MemoryLog) else Path(os.path.realpath(log))


def identity_of(log: Log) -> Hashable:
    """The same by whatever links and mounts the log is reached."""
    if file := file_of(log):
        with contextlib.suppress(OSError):
            folder = file.parent.stat()
            return folder.st_dev, folder.st_ino, file.name
    return log if isinstance(log, MemoryLog) else file


def is_claimed(log: Log) -> bool:
    """Whether a run or a merge is writing it, in any process."""
    file, identity = file_of(log), identity_of(log)
    with _lock:
        if identity in _held or file is None:
            return identity in _held
        with contextlib.suppress(OSError), open(f"{file}.lock", "rb") as lock:
            return _is_refused(lock.fileno(), os.F_TEST)
    return False


@contextlib.contextmanager
def claimed(log: Log) -> Iterator[tuple[str, Path | None]]:
    """Be the log's one writer. Gives the URI to write to, and the file if there is one."""
    file, identity, process = file_of(log), identity_of(log), os.getpid()
    with _lock:
        if identity in _held:
            raise _taken(log, str(process))
        descriptor = _locked(file, log) if file else -1
        _held.add(identity)
    try:
        if file:
            _sign(descriptor, log)
        yield log.uri if isinstance(log, MemoryLog) else Path(file or log).as_uri(), file
    finally:
        if os.getpid() == process:  # a forked child may leave by this way too
            with _lock:
                _held.remove(identity)
                if file:
                    with contextlib.suppress(OSError):
                        if os.path.samestat(os.fstat(descriptor), os.stat(f"{file}.lock")):  # or it is another's by now
                            os.remove(f"{file}.lock")
                    os.close(descriptor)


def _taken(log: Log, process: str) -> LogError:
    return LogError(f"process {process} is writing to the log {label(log)}. Wait for it to end, or name another log.")


def _failed(log: Log, error: OSError) -> LogError | JobError:
    if error.errno in _FULL:
        return JobError(f"cannot write to the log {label(log)}: {error.strerror}. It is as it was; make room for it.")
    return LogError(f"cannot write the log {label(log)}: {error.strerror}. Name another file.")


def _is_refused(descriptor: int, command: int) -> bool:
    try:
        os.lockf(descriptor, command, 0)
    except (BlockingIOError, PermissionError):
        return True
    return False


def _locked(file: Path, log: Log) -> int:
    if os.path.isdir(file):
        raise LogError(f"the log {label(log)} is a folder. Name a file.")
    try:
        while True:
            with contextlib.ExitStack() as closing:
                closing.callback(os.close, descriptor := os.open(f"{file}.lock", os.O_RDWR | os.O_CREAT, 0o666))
                if _is_refused(descriptor, os.F_TLOCK):
                    raise _taken(log, os.read(descriptor, 16).decode(errors="replace").strip() or "?")
                if os.pread(descriptor, 64, 0).strip(b"0123456789 \0"):
                    raise LogError(f"{label(f'{file}.lock')} is not a lock, and is in the way. Name another log.")
                if os.fstat(descriptor).st_nlink:  # or the last holder removed it between our opening and locking
                    closing.pop_all()
                    return descriptor
    except OSError as error:
        raise _failed(log, error) from None


def _sign(descriptor: int, log: Log) -> None:
    """With the process's number. The padding finds a full disk before the log is touched."""
    name = str(os.getpid()).encode()
    rest = name.ljust(_ROOM)
    try:
        while rest:
            rest = rest[os.write(descriptor, rest) :]
        os.ftruncate(descriptor, len(name))
    except OSError as error:
        raise _failed(log, error) from None
