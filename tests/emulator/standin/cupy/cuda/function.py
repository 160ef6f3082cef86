"""Modules and their kernels."""

import ctypes
import weakref

import numpy as np

import cupy
from cupy.cuda import driver
from cupy.cuda.memory import MemoryPointer
from cupy.cuda.stream import pointer_of


def _encoded(argument):
    if isinstance(argument, cupy.ndarray):
        argument = argument.data
    if argument is None or isinstance(argument, MemoryPointer):
        return np.uint64(argument.ptr if argument else 0).tobytes()
    if isinstance(argument, int | float | np.number | np.bool_):
        return np.asarray(argument).tobytes()
    raise TypeError(f"Unsupported type {type(argument)}")


class Function:
    def __init__(self, module, funcname):
        self.module, self.ptr = module, driver.moduleGetFunction(module.ptr, funcname)

    def __call__(self, grid, block, args, shared_mem=0, stream=None, enable_cooperative_groups=False):
        if not (isinstance(grid, tuple) and isinstance(block, tuple)):
            raise TypeError("Arguments 'grid' and 'block' must be tuples")
        values, sizes = [*map(_encoded, args)], driver._functions[self.ptr].sizes
        # The real library checks nothing here, and the kernel gets rubbish.
        if [*map(len, values)] != sizes:
            raise TypeError(f"the kernel's parameters have the sizes {sizes}, not {[*map(len, values)]}")
        parameters = (ctypes.c_char_p * len(values))(*values)
        dimensions = [max(1, size) for each in (grid, block) for size in (*each, 1, 1)[:3]]
        driver.launchKernel(self.ptr, *dimensions, shared_mem, pointer_of(stream), ctypes.addressof(parameters), 0)


class Module:
    def __init__(self):
        self.ptr = 0

    def load(self, cubin):
        self.ptr = driver.moduleLoadData(cubin)
        weakref.finalize(self, driver.moduleUnload, self.ptr).atexit = False

    def get_function(self, name):
        return Function(self, name)
