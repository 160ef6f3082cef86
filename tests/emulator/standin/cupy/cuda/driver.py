"""The CUDA driver's calls: modules, and the launch of their kernels on the emulator."""

import ctypes
import functools
import tempfile
from dataclasses import dataclass

import numpy as np

from cupy import _context
from cupy._context import CUDADriverError
from cupy.cuda import runtime
from tests.emulator import toolchain

CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0
CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8
_POINTER = 255  # as in machine.h


class _Kernel(ctypes.Structure):
    _fields_ = (("entry", ctypes.c_void_p), ("max_threads", ctypes.c_int), ("sizes", ctypes.c_char_p))


@dataclass
class _Function:
    module: int
    name: str
    kernel: _Kernel
    max_shared_bytes: int = runtime.PROPERTIES["sharedMemPerBlock"]

    @property
    def sizes(self):
        return [8 if size == _POINTER else size for size in self.kernel.sizes]


_modules, _functions = {}, {}


@functools.cache
def _machine():
    launch = ctypes.CDLL(toolchain.machine(), ctypes.RTLD_GLOBAL).emulator_launch_guarded
    pointer, unsigned = ctypes.c_void_p, ctypes.c_uint
    launch.argtypes = [pointer, pointer, unsigned, unsigned, pointer, unsigned, ctypes.c_bool]
    launch.restype = ctypes.c_char_p
    return launch


@functools.cache
def _library(code):
    _machine()
    with tempfile.NamedTemporaryFile(suffix=".so") as file:
        file.write(code)
        file.flush()
        return ctypes.CDLL(file.name)


def moduleLoadData(image):
    if not isinstance(image, bytes):
        raise TypeError(f"Argument 'image' has incorrect type (expected bytes, got {type(image).__name__})")
    _context.enter(CUDADriverError)
    _context.forbid_capture("loading a module")
    architecture, _, code = image.partition(b"\n")
    if not architecture.startswith(b"sm_"):
        raise CUDADriverError(200, "device kernel image is invalid")
    if architecture.decode() != "sm_{major}{minor}".format(**runtime.PROPERTIES):
        raise CUDADriverError(209, "no kernel image is available for execution on the device")
    _modules[module := next(_context.handles)] = _library(code)
    return module


def moduleUnload(module):
    """Kernels that have been launched still run, but a graph that holds one can no longer be."""
    del _modules[module]


def moduleGetFunction(module, funcname):
    _context.enter(CUDADriverError)
    try:
        kernel = _Kernel.in_dll(_modules[module], toolchain.exported(0, funcname))
    except ValueError:
        raise CUDADriverError(500, "named symbol not found") from None
    _functions[f := next(_context.handles)] = _Function(module, funcname, kernel)
    return f


def funcGetAttribute(attribute, f):
    return {
        CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: _functions[f].kernel.max_threads,
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: _functions[f].max_shared_bytes,
    }[attribute]


def funcSetAttribute(f, attribute, value):
    _context.enter(CUDADriverError)
    most = runtime.PROPERTIES["sharedMemPerBlockOptin"]
    if attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES or not 0 <= value <= most:
        raise CUDADriverError(1, "invalid argument")
    _functions[f].max_shared_bytes = value


def launchKernel(
    f, grid_dim_x, grid_dim_y, grid_dim_z, block_dim_x, block_dim_y, block_dim_z, shared_mem_bytes, stream,
    kernel_params, extra,
):  # fmt: skip
    _context.enter(CUDADriverError)
    function = _functions[f]
    if function.module not in _modules:
        raise CUDADriverError(400, f"the module of {function.name} has been unloaded")
    if (grid_dim_y, grid_dim_z, block_dim_y, block_dim_z, extra) != (1, 1, 1, 1, 0):
        raise NotImplementedError("the emulator has only grids and blocks of one dimension")
    if not (0 < grid_dim_x < 1 << 31 and 0 < block_dim_x <= function.kernel.max_threads):
        raise CUDADriverError(1, f"{function.name} cannot run as {grid_dim_x} blocks of {block_dim_x} threads")
    if shared_mem_bytes > function.max_shared_bytes:
        raise CUDADriverError(1, f"{function.name} has not been allowed {shared_mem_bytes} bytes of shared memory")
    addresses = (ctypes.c_void_p * len(function.sizes)).from_address(kernel_params)
    values = [ctypes.string_at(address, size) for address, size in zip(addresses, function.sizes, strict=True)]
    _context.counts["launch"] += 1
    work = functools.partial(_run, function, values, grid_dim_x, block_dim_x, shared_mem_bytes)
    work.is_stale = lambda: function.module not in _modules
    _context.queue(stream).add(work)


def _run(function, values, blocks, threads, shared_bytes):
    _context.counts["kernel"] += 1
    pointers = [
        int.from_bytes(value, "little")
        for value, size in zip(values, function.kernel.sizes, strict=True)
        if size == _POINTER
    ]
    if any(ptr and _context.kind_of(ptr) == "host" for ptr in pointers):
        problem = "it was given a pointer to the host's memory, or to memory that has been freed"
    else:
        shared = np.empty(shared_bytes + 128, np.uint8)
        aligned = shared.ctypes.data + -shared.ctypes.data % 128
        arguments, backwards = (ctypes.c_char_p * len(values))(*values), _context.counts["kernel"] % 2
        report = _machine()(ctypes.byref(function.kernel), arguments, blocks, threads, aligned, shared_bytes, backwards)
        problem = report and report.decode()
    if problem:
        _context.fault = f"{function.name}: {problem}"
