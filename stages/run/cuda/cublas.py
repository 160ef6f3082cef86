"""Matrix products by cuBLAS."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Sequence

import numpy as np

from stages.host.gpu import GpuError, load_cublas
from stages.ir.dtypes import DType
from stages.ir.function import Gemm

# cudaDataType_t
DATA_TYPES = {DType.FLOAT32: 0, DType.FLOAT64: 1, DType.FLOAT16: 2, DType.BFLOAT16: 14}

_LOCK = threading.Lock()  # the handle holds a stream and a workspace


@functools.cache
def _handle() -> int:
    cublas = load_cublas()
    handle = cublas.create()
    # Partial sums of half types stay in float32, as in generated code. This mode never takes TF32 by itself.
    cublas.set_math_mode(handle, cublas.Math.DEFAULT_MATH | cublas.Math.DISALLOW_REDUCED_PRECISION_REDUCTION)
    return int(handle)


def prepare(gemm: Gemm) -> Callable[[Sequence[int], int, int], None]:
    """A function of the operands' addresses, the workspace's and the stream's, which queues the product."""
    cublas, dtype = load_cublas(), DATA_TYPES[gemm.dtype]
    try:
        handle = _handle()
    except cublas.cuBLASError as error:
        raise GpuError(f"cuBLAS cannot start: {error}.") from None
    kinds, operations = cublas.ComputeType, (cublas.Operation.N, cublas.Operation.T)
    single = kinds.COMPUTE_32F_FAST_TF32 if gemm.tf32 else kinds.COMPUTE_32F
    one, zero = (np.array(value, gemm.dtype.compute.numpy) for value in (1, 0))

    def start(operands: Sequence[int], workspace: int, stream: int) -> None:
        a, b, c = operands
        try:
            with _LOCK:
                cublas.set_stream(handle, stream)  # which forgets the workspace
                cublas.set_workspace(handle, workspace, gemm.workspace)
                # cuBLAS is column-major, so it sees every matrix transposed, and is asked for b' a'.
                cublas.gemm_strided_batched_ex(
                    handle=handle,
                    transa=operations[gemm.b.transposed],
                    transb=operations[gemm.a.transposed],
                    m=gemm.n,
                    n=gemm.m,
                    k=gemm.k,
                    alpha=one.ctypes.data,
                    a=b,
                    atype=dtype,
                    lda=gemm.k if gemm.b.transposed else gemm.n,
                    stride_a=gemm.b.stride,
                    b=a,
                    btype=dtype,
                    ldb=gemm.m if gemm.a.transposed else gemm.k,
                    stride_b=gemm.a.stride,
                    beta=zero.ctypes.data,
                    c=c,
                    ctype=dtype,
                    ldc=gemm.n,
                    stride_c=gemm.m * gemm.n,
                    batch_count=gemm.batch,
                    compute_type=kinds.COMPUTE_64F if gemm.dtype is DType.FLOAT64 else single,
                    algo=cublas.GemmAlgo.DEFAULT,
                )
        except cublas.cuBLASError as error:
            raise GpuError(f"cuBLAS failed: {error}.") from None

    return start
