"""Tiles that are held in vector registers: the totals of a matrix product, and a square that is transposed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from stages.build.kernel.builder import Kernel
from stages.build.kernel.nodes import Dot, Load, Local, Pick, Repeated
from stages.ir.dots import DotInstruction
from stages.ir.dtypes import DType
from stages.ir.scalar.expr import Const, fma

Totals: TypeAlias = list[list[Local]]  # by row, then by vector


def zeros(kernel: Kernel, rows: int, vectors: int, dtype: DType, lanes: int) -> Totals:
    kernel.free_registers()
    return [[kernel.local(Const(0, dtype), lanes) for _ in range(vectors)] for _ in range(rows)]


def multiply_add(
    kernel: Kernel, totals: Totals, lefts: Sequence[Load], rights: Sequence[Load], dot: DotInstruction | None = None
) -> None:
    """One step of the reduction: a scalar for each row, times a line of vectors. With `dot`, each is of whole words.

    The tile leaves no register for a load that is made early, so the loads keep their order.
    """
    corner = totals[0][0]
    line = [kernel.local(right.in_order().cast(dot.right if dot else corner.dtype)) for right in rights]
    for left, row in zip(lefts, totals, strict=True):
        value = kernel.local(Repeated(left.in_order(), corner.lanes) if dot else left.in_order())
        for total, vector in zip(row, line, strict=True):
            kernel.assign(total, Dot(dot, total, value, vector) if dot else fma(value, vector, total))
        kernel.settle(row)


def transposed(kernel: Kernel, square: Sequence[Local]) -> list[Local]:
    """Each round swaps one bit of a vector's number with that bit of a lane's. The size is a power of two."""
    rows, size = list(square), len(square)
    for bit in (1 << power for power in range(size.bit_length() - 1)):
        low = [size + lane - bit if lane & bit else lane for lane in range(size)]
        high = [size + lane if lane & bit else lane + bit for lane in range(size)]
        for row in (row for row in range(size) if not row & bit):
            a, b = rows[row], rows[row + bit]
            rows[row], rows[row + bit] = kernel.local(Pick(a, low, b)), kernel.local(Pick(a, high, b))
    return rows
