"""Device memory, which is host memory between guard pages, and pinned memory."""

import ctypes
import operator

from cupy import _context
from cupy.cuda import runtime
from cupy.cuda.stream import pointer_of


class OutOfMemoryError(MemoryError):
    pass


class Memory:
    def __init__(self, size):
        if operator.index(size) > runtime.memGetInfo()[0]:
            raise OutOfMemoryError(f"Out of memory allocating {size:,} bytes")
        self.size, self.device_id = size, 0
        self.ptr = _context.allocate(self, size, _context.queue(pointer_of(None)))


class UnownedMemory:
    def __init__(self, ptr, size, owner, device_id=-1):
        self.ptr, self.size, self._owner, self.device_id = operator.index(ptr), size, owner, 0


class MemoryPool:
    def used_bytes(self):
        """Memory that has been dropped counts until the work that was given before has ended."""
        runtime.deviceSynchronize()
        return _context.used_bytes()

    def free_all_blocks(self, stream=None):
        pass


def _address(mem):
    return mem.value if isinstance(mem, ctypes.c_void_p) else operator.index(mem)


class MemoryPointer:
    def __init__(self, mem, offset):
        self.mem, self.ptr, self.device_id = mem, mem.ptr + operator.index(offset), 0

    def __int__(self):
        return self.ptr

    def __add__(self, offset):
        return MemoryPointer(self.mem, self.ptr - self.mem.ptr + offset)

    def copy_from_device(self, src, size):
        runtime.memcpy(self.ptr, src.ptr, size, runtime.memcpyDeviceToDevice)

    def copy_from_device_async(self, src, size, stream=None):
        runtime.memcpyAsync(self.ptr, src.ptr, size, runtime.memcpyDeviceToDevice, pointer_of(stream))

    def copy_from_host(self, mem, size):
        runtime.memcpy(self.ptr, _address(mem), size, runtime.memcpyHostToDevice)

    def copy_from_host_async(self, mem, size, stream=None):
        runtime.memcpyAsync(self.ptr, _address(mem), size, runtime.memcpyHostToDevice, _outside_capture(stream))

    def copy_to_host(self, mem, size):
        runtime.memcpy(_address(mem), self.ptr, size, runtime.memcpyDeviceToHost)

    def copy_to_host_async(self, mem, size, stream=None):
        runtime.memcpyAsync(_address(mem), self.ptr, size, runtime.memcpyDeviceToHost, _outside_capture(stream))

    def memset(self, value, size):
        _context.forbid_capture("a synchronous memset")
        runtime.memset(self.ptr, value, size)

    def memset_async(self, value, size, stream=None):
        runtime.memsetAsync(self.ptr, value, size, pointer_of(stream))


def _outside_capture(stream):
    if runtime.streamIsCapturing(ptr := pointer_of(stream)):
        raise RuntimeError("the current stream is capturing, so transfers to and from the host are disallowed")
    return ptr


def alloc(size):
    return MemoryPointer(Memory(size), 0)


def alloc_pinned_memory(size):
    """Like the real PinnedMemoryPointer, it has `ptr` and the buffer protocol, and may be larger than was asked."""
    owner = UnownedMemory(0, size, None)
    size = max(1, -(-size // _context.ALIGNMENT)) * _context.ALIGNMENT
    ptr = _context.allocate(owner, size, _context.NULL, pinned=True)
    pointer = (ctypes.c_char * size).from_address(ptr)
    pointer.ptr, pointer.mem = ptr, owner
    return pointer
