"""Kernels that do one thing only, so that their times are the limits of the machine."""

from __future__ import annotations

import functools
import operator

from stages.build.compiler import function_of
from stages.build.cpu.contraction.words import seen_as
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.fused import Fused
from stages.build.kernel.nodes import Dot, Load
from stages.ir.dots import DotInstruction
from stages.ir.dtypes import DType
from stages.ir.function import Function
from stages.ir.graph import Graph, Node, TensorType
from stages.ir.scalar.expr import Const, Expr, fma
from stages.ir.scalar.index import Index, lanes
from stages.ir.target import CudaTarget, Target
from stages.ir.task import Task

_CHAINS = 12  # independent ones: more than a multiply-add's latency times its ports, and they fit 16 registers
_COLUMNS = 3  # of a tile
_TURNS = 100_000
_BLOCK = 1024  # threads, on a GPU
_READ_BYTES = {False: 256 << 20, True: 1 << 30}  # well past the last cache of a CPU, and of a GPU
_STREAMS = 4  # that one thread reads side by side


def _workers(target: Target) -> int:
    return 2 * target.multiprocessors * _BLOCK if isinstance(target, CudaTarget) else target.threads


def _module(read: int, written: int, dtype: DType = DType.FLOAT32) -> tuple[Module, Fused]:
    types = {"x": TensorType((read,), dtype), "y": TensorType((written,), dtype)}
    node = Node("slice", ("x",), "y", {"starts": (0,), "steps": (1,), "shape": (written,)})
    task = Task(Graph("probe", ("x",), ("y",), (node,), types, {}), frozenset())
    return Module(task), Fused(task)


def _worker(kernel: Kernel, target: Target) -> tuple[Index, Index]:
    """Which of the `_workers` this thread stands for, as a range."""
    if not isinstance(target, CudaTarget):
        return kernel.share(target.threads)
    block, thread = kernel.launch(_workers(target) // _BLOCK, _BLOCK)
    return block * _BLOCK + thread, block * _BLOCK + thread + 1


def multiplying(target: Target) -> tuple[Function, int]:
    """Multiply-adds in float32 registers, and the number of operations."""
    width, workers = target.lanes(DType.FLOAT32), _workers(target)
    module, fused = _module(workers * width * _CHAINS, workers * width)
    kernel, source = module.kernel(), fused.homes["x"].buffer
    with kernel.loop(*_worker(kernel, target)) as worker:
        at = worker * width + lanes(width)
        totals = [kernel.local(Load(source, at + chain * workers * width)) for chain in range(_CHAINS)]
        factor = kernel.local(Load(source, at))
        with kernel.loop(0, _TURNS):
            for total in totals:
                kernel.assign(total, fma(factor, factor, total))
        kernel.store(fused.output, at, functools.reduce(operator.add, totals))
    return function_of(module, target), 2 * workers * width * _CHAINS * _TURNS


def dotting(target: Target, dot: DotInstruction) -> tuple[Function, int]:
    """A tile of a CPU's dot instruction, and the number of operations.

    Its left operands are loaded in each turn, or LLVM would take the multiplications out of the loop.
    """
    width, workers = target.lanes(DType.INT32), target.threads
    rows = min(target.vector_registers - _COLUMNS - 1 - dot.spare, 2 * _CHAINS) // _COLUMNS
    module, fused = _module(width * (rows + _COLUMNS), workers * width, DType.INT32)
    kernel, source = module.kernel(), fused.homes["x"].buffer

    def operand(dtype: DType, number: int) -> Expr:
        terms = width * dot.terms
        return kernel.local(Load(seen_as(source, dtype), number * terms + lanes(terms), ordered=True))

    with kernel.loop(*kernel.share(workers)) as worker:
        line = [operand(dot.right, rows + column) for column in range(_COLUMNS)]
        totals = [[kernel.local(Const(0, DType.INT32), width) for _ in line] for _ in range(rows)]
        with kernel.loop(0, _TURNS):
            for number, row in enumerate(totals):
                left = operand(dot.left, number)
                for total, right in zip(row, line, strict=True):
                    kernel.assign(total, Dot(dot, total, left, right))
                kernel.settle(row)
        sums: list[Expr] = [total for row in totals for total in row]
        kernel.store(fused.output, worker * width + lanes(width), functools.reduce(operator.add, sums))
    return function_of(module, target), 2 * workers * width * dot.terms * rows * _COLUMNS * _TURNS


def reading(target: Target) -> tuple[Function, int]:
    """A sum of more than the caches hold, and the number of bytes."""
    is_gpu, width, workers = isinstance(target, CudaTarget), target.lanes(DType.FLOAT32), _workers(target)
    turns = _READ_BYTES[is_gpu] // DType.FLOAT32.itemsize // (workers * width * _STREAMS)
    module, fused = _module(_STREAMS * workers * turns * width, workers * width)
    kernel, source = module.kernel(), fused.homes["x"].buffer
    with kernel.loop(*_worker(kernel, target)) as worker:
        at = worker * width + lanes(width)
        total = kernel.local(Load(source, at))
        with kernel.loop(0, turns) as turn:
            # A GPU's neighbouring threads read neighbouring words; a core reads a stretch of its own.
            vector = turn * workers + worker if is_gpu else worker * turns + turn
            places = ((stream * workers * turns + vector) * width + lanes(width) for stream in range(_STREAMS))
            values: list[Expr] = [Load(source, place) for place in places]
            kernel.assign(total, total + functools.reduce(operator.add, values))
        kernel.store(fused.output, at, total)
    return function_of(module, target), source.size * DType.FLOAT32.itemsize


def idling(target: Target) -> Function:
    """One kernel with nothing to do. Calls of it in a row cost only the way from one kernel to the next."""
    module, _ = _module(1, 1)
    _worker(module.kernel(), target)
    return function_of(module, target)
