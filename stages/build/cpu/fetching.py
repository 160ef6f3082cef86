"""Fetching what a tile will touch while it still multiplies.

A tile's rows lie far apart, and each is only a line or two. The processor sees no stream in that, so an epilogue would
wait for every line of its output and of a residual, with nothing else to do.
"""

from __future__ import annotations

import math

from stages.build.cpu import costs
from stages.build.kernel.builder import Kernel
from stages.build.kernel.fused import Fused
from stages.build.kernel.nodes import Buffer, Load, Local, Memory, loads
from stages.ir.scalar.index import Position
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


class Epilogue:
    """The memory that storing through `fused` touches, given the tensor `computed`."""

    def __init__(self, fused: Fused, computed: str, target: Target) -> None:
        self.fused, self.target = fused, target
        self.known = {computed: Local(fused.graph.types[computed].dtype.compute, 1)}

    def _touched(self, position: Position) -> list[Load]:
        fused = self.fused
        return [fused.place(position), *loads(fused.value(fused.result, position, self.known))]

    def fetch(self, kernel: Kernel, position: Position) -> None:
        """Into L2. The position may have any number of lanes."""
        for run in self._touched(position):
            if is_far(run.buffer, self.target) and run.index.lane_stride == 1 and (ends := run.index.lane_ends):
                line, start, count = line_of(run.buffer), ends[0], run.lanes
                straddles = (count - 1) % line >= math.gcd(line, start.offset, *start.terms.values())
                for offset in (*range(0, count, line), *[count - 1] * straddles):
                    kernel.prefetch(run.buffer, start + offset, level=2)
