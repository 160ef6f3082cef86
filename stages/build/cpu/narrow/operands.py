"""The copies that the inner loop reads: the weights in panels, and the activations in the order of the steps."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable
from dataclasses import dataclass

from stages.build.cpu import costs
from stages.build.cpu.narrow.problem import WORD_BYTES, Problem
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.nodes import Buffer, Load, Memory, Pick
from stages.build.kernel.problems import fold_lanes
from stages.build.kernel.strips import shared_grid
from stages.ir.dtypes import DType
from stages.ir.operators.blocks import BLOCK_MULTIPLE, LARGEST_ACTIVATION, LEAST_RANGE
from stages.ir.scalar.expr import Const, Expr, IndexValue, below, guarded, maximum, select
from stages.ir.scalar.index import Index, lanes, least, unflatten

_ROUNDER = 1.5 * 2**23  # adding it leaves the nearest whole number in the lowest bits


def viewed(buffer: Buffer, dtype: DType) -> Buffer:
    return dataclasses.replace(buffer, dtype=dtype, size=buffer.size * buffer.dtype.itemsize // dtype.itemsize)


def pack_codes(module: Module, problem: Problem, vectors: int) -> Buffer:
    """As `[panel, word, column]`. Within a word they stay as they are."""
    words = viewed(problem.fused.homes[problem.codes].buffer, DType.INT32)
    signs = int.from_bytes([problem.arithmetic.lowered] * WORD_BYTES, signed=True)

    def word(n: Index, number: Index) -> Expr:
        return Load(words, n * problem.words + number) ^ signs

    return _in_panels(module, problem, vectors, problem.codes, DType.INT32, problem.words, word)


def pack_by_block(module: Module, problem: Problem, vectors: int, name: str) -> Buffer:
    """Scales or zero points, as `[panel, block, column]`."""
    dtype = problem.task.graph.types[name].dtype
    return _in_panels(
        module, problem, vectors, name, dtype, problem.blocks, lambda *at: problem.fused.value(name, at).cast(dtype)
    )


def _in_panels(
    module: Module,
    problem: Problem,
    vectors: int,
    name: str,
    dtype: DType,
    depth: int,
    element: Callable[[Index, Index], Expr],
) -> Buffer:
    panels, line = problem.panels(vectors), vectors * problem.lanes
    kernel, packed = module.rearrangement(name, dtype, panels.count * depth * line)
    with kernel.loop(*kernel.share(panels.count)) as panel, kernel.loop(0, line) as column:
        n = kernel.bind(least(panels.start(panel) + column, problem.form.n - 1))
        with kernel.loop(0, depth) as at:
            kernel.store(packed, (panel * depth + at) * line + column, element(n, at))
    return packed


@dataclass(frozen=True)
class Staged:
    values: Buffer  # [row, pitch]
    pitch: int
    offsets: Buffer  # [row, span]: minus the span's sum, and if there is one zero point, times that
    steps: Buffer  # [row, block], if the activations are rounded: what 1 stands for


def stage_activations(module: Module, problem: Problem) -> Staged:
    form, arithmetic, width = problem.form, problem.arithmetic, BLOCK_MULTIPLE
    pitch = costs.skewed(problem.blocks * form.block, arithmetic.activation.itemsize)
    offset_dtype = arithmetic.total if problem.is_symmetric else DType.FLOAT32
    staged = Staged(
        module.scratch(Memory.SHARED, arithmetic.activation, problem.m * pitch),
        pitch,
        module.scratch(Memory.SHARED, offset_dtype, problem.m * problem.spans),
        module.scratch(Memory.SHARED, DType.FLOAT32, problem.m * problem.blocks * form.rounds),
    )
    kernel, spans = module.kernel(), form.block // problem.span
    with shared_grid(kernel, problem.m, problem.blocks) as (row, start, stop), kernel.loop(start, stop) as block:

        def vector(first: Index) -> Expr:
            k = block * form.block + first + lanes(width)
            return guarded(below(k, form.k), problem.fused.value(problem.x, (*unflatten(row, form.m), k)), 0)

        factor = _factor(kernel, problem, vector, staged.steps, row * problem.blocks + block) if form.rounds else None
        with kernel.loop(0, spans) as span:
            total = kernel.local(Const(0, arithmetic.total), width)
            for first in (span * problem.span + each for each in range(0, problem.span, width)):
                value = vector(first)
                if factor:
                    value = (value * factor + _ROUNDER).bitcast(DType.INT32)
                    value = (value - Const(_ROUNDER, DType.FLOAT32).bitcast(DType.INT32)).cast(arithmetic.total)
                value = kernel.local(value, width)
                kernel.assign(total, total + value)
                at = row * pitch + block * form.block + first + lanes(width)
                kernel.store(staged.values, at, _for_steps(problem, value))
            offset = -fold_lanes(total, operator.add).cast(offset_dtype)
            if problem.is_symmetric:
                offset *= problem.fused.value(problem.zeros, ()).cast(offset_dtype) - arithmetic.lowered
            kernel.store(staged.offsets, row * problem.spans + block * spans + span, offset)
    return staged


def _factor(kernel: Kernel, problem: Problem, vector: Callable[[Index], Expr], steps: Buffer, at: Index) -> Expr:
    """What takes a block to the range of int8. Its step is stored, which is NaN unless the whole block is finite."""
    count = problem.form.block // BLOCK_MULTIPLE
    unroll = 2 - count % 2
    sizes = kernel.local(Const(0, DType.INT32), BLOCK_MULTIPLE)
    with kernel.loop(0, count // unroll) as turn:
        for number in range(unroll):  # as integers, among which NaN is the greatest
            size = abs(vector((turn * unroll + number) * BLOCK_MULTIPLE)).bitcast(DType.INT32)
            kernel.assign(sizes, maximum(sizes, size))
    largest = kernel.local(fold_lanes(sizes, maximum).bitcast(DType.FLOAT32))
    kernel.store(steps, at, largest / LARGEST_ACTIVATION + largest * 0)
    return kernel.local(select(largest < LEAST_RANGE, 0, LARGEST_ACTIVATION / largest))


def _for_steps(problem: Problem, values: Expr) -> Expr:
    """The activations of some whole words, so that those of each step lie together and suit its codes."""
    arithmetic = problem.arithmetic
    if not arithmetic.dot:
        place = IndexValue(lanes(values.lanes) % arithmetic.in_place * arithmetic.bits).cast(DType.INT32)
        return values * (127 - place << 23).bitcast(DType.FLOAT32)  # 2 ** -place
    order = [
        word + term * arithmetic.fields + field
        for word in range(0, values.lanes, problem.per_word)
        for field in range(arithmetic.fields)
        for term in range(arithmetic.terms)
    ]
    return Pick(values.cast(arithmetic.activation), order)
