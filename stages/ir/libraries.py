"""The problems that build may hand to NVIDIA's libraries, and the one place that imports those."""

from __future__ import annotations

import contextlib
import functools
import importlib
from dataclasses import dataclass
from typing import Any, Literal

from stages.ir.dtypes import DType
from stages.ir.graph import Shape

WORKSPACE_ALIGNMENT = 256


@dataclass(frozen=True)
class Matrices:
    """A batch of row-major matrices."""

    transposed: bool  # each is stored as its transpose
    stride: int  # elements from one to the next; 0 if one serves the whole batch


@dataclass(frozen=True)
class Gemm:
    """`c[i] = a[i] @ b[i]`, of `m x k` and `k x n`, on the operands `a, b, c`."""

    batch: int
    m: int
    n: int
    k: int
    a: Matrices
    b: Matrices
    dtype: DType
    tf32: bool
    workspace: int  # bytes


@dataclass(frozen=True)
class Conv:
    """One form of a convolution. Sizes are in the order (batch or filter, channel, *spatial), whatever the layout.

    The operands are `x, w, y` for the form forward, `y, w, x` for data and `x, y, w` for filter.
    """

    form: Literal["forward", "data", "filter"]
    x: Shape
    w: Shape
    y: Shape
    before: Shape
    after: Shape
    strides: Shape
    dilations: Shape
    channels_last: bool  # in memory, for all three
    dtype: DType
    tf32: bool
    workspace: int


def load_cublas() -> Any:
    """The binding of nvmath-python, since CuPy's own refuses to be captured into a CUDA graph."""
    return importlib.import_module("nvmath.bindings.cublas")


def load_cudnn() -> Any:
    return importlib.import_module("cudnn")


def load_cuda_runtime() -> None:
    """cuDNN's frontend opens libcudart by name, which finds a wheel's copy only if that is loaded already.

    CuPy does not load it, having its own linked in. If there is none, the frontend says so when it plans.
    """
    with contextlib.suppress(ImportError, RuntimeError):
        importlib.import_module("cuda.pathfinder").load_nvidia_dynamic_lib("cudart")


# By the name that schedules have as their template. A binding loads its library only at the first call.
LIBRARIES = {"cublas": lambda: load_cublas().get_property(0), "cudnn": lambda: load_cudnn().backend_version()}


@functools.cache
def is_installed(library: str) -> bool:
    try:
        LIBRARIES[library]()
    except Exception:  # each binding has errors of its own for a library that it cannot load
        return False
    return True
