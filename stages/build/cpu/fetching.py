"""Fetching what a tile will touch while it still multiplies.

A tile's rows lie far apart, and each is only a line or two. The processor sees no stream in that, so an epilogue would
wait for every line of its output and of a residual, with nothing else to do.
"""

from __future__ import annotations

import math
from collections.abc import Iterable

from stages.build.cpu import costs
from stages.build.kernel.builder import Kernel
from stages.build.kernel.fused import Fused
from stages.build.kernel.nodes import Buffer, Local, Memory, loads
from stages.ir.scalar.expr import Computed, Expr
from stages.ir.scalar.index import Atom, Index, Position, children
from stages.ir.sizes import typical
from stages.ir.target import Target

_NEAR = 8  # a tensor that takes a smaller part of L2 than one in so many is still there, though weights stream through


def is_far(buffer: Buffer, target: Target) -> bool:
    """Whether it is likely to lie beyond L2."""
    nbytes = typical(buffer.size) * buffer.dtype.itemsize
    return buffer.memory is not Memory.PRIVATE and nbytes * _NEAR >= target.l2_bytes


def line_of(buffer: Buffer) -> int:
    """Elements in a cache line."""
    return costs.CACHE_LINE // buffer.dtype.itemsize


def fetch_runs(kernel: Kernel, values: Iterable[Expr], target: Target, always: bool = False) -> None:
    """Into L2, what the values read of neighbouring elements, in far tensors unless `always`. Any lanes will do."""
    for run in (run for value in values for run in loads(value)):
        # An address that must itself be loaded could be out of range.
        is_plain = run.index.lane_stride == 1 and not is_computed(run.index)
        if is_plain and (always or is_far(run.buffer, target)) and (ends := run.index.lane_ends):
            line, start = line_of(run.buffer), ends[0]
            straddles = (run.lanes - 1) % line >= math.gcd(line, start.offset, *start.terms.values())
            for offset in (*range(0, run.lanes, line), *[run.lanes - 1] * straddles):
                kernel.prefetch(run.buffer, start + offset, level=2)


def prefetch_piece(kernel: Kernel, packed: Buffer, piece: Index, step: Index, steps: int, per_step: int) -> None:
    """Fetch into L2 the part of a piece that falls to `steps` steps from `step` on."""
    for offset in range(0, per_step * steps, costs.CACHE_LINE // packed.dtype.itemsize):
        kernel.prefetch(packed, piece + step * per_step + offset, level=2)


def is_computed(index: Index) -> bool:
    def has(atom: Atom) -> bool:
        return isinstance(atom, Computed) or any(map(has, children(atom)))

    return any(map(has, index.terms))


class Epilogue:
    """The memory that storing through `fused` touches, given the tensor `computed`."""

    def __init__(self, fused: Fused, computed: str, target: Target) -> None:
        self.fused, self.target = fused, target
        self.known = {computed: Local(fused.graph.types[computed].dtype.compute, 1)}

    def fetch(self, kernel: Kernel, position: Position) -> None:
        fused = self.fused
        fetch_runs(kernel, (fused.place(position), fused.value(fused.result, position, self.known)), self.target)
