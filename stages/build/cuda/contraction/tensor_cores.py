"""The core of a contraction on the tensor cores: for float16 and bfloat16, and for float32 where TF32 is allowed.

    warp = `rows` x `columns` totals, as fragments of 16 x 8
    for k in depth, 32 bytes at a time:            # unrolled
        load the warp's fragments of both tiles    # four 8 x 8 matrices at once, transposed if the tile lies so
        totals += left fragments @ right fragments

Thread `4 * g + t` holds columns `2t` and `2t + 1` of rows `g` and `g + 8` of each fragment of totals.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from stages.build.cuda import costs
from stages.build.cuda.contraction import nest
from stages.build.cuda.contraction.product import Product, Side
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.nodes import Address, Buffer, Local, Pick, Tf32
from stages.build.template import Template
from stages.ir.dtypes import DType
from stages.ir.scalar.expr import Const, Expr
from stages.ir.scalar.index import Index
from stages.ir.target import Target
from stages.ir.task import Task

_STEP_BYTES = 32  # of the reduction, in one instruction
_WARPS = ((1, 1), (1, 2), (2, 1), (2, 2), (4, 1), (1, 4), (4, 2), (2, 4))


@dataclass(frozen=True)
class TensorCoreKnobs:
    rows: int  # of one warp
    columns: int
    warps_down: int
    warps_across: int
    depth: int
    split: int


def _tile(side: Side, lines: int, depth: int, dtype: DType) -> nest.Tile:
    if dtype.is_half:
        return nest.Tile(side, lines, depth, side.along_k, dtype, lambda value: value.cast(dtype))
    return nest.Tile(side, lines, depth, True, DType.UINT32, Tf32)  # only 16-bit elements can be loaded transposed


def _shape(product: Product, rows: int, columns: int, warps_down: int, warps_across: int, depth: int) -> nest.Shape:
    left = _tile(product.left, rows * warps_down, depth, product.dtype)
    right = _tile(product.right, columns * warps_across, depth, product.dtype)
    warps, steps = warps_down * warps_across, depth * product.dtype.itemsize // _STEP_BYTES
    # Each quarter of a multiprocessor has one tensor core, which takes 8 cycles for a fragment.
    multiplying, reading = (
        max(warps / 4, 0.5) * rows * columns / 16,
        warps * (rows + columns) * _STEP_BYTES / costs.SHARED_RATE,
    )
    cycles = steps * (max(multiplying, reading) + 0.25 * min(multiplying, reading))
    return nest.Shape(left, right, warps * costs.WARP, rows * columns // costs.WARP + (rows + columns) // 4, cycles)


def _space(task: Task, target: Target) -> Iterator[tuple[TensorCoreKnobs, float]]:
    product = Product.of(task, target)
    if not product or not (product.dtype.is_half or (product.dtype is DType.FLOAT32 and costs.gpu(target).tf32)):
        return
    step = _STEP_BYTES // product.dtype.itemsize
    for rows, columns, (down, across), depth in itertools.product(
        (16, 32, 64), (16, 32, 64), _WARPS, (step, 2 * step, 4 * step)
    ):
        sizes = (rows * down, product.m, 16), (columns * across, product.n, 16), (depth, product.k, step)
        if all(size < 2 * extent or size == least for size, extent, least in sizes):
            for split, cycles in nest.splits(product, _shape(product, rows, columns, down, across, depth), target):
                yield TensorCoreKnobs(rows, columns, down, across, depth, split), cycles


class _Core:
    def __init__(self, knobs: TensorCoreKnobs, shape: nest.Shape, kernel: Kernel, thread: Index) -> None:
        self._kernel, self._shape, self._knobs = kernel, shape, knobs
        warp, self._lane = divmod(thread, costs.WARP)
        down, across = divmod(warp, knobs.warps_across)
        self._row, self._column = down * knobs.rows, across * knobs.columns
        cells = itertools.product(range(0, knobs.rows, 16), range(0, knobs.columns, 8))
        self._totals = {cell: kernel.local(Const(0, DType.FLOAT32), 4) for cell in cells}

    def _matrices(
        self, memory: Buffer, tile: nest.Tile, stage: Index, line: Index, k: Index, lines_first: bool
    ) -> Local:
        """A square of 16 lines and one step, as four matrices. `lines_first` says which half the second one is."""
        matrix, row = divmod(self._lane, 8)
        k_half, line_half = divmod(matrix, 2) if lines_first else divmod(matrix, 2)[::-1]
        line, k = line + line_half * 8, k + k_half * (_STEP_BYTES // 2 // tile.dtype.itemsize)
        first = tile.offset(stage, line + row, k) if tile.k_inner else tile.offset(stage, line, k + row)
        result = self._kernel.local(Const(0, DType.UINT32), 4)
        self._kernel.warp_call("load_matrices" + "_transposed" * (not tile.k_inner), result, Address(memory, first))
        return result

    def multiply(self, left: Buffer, right: Buffer, stage: Index) -> None:
        shape, knobs, dtype = self._shape, self._knobs, self._shape.left.dtype
        size = _STEP_BYTES // dtype.itemsize
        with self._kernel.loop(0, knobs.depth // size, unroll=True) as step:
            rows = [
                self._matrices(left, shape.left, stage, self._row + at, step * size, True)
                for at in range(0, knobs.rows, 16)
            ]
            columns = [
                self._matrices(right, shape.right, stage, self._column + at, step * size, False)
                for at in range(0, knobs.columns, 16)
            ]
            for (row, column), total in self._totals.items():
                fragment = Pick(columns[column // 16], (2, 3) if column % 16 else (0, 1))
                self._kernel.warp_call(f"mma_{dtype if dtype.is_half else 'tf32'}", total, rows[row // 16], fragment)

    def totals(self) -> Iterator[tuple[Index, Index, Expr]]:
        down, across = divmod(self._lane, 4)
        for ((row, column), total), half in itertools.product(self._totals.items(), (0, 1)):
            yield (
                self._row + row + down + 8 * half,
                self._column + column + across * 2,
                Pick(total, (2 * half, 2 * half + 1)),
            )


def _lower(task: Task, target: Target, knobs: TensorCoreKnobs) -> Module:
    product = Product.of(task, target)
    assert product
    shape = _shape(product, knobs.rows, knobs.columns, knobs.warps_down, knobs.warps_across, knobs.depth)
    return nest.lower(product, shape, knobs.split, functools.partial(_Core, knobs, shape))


TEMPLATE = Template("tensor_cores", TensorCoreKnobs, _space, _lower)
