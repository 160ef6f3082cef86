"""The CUDA runtime's calls, on raw pointers and handles."""

import ctypes
import operator
from dataclasses import dataclass

from cupy import _context
from cupy._context import CUDARuntimeError

memcpyHostToHost, memcpyHostToDevice, memcpyDeviceToHost, memcpyDeviceToDevice, memcpyDefault = range(5)
streamCaptureModeGlobal, streamCaptureModeThreadLocal, streamCaptureModeRelaxed = range(3)
streamLegacy, streamPerThread = 1, 2
is_hip = False

PROPERTIES = {
    "name": b"Emulated GPU",
    "major": 9,
    "minor": 0,
    "multiProcessorCount": 4,
    "sharedMemPerBlock": 48 << 10,
    "sharedMemPerBlockOptin": 227 << 10,
    "sharedMemPerMultiprocessor": 228 << 10,
    "l2CacheSize": 1 << 20,
    "totalGlobalMem": _context.CAPACITY,
    "maxThreadsPerBlock": 1024,
    "regsPerBlock": 65536,
    "warpSize": 32,
}


@dataclass
class _Event:
    reach: object = None  # does the work before it
    time: float | None = None
    timed: bool = True


_events = {}


def getDeviceCount():
    _context.enter()
    return 1


def getDevice():
    _context.enter()
    return 0


def setDevice(device):
    _context.enter()
    if device != 0:
        raise CUDARuntimeError(101, "invalid device ordinal")


def getDeviceProperties(device):
    setDevice(device)
    return dict(PROPERTIES)


def driverGetVersion():
    return 12090


def runtimeGetVersion():
    return 12090


def memGetInfo():
    return _context.CAPACITY - _context.used_bytes(), _context.CAPACITY


def deviceSynchronize():
    _context.forbid_capture("synchronising the device")
    for queue in list(_context.queues.values()):
        queue.synchronize()


def streamSynchronize(stream):
    _context.queue(stream).synchronize()


def streamIsCapturing(stream):
    return _context.queue(stream).captured is not None


def streamWaitEvent(stream, event, flags=0):
    if reach := _events[event].reach:
        _context.queue(stream).add(reach, is_wait=True)


def eventCreateWithFlags(flags):
    _context.enter()
    _events[ptr := next(_context.handles)] = _Event(timed=not flags & 2)
    return ptr


def eventDestroy(event):
    del _events[event]


def eventRecord(event, stream):
    queue, record = _context.queue(stream), _Event(timed=_events[event].timed)
    _events[event] = record
    # An event that is recorded during a capture only orders the graph. It never has a time.
    if queue.captured is None:
        queue.add(lambda: setattr(record, "time", _context.clock))
        record.reach = queue.mark()


def eventSynchronize(event):
    _context.forbid_capture("waiting for an event")
    with _context.lock:
        if reach := _events[event].reach:
            reach()
    _context.enter()


def eventElapsedTime(start, end):
    _context.enter()
    first, last = _events[start], _events[end]
    if not all(each.timed and each.reach for each in (first, last)):
        raise CUDARuntimeError(400, "both events must have been recorded, with timing")
    if first.time is None or last.time is None:
        raise CUDARuntimeError(600, "device not ready")
    return (last.time - first.time) * 1e3


def memcpyAsync(dst, src, size, kind, stream):
    dst, src, size = map(operator.index, (dst, src, size))
    queue = _context.queue(stream)
    if not size:
        return
    to, origin = _context.kind_of(dst, size), _context.kind_of(src, size)
    actual = (to == "device") + 2 * (origin == "device")
    if kind not in (actual, memcpyDefault):
        raise CUDARuntimeError(1, f"a copy from {origin} to {to} memory is not of kind {kind}")
    if queue.captured is not None and "host" in (to, origin):
        queue.invalid = True
        raise CUDARuntimeError(900, "a graph cannot copy pageable memory")
    _context.counts[("on host", "to device", "to host", "on device")[actual]] += 1
    staged = ctypes.string_at(src, size) if origin == "host" else src

    def copy():
        if (_context.kind_of(dst), origin == "host" or _context.kind_of(src) == origin) == (to, True):
            ctypes.memmove(dst, staged, size)
        else:
            _context.fault = "a copy's memory has been freed"

    queue.add(copy)


def memcpy(dst, src, size, kind):
    _context.forbid_capture("a synchronous copy")
    memcpyAsync(dst, src, size, kind, 0)
    # Only a copy to the host is sure to have ended on return.
    if _context.kind_of(dst) != "device" or _context.kind_of(src) == "pinned":
        streamSynchronize(0)


def memsetAsync(ptr, value, size, stream):
    queue = _context.queue(stream)
    if size and _context.kind_of(operator.index(ptr), size) == "host":
        raise CUDARuntimeError(1, "only device memory can be set")

    def fill():
        if size and _context.kind_of(ptr) == "host":
            _context.fault = "the memory to be set has been freed"
        else:
            ctypes.memset(ptr, value, size)

    queue.add(fill)


def memset(ptr, value, size):
    memsetAsync(ptr, value, size, 0)
