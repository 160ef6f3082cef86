"""The core of a contraction on ordinary multiply-adds, for every dtype but the half ones.

    thread = `rows` x `columns` totals, in groups of 4 x 4 spread over the tile
    for k in depth:                                # unrolled by 8
        totals += left[k, the thread's rows] (outer) right[k, the thread's columns]

A warp is 4 threads down and 8 across, so that its reads of shared memory are few and meet no bank twice.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from stages.build.cuda import costs
from stages.build.cuda.contraction import nest
from stages.build.cuda.contraction.product import Product
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.nodes import Buffer, Load, Pick
from stages.build.template import Template
from stages.ir.scalar.expr import Const, Expr, fma
from stages.ir.scalar.index import Index, lanes
from stages.ir.target import Target
from stages.ir.task import Task

_GROUP = 4
_UNROLL = 8
_WARP_DOWN, _WARP_ACROSS = 4, 8
_WARPS = ((1, 1), (2, 1), (4, 1), (8, 1), (1, 2), (2, 2), (4, 2), (1, 4), (2, 4))


@dataclass(frozen=True)
class ContractionKnobs:
    rows: int  # of one thread
    columns: int
    warps_down: int
    warps_across: int
    depth: int
    split: int


def _shape(product: Product, rows: int, columns: int, warps_down: int, warps_across: int, depth: int) -> nest.Shape:
    dtype, warps = product.dtype.compute, warps_down * warps_across
    left, right = (
        nest.Tile(side, lines, depth, False, dtype, lambda value: value)
        for side, lines in (
            (product.left, rows * _WARP_DOWN * warps_down),
            (product.right, columns * _WARP_ACROSS * warps_across),
        )
    )
    words, reads = max(1, dtype.itemsize // 4), (rows + columns) / _GROUP
    # A multiprocessor issues four warps' instructions a cycle, and serves one read of shared memory in two.
    issuing, reading = max(warps / 4, 0.5) * (rows * columns * words + reads), 2 * warps * reads * words
    cycles = depth * (max(issuing, reading) + 0.25 * min(issuing, reading))
    return nest.Shape(left, right, warps * costs.WARP, words * (rows * columns + 2 * (rows + columns)), cycles)


def _space(task: Task, target: Target) -> Iterator[tuple[ContractionKnobs, float]]:
    product = Product.of(task, target)
    if not product or product.dtype.is_half:
        return
    for rows, columns, (down, across), depth in itertools.product((4, 8), (4, 8), _WARPS, (8, 16, 32)):
        shape = _shape(product, rows, columns, down, across, depth)
        sizes = (shape.left.lines, product.m, 16), (shape.right.lines, product.n, 32), (depth, product.k, 8)
        if all(size < 2 * extent or size == least for size, extent, least in sizes):
            for split, cycles in nest.splits(product, shape, target):
                yield ContractionKnobs(rows, columns, down, across, depth, split), cycles


class _Core:
    def __init__(self, knobs: ContractionKnobs, shape: nest.Shape, kernel: Kernel, thread: Index) -> None:
        self._kernel, self._shape = kernel, shape
        warp, lane = divmod(thread, costs.WARP)
        (warp_down, warp_across), (down, across) = divmod(warp, knobs.warps_across), divmod(lane, _WARP_ACROSS)
        row = warp_down * knobs.rows * _WARP_DOWN + down * _GROUP
        column = warp_across * knobs.columns * _WARP_ACROSS + across * _GROUP
        self._rows = [row + first * _WARP_DOWN for first in range(0, knobs.rows, _GROUP)]
        self._columns = [column + first * _WARP_ACROSS for first in range(0, knobs.columns, _GROUP)]
        cells = itertools.product(range(len(self._rows)), range(_GROUP), range(len(self._columns)))
        self._totals = {cell: kernel.local(Const(0, shape.left.dtype), _GROUP) for cell in cells}

    def multiply(self, left: Buffer, right: Buffer, stage: Index) -> None:
        kernel, shape = self._kernel, self._shape
        with kernel.loop(0, shape.left.depth // _UNROLL) as turn, kernel.loop(0, _UNROLL, unroll=True) as step:
            k = turn * _UNROLL + step
            rows, columns = (
                [kernel.local(Load(memory, tile.offset(stage, line + lanes(_GROUP), k))) for line in lines]
                for memory, tile, lines in ((left, shape.left, self._rows), (right, shape.right, self._columns))
            )
            for (group, lane, column), total in self._totals.items():
                kernel.assign(total, fma(Pick(rows[group], [lane]), columns[column], total))

    def totals(self) -> Iterator[tuple[Index, Index, Expr]]:
        for (group, lane, column), total in self._totals.items():
            yield self._rows[group] + lane, self._columns[column], total


def _lower(task: Task, target: Target, knobs: ContractionKnobs) -> Module:
    product = Product.of(task, target)
    assert product
    shape = _shape(product, knobs.rows, knobs.columns, knobs.warps_down, knobs.warps_across, knobs.depth)
    return nest.lower(product, shape, knobs.split, functools.partial(_Core, knobs, shape))


TEMPLATE = Template("contraction", ContractionKnobs, _space, _lower)
