"""The serial template: the CPU's loop nests, with a thread of the grid for each row that is independent.

That is quick for many rows, and slow for one long one.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator

from stages.build.cpu import serial
from stages.build.cpu.serial.problem import SerialKnobs
from stages.build.cuda import costs
from stages.build.kernel.builder import Module
from stages.build.kernel.nodes import Memory
from stages.build.template import Template
from stages.ir.operators import serial_of
from stages.ir.operators.operator import Compaction, Suppression
from stages.ir.scalar.index import ceil_div
from stages.ir.target import Target
from stages.ir.task import Task

_THREADS = 64
_MOST_BLOCKS = 16  # for each multiprocessor
_MOST_SCRATCH = 256 << 20
_SLOWER = 20  # one thread of a GPU against one core


def _space(task: Task, target: Target) -> Iterator[tuple[SerialKnobs, float]]:
    if task.anchor and isinstance(serial_of(task.graph, task.anchor), Compaction | Suppression):
        return
    threads = costs.gpu(target).multiprocessors * costs.LANES
    cycles = {
        dataclasses.replace(knobs, parallel=True): costs.LAUNCH + _SLOWER * estimate
        for knobs, estimate in serial.TEMPLATE.space(task, dataclasses.replace(target, threads=threads))
    }
    yield from cycles.items()


def _lower(task: Task, target: Target, knobs: SerialKnobs) -> Module:
    module = serial.TEMPLATE.lower(task, target, knobs)
    by_scratch = _MOST_SCRATCH // (_THREADS * max(module.scratch_bytes[Memory.PRIVATE], 1))
    most = max(1, min(by_scratch, _MOST_BLOCKS * costs.gpu(target).multiprocessors))
    for kernel in module.kernels:
        kernel.launch(
            min(ceil_div(kernel.units, _THREADS), most), _THREADS if kernel.units > costs.WARP else costs.WARP
        )
    return module


TEMPLATE = Template("serial", SerialKnobs, _space, _lower)
