"""The processor as a Device: loading object code into this process, and calling it through the thread pool."""

from __future__ import annotations

import contextlib
import ctypes
import os
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

import llvmlite.binding as llvm
import numpy as np

from stages.errors import UnsupportedError
from stages.host import system
from stages.host.forks import fork_safe, unforked
from stages.ir.dtypes import Array
from stages.run import arrays
from stages.run.device import Call, Failure, Slots, Stopwatch

if TYPE_CHECKING:
    from stages.flow.tensors import SharedTensors
    from stages.ir.function import Function

_DATA_FIELD = object.__basicsize__  # the first after the object's header, as every extension of NumPy has compiled in
_word_at = ctypes.c_size_t.from_address
# Any thread may take llvmlite's one lock, as it frees code.
fork_safe(getattr(getattr(llvm.ffi.lib, "_lock", None), "_lock", threading.Lock()))
_NOTHING = contextlib.nullcontext()
_PAUSING = "tuneline_pausing_thread"  # which the pool of an older saved model lacks


@unforked()
def _engine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    # JITLink gives an object one piece of memory. The default linker maps each section wherever there is room, and ends
    # the process if two land over 2 GiB apart.
    return llvm.create_lljit_compiler(use_jit_link=True)


class Library:
    """Loaded code, which stays mapped for as long as this object lives."""

    @unforked()
    def __init__(self, code: bytes, symbols: Iterable[str], engine: Any = None, name: str = "code") -> None:
        # By default an engine of its own, because a shared one keeps a part of everything that it has loaded.
        engine = engine or _engine()
        builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
        for symbol in symbols:
            builder.export_symbol(symbol)
        self._tracker: Any = builder.link(engine, name)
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


def load_together(objects: Iterable[tuple[bytes, Iterable[str]]]) -> list[Library]:
    """Object files, each with its symbols, that will all be let go at once."""
    engine = _engine()
    return [Library(code, symbols, engine, str(number)) for number, (code, symbols) in enumerate(objects)]


class _Pool:
    """The process's one thread pool. It is generated code, so a saved model brings its own.

    The first to come serves every model, until this release's own takes over with whatever has been mended in it.
    """

    def __init__(self) -> None:
        self.run: Any = None
        self._runtime = b""
        self._stop: Callable[[], object] = lambda: None
        self._pausing = ctypes.c_uint64()
        self._lock = threading.Lock()
        os.register_at_fork(after_in_child=lambda: setattr(self._pausing, "value", threading.get_ident()))

    def offer(self, runtime: bytes, *, is_saved: bool = False) -> None:
        with unforked(), self._lock:
            if runtime == self._runtime or (self.run and is_saved):
                return
            pauses = _PAUSING.encode() in runtime
            library = Library(runtime, ("tuneline_run", "tuneline_stop", "tuneline_cores", *[_PAUSING] * pauses))
            library.keep_forever()  # a thread may be in it at any time
            ctypes.c_int64.from_address(library.address("tuneline_cores")).value = system.usable_cores()
            if pauses:
                self._pausing = ctypes.c_uint64.from_address(library.address(_PAUSING))
                self._pausing.value = threading.main_thread().ident or 0
            pointer, word = ctypes.c_void_p, ctypes.c_int64
            self.run = ctypes.CFUNCTYPE(word, pointer, pointer, pointer, word, pointer)(library.address("tuneline_run"))
            self._stop()
            self._runtime, self._stop = runtime, ctypes.CFUNCTYPE(None)(library.address("tuneline_stop"))


POOL = _Pool()


def address(array: Array) -> int:
    """NumPy's `PyArray_DATA`. Its own ways to ask from Python take as long as a small model does."""
    assert isinstance(array, np.ndarray)
    return _word_at(id(array) + _DATA_FIELD).value


class Calls:
    """Kernel calls in a row, made by one native call without the GIL. Buffers are given as numbers of slots.

    On the main thread, a long one comes back now and then between kernels, so that signal handlers run and may raise.
    The pool must have been offered a runtime.
    """

    def __init__(self, calls: Sequence[tuple[Library, str, Sequence[int]]]) -> None:
        self.count = len(calls)
        self._libraries = [library for library, _, _ in calls]
        words = [max((len(slots) for _, _, slots in calls), default=0)]
        self._starts = np.cumsum([1, *(2 + len(slots) for _, _, slots in calls)])  # of each call's words
        for library, symbol, slots in calls:
            words += (library.address(symbol), len(slots), *slots)
        self._words = np.array([*words, 0], np.uint64)
        self._address = address(self._words)

    def run(self, slots: Slots, scratch: int, threads: int, watch: Stopwatch | None = None) -> Failure | None:
        if not self.count:
            return None
        if watch is None:
            failure = POOL.run(self._address, slots, scratch, threads, None)
        else:
            stamps = np.zeros(self.count + 1, np.int64)
            failure = POOL.run(self._address, slots, scratch, threads, address(stamps))
            watch.ms = np.bincount(watch.laps, np.maximum(np.diff(stamps), 1) / 1e6).tolist()
        return self._go_on(failure, slots, scratch, threads) if failure else None

    def _go_on(self, outcome: int, slots: Slots, scratch: int, threads: int) -> Failure | None:
        """After a native call that has paused or failed."""
        done = 0
        while outcome:
            number, status = divmod(outcome, 1 << 32)
            done += number
            if status:
                return done, status
            rest = np.concatenate([self._words[:1], self._words[self._starts[done] :]])
            outcome = POOL.run(address(rest), slots, scratch, threads, None)
        return None


class Cpu:
    name = "cpu"
    is_queued = False

    allocate = staticmethod(system.allocate)
    address = staticmethod(address)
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

    def calls(self, calls: Sequence[Call]) -> Calls:
        if calls:
            POOL.offer(calls[0][0].runtime)
        return Calls([(load(function), symbol, slots) for function, symbol, slots in calls])


CPU = Cpu()
