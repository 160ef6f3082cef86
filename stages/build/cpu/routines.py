"""The kernels of a model's routines, which `stages/ir/routine.py` describes."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence

from stages.build.cpu.sizer import holds, task_of, worked_out
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.nodes import THREAD, Buffer, Load, Memory
from stages.ir.dtypes import DType
from stages.ir.operators.random import mixed
from stages.ir.routine import GROW, Action, Draw, Limit, Need, Point, Read, Require, Routine, Set, StateLayout, Swap
from stages.ir.scalar.expr import Checked, Const, Expr, maximum, minimum, select
from stages.ir.scalar.index import LARGEST_SYMBOL, Index

_ANY = 1 << 62  # elements of a buffer


def lower(routines: Sequence[Routine], layout: StateLayout) -> Module:
    module = Module(task_of([0]))
    for routine in routines:
        with (kernel := module.kernel()).when(THREAD.equals(0)):
            _Writer(kernel, routine, layout).write(routine.actions)
    return module


class _Writer:
    def __init__(self, kernel: Kernel, routine: Routine, layout: StateLayout) -> None:
        self._kernel, self._layout = kernel, layout
        dtypes = (*routine.tensors, DType.INT64, DType.INT64)
        *self._tensors, self._table, self._state = (Buffer(Memory.ARGUMENT, *each, _ANY) for each in enumerate(dtypes))
        self._checks: list[tuple[Expr, int]] = []
        self._needs: list[tuple[int, Expr]] = []

    def _word(self, number: int) -> Expr:
        return Load(self._state, Index.of(number))

    def _put(self, number: int, value: Expr) -> None:
        self._kernel.store(self._state, Index.of(number), value)

    def _value(self, size: int, dtype: DType = DType.INT64) -> Expr:
        return worked_out(size, dtype, lambda symbol: self._word(symbol.number))

    def write(self, actions: Sequence[Action]) -> None:
        kernel, layout = self._kernel, self._layout
        for action in actions:
            self._act(action)
        fit = [nbytes <= self._word(layout.capacity(block)) for block, nbytes in self._needs]
        with kernel.when(all_fit := kernel.local(functools.reduce(operator.and_, fit, Const(True, DType.BOOL)))):
            for action in actions:
                if isinstance(action, Draw):
                    self._draw(action)
        with kernel.otherwise():
            for block, nbytes in self._needs:
                self._put(layout.wanted(block), maximum(self._word(layout.wanted(block)), nbytes))
        for is_right, status in reversed([*self._checks, (all_fit, GROW)]):
            kernel.local(Checked(Const(0, DType.INT64), is_right, status))

    def _act(self, action: Action) -> None:
        kernel = self._kernel
        match action:
            case Read(number, tensor, at):
                element: Expr = Load(self._tensors[tensor], Index.of(at))
                value = element.cast(DType.INT64)
                value = select(value < 0, LARGEST_SYMBOL, value) if element.dtype is DType.UINT64 else value
                self._put(number, minimum(maximum(value, -LARGEST_SYMBOL), LARGEST_SYMBOL))
            case Set(number, size):
                self._put(number, self._value(size))
            case Require(condition, status):
                self._checks.append((kernel.local(holds(self._value(condition.size), condition)), status))
            case Limit(amount, most, status):
                self._checks.append((kernel.local(self._value(amount, DType.FLOAT64) < most), status))
            case Swap(blocks, slots):
                self._swap(self._table, *slots)
                self._swap(self._state, *map(self._layout.capacity, blocks))
            case Point(slot, base, offset):
                kernel.store(self._table, Index.of(slot), Load(self._table, Index.of(base)) + self._value(offset))
            case Need(block, nbytes, for_each_thread):
                total = self._value(nbytes) + self._value(for_each_thread) * self._word(self._layout.word("threads"))
                self._needs.append((block, kernel.local(total)))

    def _swap(self, buffer: Buffer, *places: int) -> None:
        values = [self._kernel.local(Load(buffer, Index.of(place))) for place in places]
        for place, value in zip(places, reversed(values), strict=True):
            self._kernel.store(buffer, Index.of(place), value)

    def _draw(self, action: Draw) -> None:
        seed, call, draws = (self._word(self._layout.word(name)) for name in ("seed", "call", "draws"))
        key = mixed(mixed(mixed(seed.bitcast(DType.UINT64)) + call.bitcast(DType.UINT64)) + draws.bitcast(DType.UINT64))
        self._kernel.store(self._tensors[action.tensor], Index.of(0), key)
        self._put(self._layout.word("draws"), draws + 1)
