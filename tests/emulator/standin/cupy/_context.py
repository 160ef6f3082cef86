"""The emulated GPU's state: its memory, the queues behind its streams, and the fault that poisons it."""

import bisect
import collections
import ctypes
import itertools
import mmap
import os
import threading
import time
import weakref

CAPACITY = 8 << 30
ALIGNMENT = 512  # of CuPy's memory pool
_GUARD = 1 << 20
_MAP_FIXED = 0x10
_STATUSES = {
    1: ("cudaErrorInvalidValue", "CUDA_ERROR_INVALID_VALUE"),
    3: ("cudaErrorInitializationError", "CUDA_ERROR_NOT_INITIALIZED"),
    100: ("cudaErrorNoDevice", "CUDA_ERROR_NO_DEVICE"),
    101: ("cudaErrorInvalidDevice", "CUDA_ERROR_INVALID_DEVICE"),
    200: ("cudaErrorInvalidKernelImage", "CUDA_ERROR_INVALID_IMAGE"),
    209: ("cudaErrorNoKernelImageForDevice", "CUDA_ERROR_NO_BINARY_FOR_GPU"),
    400: ("cudaErrorInvalidResourceHandle", "CUDA_ERROR_INVALID_HANDLE"),
    401: ("cudaErrorIllegalState", "CUDA_ERROR_ILLEGAL_STATE"),
    500: ("cudaErrorSymbolNotFound", "CUDA_ERROR_NOT_FOUND"),
    600: ("cudaErrorNotReady", "CUDA_ERROR_NOT_READY"),
    700: ("cudaErrorIllegalAddress", "CUDA_ERROR_ILLEGAL_ADDRESS"),
    900: ("cudaErrorStreamCaptureUnsupported", "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED"),
    901: ("cudaErrorStreamCaptureInvalidated", "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED"),
    906: ("cudaErrorStreamCaptureImplicit", "CUDA_ERROR_STREAM_CAPTURE_IMPLICIT"),
}

_libc = ctypes.CDLL(None)
_libc.mmap.restype = ctypes.c_void_p
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long]


class CUDARuntimeError(RuntimeError):
    def __init__(self, status, reason=""):
        super().__init__(f"{_STATUSES[status][0]}: {reason}")
        self.status = status

    def __reduce__(self):
        return type(self), (self.status,)


class CUDADriverError(RuntimeError):
    def __init__(self, status, reason=""):
        super().__init__(f"{_STATUSES[status][1]}: {reason}")
        self.status = status

    def __reduce__(self):
        return type(self), (self.status,)


class Queue:
    """What a stream has been given and has not done."""

    def __init__(self, blocking):
        self.ptr, self.blocking = next(handles), blocking
        self.pending, self.done = collections.deque(), 0
        self.captured, self.capturer, self.invalid = None, None, False
        queues[self.ptr] = self

    def mark(self):
        """A function that does all that the stream has been given so far."""
        end = self.done + len(self.pending)

        def reach():
            global clock
            while self.done < end:
                work, is_wait = self.pending.popleft()
                self.done += 1
                start = time.perf_counter()
                if fault is None:
                    work()
                clock += 0 if is_wait else time.perf_counter() - start

        return reach

    def add(self, work, is_wait=False):
        with lock:
            if self.captured is not None:
                self.captured.append(work)
                return
            # The default stream and the blocking ones wait for each other.
            others = [each for each in list(queues.values()) if each.blocking and (each is NULL) != (self is NULL)]
            for other in others if self.blocking else ():
                if other.captured is not None:
                    other.invalid = True
                    raise CUDARuntimeError(906, "the default stream would wait for one that is being captured")
                if other.pending:
                    self.pending.append((other.mark(), True))
            self.pending.append((work, is_wait))

    def synchronize(self):
        if self.captured is not None:
            self.invalid = True
            raise CUDARuntimeError(900, "a stream that is being captured cannot be synchronised")
        self.add(lambda: None)
        with lock:
            self.mark()()
        enter()


lock = threading.RLock()
handles = itertools.count(0x1000, 0x10)
queues = {}
NULL = Queue(blocking=True)
queues[0] = queues[1] = queues.pop(NULL.ptr)
NULL.ptr = 0
clock = 0.0  # the seconds that the GPU has been busy
fault = None
counts = collections.Counter()  # of calls by kind, for tests to read

_process = None
_starts, _allocations = [], {}


def enter(error=CUDARuntimeError):
    """What every call to CUDA checks first."""
    global _process
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        raise error(100, "no CUDA-capable device is detected")
    _process = _process or os.getpid()
    if _process != os.getpid():
        raise error(3, "a context does not survive a fork")
    if fault:
        raise error(700, f"an illegal memory access was encountered ({fault})")


def queue(ptr):
    enter()
    if ptr not in queues:
        raise CUDARuntimeError(400, f"{ptr!r} is no stream")
    return queues[ptr]


def forbid_capture(what):
    enter()
    for each in list(queues.values()):
        if each.captured is not None and each.capturer == threading.get_ident():
            each.invalid = True
            raise CUDARuntimeError(900, f"{what} is not permitted while a stream is being captured")


def allocate(owner, size, stream, pinned=False):
    """Poisoned memory between guard pages. Once `owner` is gone, it lasts only for the work that `stream` then has."""
    forbid_capture("allocation")
    if not size:
        return 0
    counts["allocation"] += 1
    padded = -(-size // ALIGNMENT) * ALIGNMENT
    span = -(-padded // mmap.PAGESIZE) * mmap.PAGESIZE
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
    pages = _libc.mmap(None, span + 2 * _GUARD, 0, flags, -1, 0) + _GUARD
    _libc.mmap(pages, span, mmap.PROT_READ | mmap.PROT_WRITE, flags | _MAP_FIXED, -1, 0)
    ctypes.memset(pages, 0xFF, span)
    ptr = pages + span - padded
    with lock:
        _allocations[ptr] = size, pinned
        bisect.insort(_starts, ptr)

    def release():
        _starts.remove(ptr)
        del _allocations[ptr]
        _libc.mmap(pages, span, 0, flags | _MAP_FIXED, -1, 0)  # the addresses stay taken, so a stale pointer faults

    weakref.finalize(owner, stream.pending.append, (release, False)).atexit = False
    return ptr


def kind_of(ptr, size=0):
    """Either "device", "pinned" or, for memory that CUDA does not know, "host"."""
    with lock:
        start = _starts[at - 1] if (at := bisect.bisect(_starts, ptr)) else None
        if start is None or ptr > start + _allocations[start][0]:
            return "host"
        length, pinned = _allocations[start]
    if ptr + size > start + length:
        raise CUDARuntimeError(1, f"{size} bytes at offset {ptr - start} overrun an allocation of {length}")
    return "pinned" if pinned else "device"


def used_bytes():
    return sum(size for size, pinned in list(_allocations.values()) if not pinned)
