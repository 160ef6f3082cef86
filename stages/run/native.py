"""Loading object code into this process, and calling it through the thread pool."""

from __future__ import annotations

import ctypes
import functools
import threading
import weakref
from collections.abc import Iterable, Sequence
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from stages.ir import system
from stages.ir.dtypes import Array
from stages.ir.function import Function
from stages.run.device import Call, Failure, Slots, Stopwatch

_LOADING = threading.Lock()
_DATA_FIELD = object.__basicsize__  # the first after the object's header, as every extension of NumPy has compiled in
_word_at = ctypes.c_size_t.from_address


class Library:
    """Loaded code, which stays mapped for as long as this object lives."""

    def __init__(self, code: bytes, symbols: Iterable[str]) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        # An engine of its own, because a shared one keeps a part of everything that it has loaded.
        engine = llvm.create_lljit_compiler()
        builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
        for symbol in symbols:
            builder.export_symbol(symbol)
        self._tracker: Any = builder.link(engine, "code")
        self._engine = engine

    def address(self, symbol: str) -> int:
        return int(self._tracker[symbol])

    def keep_forever(self) -> None:
        self._tracker.detach()
        self._engine.detach()


_libraries: weakref.WeakValueDictionary[str, Library] = weakref.WeakValueDictionary()


def load(function: Function) -> Library:
    """Equal code is loaded once."""
    library = _libraries.get(function.digest)
    if library is None:
        symbols = (*function.kernels, *(packing.symbol for packing in function.packings))
        library = _libraries[function.digest] = Library(function.code, symbols)
    return library


@functools.cache
def _pool(runtime: bytes) -> Any:
    library = Library(runtime, ("tuneline_run", "tuneline_cores"))
    library.keep_forever()  # its threads never end
    ctypes.c_int64.from_address(library.address("tuneline_cores")).value = system.usable_cores()
    pointer, word = ctypes.c_void_p, ctypes.c_int64
    return ctypes.CFUNCTYPE(word, pointer, pointer, pointer, word, pointer)(library.address("tuneline_run"))


def address(array: Array) -> int:
    """NumPy's `PyArray_DATA`. Its own ways to ask from Python take as long as a small model does."""
    assert isinstance(array, np.ndarray)
    return _word_at(id(array) + _DATA_FIELD).value


class Calls:
    """Kernel calls in a row, made by one native call without the GIL. Buffers are given as numbers of slots."""

    def __init__(self, calls: Sequence[Call]) -> None:
        self.count = len(calls)
        self._libraries = [load(function) for function, _, _ in calls]
        words = [max((len(slots) for _, _, slots in calls), default=0)]
        for library, (_, symbol, slots) in zip(self._libraries, calls, strict=True):
            words += (library.address(symbol), len(slots), *slots)
        self._words = np.array([*words, 0], np.uint64)
        self._address = address(self._words)
        with _LOADING:
            self._run = _pool(calls[0][0].runtime) if calls else lambda *arguments: 0

    def run(self, slots: Slots, scratch: int, threads: int, watch: Stopwatch | None = None) -> Failure | None:
        if watch is None:
            failure = self._run(self._address, slots, scratch, threads, None)
        else:
            stamps = np.zeros(self.count + 1, np.int64)
            failure = self._run(self._address, slots, scratch, threads, address(stamps))
            watch.ms = np.bincount(watch.laps, np.maximum(np.diff(stamps), 1) / 1e6).tolist() if self.count else []
        return divmod(failure, 1 << 32) if failure else None
