"""The serial template: what carries a value from step to step. Each form of such operators has its own loop nest.

Threads share only rows that are independent, and no knob changes the order of a row's arithmetic. So a result
depends neither on the number of threads nor on the schedule.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from stages.build.cpu import costs
from stages.build.cpu.serial.compaction import CompactionNest
from stages.build.cpu.serial.problem import Nest, Problem, SerialKnobs
from stages.build.cpu.serial.scan import ScanNest
from stages.build.cpu.serial.scatter import ScatterNest
from stages.build.cpu.serial.sort import SortNest
from stages.build.cpu.serial.substitution import SubstitutionNest
from stages.build.cpu.serial.suppression import SuppressionNest
from stages.build.kernel.builder import Module
from stages.build.template import Template
from stages.ir.operators import serial_of
from stages.ir.operators.operator import Compaction, Scan, Scatter, Sort, Substitution, Suppression
from stages.ir.target import Target
from stages.ir.task import Task

_NESTS: Mapping[type, Callable[[Problem, Any], Nest]] = {
    Scan: ScanNest,
    Sort: SortNest,
    Scatter: ScatterNest,
    Substitution: SubstitutionNest,
    Compaction: CompactionNest,
    Suppression: SuppressionNest,
}


def _nest(task: Task, target: Target) -> Nest | None:
    if task.anchor and type(form := serial_of(task.graph, task.anchor)) in _NESTS:
        return _NESTS[type(form)](Problem(task, task.anchor, target), form)
    return None


def _space(task: Task, target: Target) -> Iterator[tuple[SerialKnobs, float]]:
    nest = _nest(task, target)
    for option in nest.options() if nest else ():
        for parallel in (False, True) if min(target.threads, option.units) > 1 else (False,):
            cycles = costs.simple_kernel(option.cycles, task.nbytes, max(option.units, 1), target, parallel)
            yield SerialKnobs(option.across, option.vectors, option.block, parallel), cycles


def _lower(task: Task, target: Target, knobs: SerialKnobs) -> Module:
    module, nest = Module(task), _nest(task, target)
    assert nest
    nest.lower(module, knobs)
    return module


TEMPLATE = Template("serial", SerialKnobs, _space, _lower, for_open_sizes=True)
