"""The processor as a Device: loading object code into this process, and calling it through the thread pool."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import itertools
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TypeVar

import llvmlite.binding as llvm
import numpy as np

from stages.errors import PipelineError, UnsupportedError
from stages.host import system
from stages.host.forks import fork_safe, unforked
from stages.ir.dtypes import Array
from stages.ir.function import Extension, Function
from stages.ir.target import best_instruction_set, lacking_features
from stages.run import arrays
from stages.run.device import Call, Failure, Jump, Slots, Stopwatch

if TYPE_CHECKING:
    from stages.flow.tensors import SharedTensors

_DATA_FIELD = object.__basicsize__  # the first after the object's header, as every extension of NumPy has compiled in
_word_at = ctypes.c_size_t.from_address
# Any thread may take llvmlite's one lock, as it frees code.
fork_safe(getattr(getattr(llvm.ffi.lib, "_lock", None), "_lock", threading.Lock()))
_NOTHING = contextlib.nullcontext()
_LATER = ("tuneline_resume", "tuneline_pausing_thread")  # which the pool of a saved model of format 1 lacks
_JUMP = 1  # in place of a kernel
_STATUS = (1 << 32) - 1  # of an outcome
_FIRST_STRETCH, _SHORT_STRETCH = 256, 0.02  # kernels, and seconds
_check: ContextVar[Callable[[], None] | None] = ContextVar("check", default=None)

Kernel = TypeVar("Kernel")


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


class _Engines:
    """Making an engine takes far longer than loading a kernel into it. Only a few share one, so that it is let go."""

    _SHARERS = 16

    def __init__(self) -> None:
        self._numbers = itertools.count()
        self._alive: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()

    def take(self) -> tuple[Any, str]:
        """An engine, and a name that is new to it."""
        group = (number := next(self._numbers)) // self._SHARERS
        if (engine := self._alive.get(group)) is None:
            engine = self._alive[group] = _engine()
        return engine, str(number)


_engines = _Engines()
_libraries: weakref.WeakValueDictionary[str, Library] = weakref.WeakValueDictionary()


def load(function: Function) -> Library:
    """Equal code is loaded once."""
    require_extensions(function.extensions)
    library = _libraries.get(function.digest)
    if library is None:
        symbols = (*function.kernels, *(packing.symbol for packing in function.packings))
        library = _libraries[function.digest] = Library(function.code, symbols, *_engines.take())
    return library


def require_extensions(extensions: Iterable[Extension]) -> None:
    for each in extensions:
        if lacking_features([each.name]):
            problem = f"the code uses {each.name}, which this processor lacks"
        elif not _is_right(each):
            problem = f"this processor, or its emulator, gives wrong sums in a test of its {each.name} instructions"
        else:
            continue
        raise PipelineError(f"{problem}. Compile the model for the target cpu:{best_instruction_set()}.")


@functools.cache
def _is_right(extension: Extension) -> bool:
    symbol = Extension.symbol_of(extension.name)
    library = Library(extension.self_check, [symbol])
    return not ctypes.CFUNCTYPE(ctypes.c_int32)(library.address(symbol))()


def load_together(objects: Iterable[tuple[bytes, Iterable[str]]]) -> list[Library]:
    """Object files, each with its symbols, that will all be let go at once."""
    engine = _engine()
    return [Library(code, symbols, engine, str(number)) for number, (code, symbols) in enumerate(objects)]


class _Pool:
    """The process's one thread pool. It is generated code, so a saved model brings its own.

    The first to come serves every model, until this release's own takes over with whatever has been mended in it.
    So does any that can jump and resume, from one that cannot.
    """

    def __init__(self) -> None:
        self.run: Any = None
        self.resume: Any = None
        self._runtime = b""
        self._stop: Callable[[], object] = lambda: None
        self._pausing = ctypes.c_uint64()
        self._lock = threading.Lock()
        os.register_at_fork(after_in_child=lambda: setattr(self._pausing, "value", threading.get_ident()))

    def offer(self, runtime: bytes, *, is_saved: bool = False) -> None:
        with unforked(), self._lock:
            if runtime == self._runtime:
                return
            resumes = _LATER[0].encode() in runtime
            if is_saved and (self.resume or (self.run and not resumes)):
                return
            library = Library(runtime, ("tuneline_run", "tuneline_stop", "tuneline_cores", *_LATER * resumes))
            library.keep_forever()  # a thread may be in it at any time
            ctypes.c_int64.from_address(library.address("tuneline_cores")).value = system.usable_cores()
            pointer, word = ctypes.c_void_p, ctypes.c_int64
            arguments = pointer, pointer, pointer, word, pointer
            if resumes:
                self._pausing = ctypes.c_uint64.from_address(library.address(_LATER[1]))
                self._pausing.value = threading.main_thread().ident or 0
                self.resume = ctypes.CFUNCTYPE(word, *arguments, word, word)(library.address(_LATER[0]))
            self.run = ctypes.CFUNCTYPE(word, *arguments)(library.address("tuneline_run"))
            self._stop()
            self._runtime, self._stop = runtime, ctypes.CFUNCTYPE(None)(library.address("tuneline_stop"))


POOL = _Pool()


def address(array: Array) -> int:
    """NumPy's `PyArray_DATA`. Its own ways to ask from Python take as long as a small model does."""
    assert isinstance(array, np.ndarray)
    return _word_at(id(array) + _DATA_FIELD).value


