"""New arrays for a call's outputs, in the memory of earlier ones that the caller has let go.

The C library keeps about twice its largest block, and gives the rest back to the system. So where a model has many
outputs, as a decoder has its cache, every call would get fresh pages, whose faults take longer than filling them does.
"""

from __future__ import annotations

import functools
import math
import weakref
from typing import Any

import numpy as np

from stages.ir.dtypes import Array
from stages.ir.graph import Shape

FEW_OUTPUTS = 2  # which the C library serves well enough
_LEAST_BYTES = 16 << 10


class Recycler:
    """Keeps at most one piece of memory for each output. Any number of threads may use it at once."""

    def __init__(self) -> None:
        self._idle: dict[str, Array] = {}
        self._lent: dict[int, tuple[weakref.ref[Any], str, Array]] = {}  # by the identity of the reference
        self._returned = functools.partial(_returned, weakref.ref(self))  # no cycle, so its memory goes when it does

    def empty(self, name: str, shape: Shape, dtype: np.dtype[Any]) -> Array:
        count = math.prod(shape)
        if (nbytes := count * dtype.itemsize) < _LEAST_BYTES:
            return np.empty(shape, dtype)
        memory = self._idle.pop(name, None)
        if memory is None or not nbytes <= len(memory) <= 2 * nbytes:
            memory = np.empty(nbytes + nbytes // 4, np.uint8)  # a cache grows
        # Every view of the array keeps its base alive, which is a memoryview that nothing else has.
        array = np.frombuffer(memory.data, dtype, count)
        reference = weakref.ref(array.base, self._returned)
        self._lent[id(reference)] = reference, name, memory
        return array.reshape(shape)


def _returned(owner: weakref.ref[Recycler], reference: weakref.ref[Any]) -> None:
    if recycler := owner():
        _, name, memory = recycler._lent.pop(id(reference))
        recycler._idle[name] = memory
