"""Giving each thread of a grid its cells of work.

A thread past the end repeats the last cell and stores the same values again, so no branch stands between its loads.
"""

from __future__ import annotations

from stages.build.kernel.builder import Kernel
from stages.ir.scalar.index import Index, ceil_div, least
from stages.ir.target import Target
from stages.ir.task import Task

BLOCK_SIZES = (128, 256)
_MOST_LANES = 8


def cells(kernel: Kernel, count: int, threads: int, each: int = 1) -> list[Index]:
    """Launch enough blocks, and return this thread's cells. Neighbouring threads have neighbouring ones."""
    block, thread = kernel.launch(ceil_div(count, threads * each), threads)
    return [kernel.bind(least((block * each + turn) * threads + thread, count - 1)) for turn in range(each)]


def access_widths(task: Task, target: Target) -> tuple[int, ...]:
    """The lanes of the widest access to the task's large tensors, and 1."""
    types = [task.graph.types[name] for name in (*task.graph.inputs, task.output)]
    largest = max(each.size for each in types)
    return min(_MOST_LANES, *(target.lanes(each.dtype) for each in types if each.size * _MOST_LANES >= largest)), 1
