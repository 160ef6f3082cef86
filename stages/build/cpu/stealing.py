"""Work stealing: a thread that has done its share goes on with what its neighbours have not begun.

    for owner in this thread and the next few:
        ticket = claim(owner's counter)
        for number, unit in the owner's share:
            if number == ticket: do the unit, and claim the next ticket

Open sizes seldom divide evenly, and cores that are shared seldom run alike. Each thread still begins with its own
share, whose data it has just written, and no result depends on who does a unit.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import TypeAlias

from stages.build.cpu import costs
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.nodes import THREAD, THREADS, Memory
from stages.ir.dtypes import DType
from stages.ir.scalar.expr import Computed, Const, Expr, IndexValue, minimum, select
from stages.ir.scalar.index import Index, IndexLike
from stages.ir.target import MAX_THREADS, Target
from stages.ir.task import Task

_OWNERS = 4
_WORTH_STEALING = 10**7  # operations at typical sizes, beside which one more barrier is nothing
_WORTH_IF_FIXED = 5 * 10**7  # since fixed sizes are shared out evenly to begin with
_APART = 2 * costs.CACHE_LINE // DType.INT64.itemsize  # counters, since processors fetch lines in pairs

#: A start, a stop, and what must be opened round each unit of the work between them.
Share: TypeAlias = tuple[Index, Index, Callable[[], AbstractContextManager[None]]]


def _index(value: Expr, most: int) -> Index:
    return Index.of(Computed(value, 0, most))


def pays(task: Task, target: Target) -> bool:
    return target.threads > 1 and task.flops >= (_WORTH_STEALING if task.is_open else _WORTH_IF_FIXED)


@contextlib.contextmanager
def shares(module: Module, kernel: Kernel, cells: IndexLike, target: Target) -> Iterator[Share]:
    """Loops over parts of `range(cells)`, or for a small task just over the thread's own.

    `kernel` must be added to the module afterwards.
    """
    if not pays(module.task, target):
        yield (*kernel.share(cells), contextlib.nullcontext)
        return
    counters = module.scratch(Memory.SHARED, DType.INT64, MAX_THREADS * _APART)
    before = module.kernels[-1] if module.kernels else module.kernel()
    before.store(counters, _index(THREAD, MAX_THREADS - 1) * _APART, Const(0, DType.INT64))
    with kernel.loop(0, _index(minimum(THREADS, _OWNERS), _OWNERS)) as distance:
        beyond = THREAD + IndexValue(distance)
        owner = kernel.bind(_index(select(beyond < THREADS, beyond, beyond - THREADS), MAX_THREADS - 1))
        ticket, number = kernel.local(kernel.claim(counters, owner * _APART)), kernel.local(Const(0, DType.INT64))

        @contextlib.contextmanager
        def unit() -> Iterator[None]:
            with kernel.when(number.equals(ticket)):
                yield
                kernel.assign(ticket, kernel.claim(counters, owner * _APART))
            kernel.assign(number, number + 1)

        yield (*kernel.share(cells, owner=IndexValue(owner)), unit)
