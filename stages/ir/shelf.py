"""Weights that are needed again only now and then, kept in a nameless file and not in memory.

A model's own file would not do: it can be overwritten or cut short while the model is in use.
"""

from __future__ import annotations

import contextlib
import mmap
import os
import tempfile
from collections.abc import Iterable, Mapping
from typing import IO, TypeVar

import numpy as np

from stages.ir.dtypes import Array
from stages.ir.index import round_up

Key = TypeVar("Key")

LEAST_BYTES = 4 << 20  # of a model's weights, for a file to be worth its descriptor
LEAST_BYTES_EACH = 4 << 10


class _Shelf(mmap.mmap):
    """Told apart by its type from the mappings whose pages hold the only copy of their data."""


def shelved(arrays: Iterable[tuple[Key, Array]]) -> dict[Key, Array]:
    """Read-only equals of the arrays, which are taken one by one. Those that find no room on disk stay as they are."""
    places: dict[Key, tuple[int, np.dtype, tuple[int, ...]]] = {}
    left: dict[Key, Array] = {}
    if (file := _nameless_file()) is None:
        return dict(arrays)
    with file:
        end = 0
        for key, array in arrays:
            start = round_up(end, mmap.PAGESIZE)
            if array.size and _is_written(file, start, array):
                places[key], end = (start, array.dtype, array.shape), start + array.nbytes
            else:
                left[key] = array
        with contextlib.suppress(OSError):
            file.truncate(end)  # gives back what a write that failed has taken
        memory = _contents(file, end)
    return left | {key: np.ndarray(shape, dtype, memory, start) for key, (start, dtype, shape) in places.items()}


def shelved_if_large(arrays: Mapping[Key, Array]) -> dict[Key, Array]:
    """In the same order."""
    large = {key: array for key, array in arrays.items() if array.nbytes >= LEAST_BYTES_EACH}
    is_worth_it = sum(array.nbytes for array in large.values()) >= LEAST_BYTES
    return {**arrays, **(shelved(large.items()) if is_worth_it else {})}


def put_back(arrays: Iterable[Array]) -> None:
    """Give up the memory of the shelves that these lie on. What is read afterwards comes back from the file."""
    for shelf in {id(base): base for array in arrays if isinstance(base := _owner(array), _Shelf)}.values():
        with contextlib.suppress(OSError):  # the process has locked its memory
            shelf.madvise(mmap.MADV_DONTNEED)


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


def _is_written(file: IO[bytes], start: int, array: Array) -> bool:
    rest = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
    try:
        file.seek(start)
        while rest:
            rest = rest[file.write(rest) :]
    except OSError:
        return False
    return True


def _contents(file: IO[bytes], nbytes: int) -> _Shelf | Array:
    try:
        return _Shelf(file.fileno(), nbytes, access=mmap.ACCESS_READ)
    except (OSError, ValueError):  # it is empty, or its file system maps nothing
        file.seek(0)
        return np.fromfile(file, np.uint8, nbytes)
