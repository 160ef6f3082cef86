"""Streams, events and graphs."""

import threading
import weakref

from cupy import _context
from cupy.cuda import runtime


class _Current(threading.local):
    def __init__(self):
        self.streams = []


_current = _Current()


def get_current_stream(device_id=-1):
    return _current.streams[-1] if _current.streams else Stream.null


def pointer_of(stream):
    return (get_current_stream() if stream is None else stream).ptr


class Event:
    def __init__(self, block=False, disable_timing=False, interprocess=False):
        self.ptr = runtime.eventCreateWithFlags(block | disable_timing << 1)
        weakref.finalize(self, runtime.eventDestroy, self.ptr)

    def record(self, stream=None):
        runtime.eventRecord(self.ptr, pointer_of(stream))

    def synchronize(self):
        runtime.eventSynchronize(self.ptr)

    @property
    def done(self):
        """A caller that polls must see the end some time."""
        self.synchronize()
        return True


def get_elapsed_time(start_event, end_event):
    return runtime.eventElapsedTime(start_event.ptr, end_event.ptr)


class Graph:
    """It holds the pointers that its work was captured with, and keeps none of that memory alive."""

    def __init__(self, work):
        self._work = work

    def launch(self, stream=None):
        queue = _context.queue(pointer_of(stream))
        if queue.captured is not None:
            queue.invalid = True
            raise runtime.CUDARuntimeError(900, "a graph cannot be launched into a capture")
        if any(work.is_stale() for work in self._work if hasattr(work, "is_stale")):
            raise runtime.CUDARuntimeError(400, "the module of one of the graph's kernels has been unloaded")
        _context.counts["graph launch"] += 1
        for work in self._work:
            queue.add(work)

    def upload(self, stream=None):
        _context.queue(pointer_of(stream))


class _BaseStream:
    def __init__(self, ptr, device_id):
        self.ptr, self.device_id = ptr, device_id

    def __eq__(self, other):
        return isinstance(other, _BaseStream) and self.ptr == other.ptr

    def __hash__(self):
        return self.ptr

    def __cuda_stream__(self):
        return 0, self.ptr

    def __enter__(self):
        _current.streams.append(self)
        return self

    def __exit__(self, *args):
        _current.streams.pop()

    def use(self):
        _current.streams[-1:] = [self]
        return self

    @property
    def done(self):
        self.synchronize()
        return True

    @property
    def is_non_blocking(self):
        return not _context.queue(self.ptr).blocking

    def synchronize(self):
        runtime.streamSynchronize(self.ptr)

    def record(self, event=None):
        event = event or Event(False, True)
        event.record(self)
        return event

    def wait_event(self, event):
        runtime.streamWaitEvent(self.ptr, event.ptr)

    def launch_host_func(self, callback, arg):
        _context.queue(self.ptr).add(lambda: callback(arg), is_wait=True)

    def is_capturing(self):
        return runtime.streamIsCapturing(self.ptr)

    def begin_capture(self, mode=None):
        queue = _context.queue(self.ptr)
        if queue is _context.NULL:
            raise RuntimeError("cannot capture on the default (legacy) stream")
        if queue.captured is not None:
            raise runtime.CUDARuntimeError(401, "the stream is being captured already")
        queue.captured, queue.capturer, queue.invalid = [], threading.get_ident(), False

    def end_capture(self):
        queue = _context.queue(self.ptr)
        work, queue.captured = queue.captured, None
        if work is None:
            raise runtime.CUDARuntimeError(401, "the stream is not being captured")
        if queue.invalid:
            raise runtime.CUDARuntimeError(901, "operation failed due to a previous error during capture")
        _context.counts["capture"] += 1
        return Graph(work)


class Stream(_BaseStream):
    def __init__(self, null=False, non_blocking=False, ptds=False, priority=None):
        if not null:
            _context.enter()
        super().__init__(0 if null else _context.Queue(blocking=not non_blocking).ptr, -1 if null else 0)

    @classmethod
    def from_external(cls, obj):
        if not hasattr(obj, "__cuda_stream__"):
            raise TypeError(f"Object of type {type(obj).__name__} does not implement the CUDA stream protocol")
        stream = cls(null=True)
        (_, stream.ptr), stream._foreign = obj.__cuda_stream__(), obj
        return stream


Stream.null = Stream(null=True)


class ExternalStream(_BaseStream):
    def __init__(self, ptr, device_id=-1):
        super().__init__(ptr, device_id)
