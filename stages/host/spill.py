"""Weights that are needed again only now and then, kept in a nameless file and not in memory.

A model's own file would not do: it can be overwritten or cut short while the model is in use.
"""

from __future__ import annotations

import contextlib
import mmap
import os
import tempfile
from collections.abc import Iterable, Mapping
from typing import IO, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Key = TypeVar("Key")

LEAST_BYTES = 4 << 20  # of a model's weights, for a file to be worth its descriptor
LEAST_BYTES_EACH = 4 << 10


class _SpillFile(mmap.mmap):
    """Told apart by its type from the mappings whose pages hold the only copy of their data."""


def spilled(arrays: Iterable[tuple[Key, NDArray[Any]]]) -> dict[Key, NDArray[Any]]:
    """Read-only equals of the arrays, which are taken one by one. Those that find no room on disk stay as they are."""
    places: dict[Key, tuple[int, np.dtype, tuple[int, ...]]] = {}
    left: dict[Key, NDArray[Any]] = {}
    if (file := _nameless_file()) is None:
        return dict(arrays)
    with file:
        end = 0
        for key, array in arrays:
            start = end + -end % mmap.PAGESIZE
            if array.size and _is_written(file, start, array):
                places[key], end = (start, array.dtype, array.shape), start + array.nbytes
            else:
                left[key] = array
        with contextlib.suppress(OSError):
            file.truncate(end)  # gives back what a write that failed has taken
        memory = _contents(file, end)
    return left | {key: np.ndarray(shape, dtype, memory, start) for key, (start, dtype, shape) in places.items()}


def spilled_if_large(arrays: Mapping[Key, NDArray[Any]]) -> dict[Key, NDArray[Any]]:
    """In the same order."""
    large = {key: array for key, array in arrays.items() if array.nbytes >= LEAST_BYTES_EACH}
    is_worth_it = sum(array.nbytes for array in large.values()) >= LEAST_BYTES
    return {**arrays, **(spilled(large.items()) if is_worth_it else {})}


def page_out(arrays: Iterable[NDArray[Any]]) -> None:
    """Give up the memory of the spill files that these lie in. What is read afterwards comes back from the file."""
    for file in {id(base): base for array in arrays if isinstance(base := _owner(array), _SpillFile)}.values():
        with contextlib.suppress(OSError):  # the process has locked its memory
            file.madvise(mmap.MADV_DONTNEED)


def _owner(array: object) -> object:
    while isinstance(array, np.ndarray | memoryview):
        array = array.base if isinstance(array, np.ndarray) else array.obj
    return array


def _nameless_file() -> IO[bytes] | None:
    """/var/tmp comes before /tmp, which is often in memory."""
    for folder in (os.environ.get("TMPDIR") or "/var/tmp", None):
        with contextlib.suppress(OSError):
            return tempfile.TemporaryFile(buffering=0, dir=folder)
    return None


def _is_written(file: IO[bytes], start: int, array: NDArray[Any]) -> bool:
    rest = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
    try:
        file.seek(start)
        while rest:
            rest = rest[file.write(rest) :]
    except OSError:
        return False
    return True


def _contents(file: IO[bytes], nbytes: int) -> _SpillFile | NDArray[Any]:
    try:
        return _SpillFile(file.fileno(), nbytes, access=mmap.ACCESS_READ)
    except (OSError, ValueError):  # it is empty, or its file system maps nothing
        file.seek(0)
        return np.fromfile(file, np.uint8, nbytes)
