"""The processor and its memory, as a Device."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

import numpy as np

from stages.ir import system
from stages.ir.dtypes import Array
from stages.run import arrays, native
from stages.run.device import Call
from store.errors import UnsupportedError

if TYPE_CHECKING:
    from stages.ir.shared import SharedTensors

_NOTHING = contextlib.nullcontext()


class Host:
    name = "cpu"
    is_queued = False

    allocate = staticmethod(system.allocate)
    address = staticmethod(native.address)
    readable = staticmethod(arrays.readable)
    writable = staticmethod(arrays.writable)

    def on(self, stream: object) -> AbstractContextManager[object]:
        if stream is not None:
            raise UnsupportedError("code for the CPU runs at once, on no stream. Pass stream=None.")
        return _NOTHING

    def holds(self, array: Array) -> bool:
        return isinstance(array, np.ndarray)

    def copy(self, target: Array, source: Array) -> None:
        np.copyto(target, source)

    def protect(self, array: Array) -> bool:
        system.forbid_writes(array)
        return True

    def fenced(self, tensors: SharedTensors) -> AbstractContextManager[dict[str, Array]]:
        return contextlib.nullcontext(tensors.arrays(writable=True))

    def calls(self, calls: Sequence[Call]) -> native.Calls:
        if calls:
            native.POOL.offer(calls[0][0].runtime)
        return native.Calls([(native.load(function), symbol, slots) for function, symbol, slots in calls])


HOST = Host()
