"""Replacing a file only when its successor is whole."""

from __future__ import annotations

import contextlib
import errno
import os
from collections.abc import Iterator
from pathlib import Path

from stages.errors import JobError, PipelineError, quoted

_FAILED_WORK = errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO


def path_of(given: object) -> Path:
    """As a user gave it."""
    if not isinstance(given, str | os.PathLike) or "\0" in os.fsdecode(given):
        raise PipelineError(f"a saved model is named by a path, not by {given!r:.60}.")
    return Path(os.fsdecode(given))


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """An empty file to write, which becomes `path` if the block ends well, and is removed otherwise.

    The old file is never written to, so whoever has it open or mapped goes on seeing it. A link is followed.
    """
    try:
        real = Path(os.path.realpath(path))
        if real.exists() and not real.is_file():
            raise PipelineError(f"cannot write {quoted(str(path))}: it is not a file. Name another.")
        partial = real.with_name(f".{os.urandom(8).hex()}.partial")
        partial.touch(exist_ok=False)
        try:
            yield partial
            _flush(partial)
            with contextlib.suppress(FileNotFoundError):
                partial.chmod(real.stat().st_mode & 0o777)
            partial.replace(real)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        if error.errno in _FAILED_WORK:
            raise JobError(f"cannot write {quoted(str(path))}: {error.strerror}. Nothing was changed.") from None
        raise PipelineError(f"cannot write {quoted(str(path))}: {error.strerror}. Name another file.") from None
    with contextlib.suppress(OSError):  # not every file system can do that for a folder
        _flush(real.parent)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
