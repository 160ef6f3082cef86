"""What build hands to run: machine code, and how to call it."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from stages.ir.dtypes import DType
from stages.ir.graph import Shape, TensorType
from stages.ir.sizes import by_number, substituted

ALIGNMENT = 64  # of scratch, packed weights and the arena; callers' arrays need only their dtype's
WORKSPACE_ALIGNMENT = 256


@dataclass(frozen=True)
class Packing:
    """A kernel that rearranges one parameter, once, into the order in which the other kernels read it."""

    symbol: str
    source: int  # among the inputs
    nbytes: int
    layout: str  # packings with equal layouts give equal bytes for equal sources
    steers: bool = False  # loops or addresses depend on what it writes, so no other bytes can stand in for that


@dataclass(frozen=True)
class Extension:
    """Instructions beyond a target's set, which some code uses."""

    name: str  # LLVM's
    # An object file with `int32 symbol(void)`, which is 0 if they compute on this processor what they are meant to.
    self_check: bytes = field(repr=False)

    @staticmethod
    def symbol_of(name: str) -> str:
        return f"tuneline_check_{name}"


@dataclass(frozen=True)
class Launch:
    """How a CUDA kernel is started. It takes a pointer to each of `buffers`, then `char *scratch, int *status`.

    Buffers and scratch are aligned to 16 bytes. The kernel writes `status` only to report a failure.
    """

    blocks: int
    threads: int
    shared_bytes: int  # dynamic; above 48 KiB the function must be allowed that much first
    buffers: tuple[int, ...]  # among the function's


@dataclass(frozen=True)
class Operand:
    buffer: int | None  # among the function's, or None for its scratch
    offset: int = 0  # bytes into the scratch


@dataclass(frozen=True)
class Part:
    """What a symbol stands for in a function that is made of others, around a call of a vendor's library."""

    callee: Function | Gemm | Conv
    operands: tuple[Operand, ...]  # its inputs and its output; then room in which to align a library's workspace
    nodes: tuple[int, ...] = ()  # for each node of the callee's task, its number in the whole task


@dataclass(frozen=True)
class Function:
    """One schedule of one task as a position-independent object file.

    Each symbol is `int32 kernel(void **buffers, void *scratch, int64 thread, int64 threads)`. The buffers are the
    inputs, the outputs, then one for each packing. Every thread of a team calls the first kernel, all wait, and
    so on. Code for open sizes has the call's sizes as a last buffer. Status `n` above 0 says that node `n - 1` of the
    task met an index out of range.
    """

    code: bytes = field(repr=False)
    kernels: tuple[str, ...]
    inputs: tuple[TensorType, ...]
    outputs: tuple[TensorType, ...]
    packings: tuple[Packing, ...]
    unread: frozenset[int]  # inputs that only packings read
    shared_scratch: int
    thread_scratch: int
    runtime: bytes = field(repr=False)  # the thread pool, as an object file for the same processor
    launches: Mapping[str, Launch] = field(default_factory=dict)  # by symbol, if `code` is a cubin
    parts: Mapping[str, Part] = field(default_factory=dict)  # by symbol, if `code` only describes them
    extensions: tuple[Extension, ...] = ()  # of its target's, only those that `code` uses
    is_open: bool = False
    sizes: Shape = ()  # that open code has been given

    def at(self, sizes: Sequence[int]) -> Function:
        """The same code for one call's sizes, with all its types known."""
        if not self.is_open:
            return self
        values = by_number(sizes)
        return replace(
            self,
            inputs=tuple(each.given(values) for each in self.inputs),
            outputs=tuple(each.given(values) for each in self.outputs),
            shared_scratch=substituted(self.shared_scratch, values),
            thread_scratch=substituted(self.thread_scratch, values),
            sizes=tuple(sizes),
        )

    @property
    def is_for_gpu(self) -> bool:
        return bool(self.launches or self.parts)

    @cached_property
    def digest(self) -> str:
        """Functions with one digest are the same code, started in the same way."""
        launches = repr(sorted(self.launches.items())) if self.launches else ""
        return hashlib.sha256(self.code + launches.encode()).hexdigest()[:16]

    def scratch(self, threads: int) -> int:
        return self.shared_scratch + threads * self.thread_scratch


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
    winograd: bool = False  # is allowed