@contextlib.contextmanager
def interruptible(check: Callable[[], None]) -> Iterator[None]:
    """Within it, a long call comes back now and then on any thread, so that `check` may end it by raising."""
    token = _check.set(check)
    try:
        yield
    finally:
        _check.reset(token)


def _run_checking(arguments: tuple[Any, ...], first: int, check: Callable[[], None]) -> int:
    """Each pause may have to wait for the GIL, so a loop of quick kernels gets ever longer stretches."""
    most = _FIRST_STRETCH
    while True:
        start = time.monotonic()
        outcome: int = POOL.resume(*arguments, first, most)
        if not outcome or outcome & _STATUS:
            return outcome
        first, most = outcome >> 32, most * 4 if time.monotonic() - start < _SHORT_STRETCH else most
        check()


class Calls:
    """Kernel calls in a row, made by one native call without the GIL. Buffers are given as numbers of slots.

    On the main thread, a long one comes back now and then between kernels, so that signal handlers run and may raise.
    The pool must have been offered a runtime.
    """

    def __init__(self, calls: Sequence[tuple[Library, str, Sequence[int]] | Jump]) -> None:
        self.count = len(calls)
        self._libraries = [each[0] for each in calls if not isinstance(each, Jump)]
        steps = [each if isinstance(each, Jump) else (each[0].address(each[1]), each[2]) for each in calls]
        self._words = np.array(words_of(steps), np.uint64)
        self._address = address(self._words)

    def run(
        self, slots: Slots, scratch: int, threads: int, watch: Stopwatch | None = None, first: int = 0
    ) -> Failure | None:
        """From the call `first` on. A watch adds to the times that it has."""
        if not self.count:
            return None
        nanoseconds = None if watch is None else np.zeros(self.count, np.int64)
        arguments = self._address, slots, scratch, threads, None if nanoseconds is None else address(nanoseconds)
        if (check := _check.get()) and POOL.resume:
            outcome = _run_checking(arguments, first, check)
        else:
            outcome = POOL.resume(*arguments, first, 0) if first else POOL.run(*arguments)
        while outcome and not outcome & _STATUS:
            outcome = POOL.resume(*arguments, outcome >> 32, 0)
        if watch is not None and nanoseconds is not None:
            watch.ms = (np.bincount(watch.laps, np.maximum(nanoseconds, 1) / 1e6) + (watch.ms or 0)).tolist()
        return (outcome >> 32, outcome & _STATUS) if outcome else None

    def follow(
        self, slots: Slots, scratch: int, threads: int, first: int, after: Callable[[int], None]
    ) -> Failure | None:
        """As `run`, one call at a time. `after` is given the number of each that has been made."""
        number = first
        while number < self.count:
            outcome = POOL.resume(self._address, slots, scratch, threads, None, number, 1)
            if outcome & _STATUS:
                return number, outcome & _STATUS
            after(number)
            number = outcome >> 32
        return None


def words_of(steps: Sequence[tuple[Kernel, Sequence[int]] | Jump]) -> list[Kernel | int]:
    """As the pool reads them. A step that is no jump is a kernel and its slots."""
    lengths = [4 if isinstance(each, Jump) else len(each[1]) for each in steps]
    starts = list(itertools.accumulate((2 + each for each in lengths), initial=1))
    words: list[Kernel | int] = [max(lengths, default=0)]
    for step, length in zip(steps, lengths, strict=True):
        if isinstance(step, Jump):
            words += _JUMP, length, step.slot, step.unless, starts[step.target], step.target
        else:
            words += step[0], length, *step[1]
    return [*words, 0]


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

    def calls(self, calls: Sequence[Call | Jump]) -> Calls:
        if first := next((each for each in calls if not isinstance(each, Jump)), None):
            POOL.offer(first[0].runtime)
        return Calls([each if isinstance(each, Jump) else (load(each[0]), each[1], each[2]) for each in calls])


CPU = Cpu()
