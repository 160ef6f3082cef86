"""A stand-in for CuPy, on the emulator. `tests.emulator.processes` starts a Python that imports it.

It has the real library's names and signatures, and only what Tuneline and its tests call. Work that is given to a
stream is done as late as CUDA's rules allow, so a missing synchronisation gives a wrong result.
"""

import numpy as np

from cupy import cuda
from cupy._array import (
    array,
    asarray,
    ascontiguousarray,
    asnumpy,
    copyto,
    empty,
    from_dlpack,
    full,
    ndarray,
    zeros,
)

__all__ = [
    "array",
    "asarray",
    "ascontiguousarray",
    "asnumpy",
    "copyto",
    "cuda",
    "empty",
    "from_dlpack",
    "full",
    "ndarray",
    "zeros",
]
__version__ = "14.0.0+standin"

dtype, uint8, int32, int64, float16, float32 = np.dtype, np.uint8, np.int32, np.int64, np.float16, np.float32
is_available = cuda.is_available


def get_default_memory_pool():
    return cuda.memory.MemoryPool()
