"""What the stand-ins for cuBLAS and cuDNN share."""

import ctypes

import ml_dtypes
import numpy as np

from cupy import _context

DTYPES = {"HALF": np.float16, "BFLOAT16": ml_dtypes.bfloat16, "FLOAT": np.float32, "DOUBLE": np.float64}


def tensor_at(ptr, dtype, sizes, strides):
    """Device memory as an array. Strides count elements."""
    itemsize = np.dtype(dtype).itemsize
    nbytes = itemsize * (1 + sum((size - 1) * stride for size, stride in zip(sizes, strides, strict=True)))
    assert ptr % 16 == 0 and _context.kind_of(ptr, nbytes) == "device"
    memory = (ctypes.c_char * nbytes).from_address(ptr)
    return np.ndarray(sizes, dtype, memory, strides=[stride * itemsize for stride in strides])


def spoil(workspace, nbytes):
    assert workspace % 256 == 0
    tensor_at(workspace, np.uint8, [nbytes], [1])[:] = 0xFF


def operand(array, tf32):
    """In float64, after what the tensor cores do to it."""
    cut = (np.array(array).view(np.uint32) & np.uint32(0xFFFFE000)).view(np.float32) if tf32 else array
    return cut.astype(np.float64)
