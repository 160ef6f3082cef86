"""cuBLAS as its manual defines it: column-major, with the scalars read from the host during the call."""

import ctypes
import enum
from types import SimpleNamespace

from cupy import _context
from cupy._library import DTYPES, operand, spoil, tensor_at

Math = enum.IntEnum("Math", {"DEFAULT_MATH": 0, "DISALLOW_REDUCED_PRECISION_REDUCTION": 16})
ComputeType = enum.IntEnum("ComputeType", {"COMPUTE_32F": 68, "COMPUTE_64F": 70, "COMPUTE_32F_FAST_TF32": 77})
Operation = enum.IntEnum("Operation", {"N": 0, "T": 1})
GemmAlgo = enum.IntEnum("GemmAlgo", {"DEFAULT": -1})

_TYPES = {0: "FLOAT", 1: "DOUBLE", 2: "HALF", 14: "BFLOAT16"}
_COMPUTED = {68: (0, 2, 14), 70: (1,), 77: (0,)}
_handles = {}


class cuBLASError(Exception):
    pass


def get_property(type):
    return 12


def create():
    _context.forbid_capture("making a handle")
    _handles[handle := next(_context.handles)] = SimpleNamespace(stream=0, workspace=None)
    return handle


def set_math_mode(handle, mode):
    assert handle in _handles


def set_stream(handle, stream_id):
    _handles[handle].stream, _handles[handle].workspace = stream_id, None


def set_workspace(handle, workspace, workspace_size_in_bytes):
    _handles[handle].workspace = workspace, workspace_size_in_bytes


def gemm_strided_batched_ex(
    handle, transa, transb, m, n, k, alpha, a, atype, lda, stride_a, b, btype, ldb, stride_b, beta, c, ctype, ldc,
    stride_c, batch_count, compute_type, algo,
):  # fmt: skip
    if not (atype == btype == ctype and atype in _COMPUTED[compute_type]):
        raise cuBLASError("NOT_SUPPORTED (15)")
    if lda < (k if transa else m) or ldb < (n if transb else k) or ldc < m:
        raise cuBLASError("INVALID_VALUE (7)")
    scalar = ctypes.c_double if compute_type == ComputeType.COMPUTE_64F else ctypes.c_float
    scale, kept = (scalar.from_address(each).value for each in (alpha, beta))
    workspace, tf32 = _handles[handle].workspace, compute_type == ComputeType.COMPUTE_32F_FAST_TF32

    def matrices(ptr, rows, columns, leading, stride, transposed=False):
        strides = (leading, 1) if transposed else (1, leading)
        return tensor_at(ptr, DTYPES[_TYPES[atype]], (batch_count, rows, columns), (stride, *strides))

    def work():
        spoil(*workspace)
        left, right = matrices(a, m, k, lda, stride_a, transa), matrices(b, k, n, ldb, stride_b, transb)
        result = matrices(c, m, n, ldc, stride_c)
        result[...] = scale * operand(left, tf32) @ operand(right, tf32) + (kept * result if kept else 0)

    _context.queue(_handles[handle].stream).add(work)
