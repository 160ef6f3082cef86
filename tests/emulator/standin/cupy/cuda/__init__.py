from cupy.cuda import device, driver, function, memory, nvrtc, runtime, stream
from cupy.cuda.device import Device, get_device_id, is_available
from cupy.cuda.function import Function, Module
from cupy.cuda.memory import Memory, MemoryPointer, UnownedMemory, alloc, alloc_pinned_memory
from cupy.cuda.stream import Event, ExternalStream, Graph, Stream, get_current_stream, get_elapsed_time

__all__ = [
    "Device",
    "Event",
    "ExternalStream",
    "Function",
    "Graph",
    "Memory",
    "MemoryPointer",
    "Module",
    "Stream",
    "UnownedMemory",
    "alloc",
    "alloc_pinned_memory",
    "device",
    "driver",
    "function",
    "get_current_stream",
    "get_device_id",
    "get_elapsed_time",
    "is_available",
    "memory",
    "nvrtc",
    "runtime",
    "stream",
]
