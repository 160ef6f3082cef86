"""Task and schedule to code."""

from __future__ import annotations

import functools
from collections.abc import Iterable

from stages.build.cpu import TEMPLATES, costs
from stages.build.cpu.llvm import machine
from stages.build.cpu.llvm.printer import Printed, print_module, text_of
from stages.build.cpu.pool import runtime
from stages.build.kernel import Memory, Module
from stages.ir.function import Function, Packing
from stages.ir.schedule import Schedule, Space
from stages.ir.target import Target
from stages.ir.task import Task, digest_of
from store.errors import PipelineError


@functools.lru_cache(maxsize=64)
def space_of(task: Task, target: Target) -> Space:
    """Every schedule of every template that serves the task."""
    points = [
        (Schedule.of(template.name, **vars(knobs)), cycles / costs.CYCLES_PER_MS)
        for template in TEMPLATES.values()
        for knobs, cycles in template.space(task, target)
    ]
    return Space(dict(sorted(points, key=lambda point: point[1])))


def _lower(task: Task, target: Target, schedule: Schedule | None) -> Module:
    space = space_of(task, target)
    schedule = schedule or space.default
    if schedule not in space:
        raise PipelineError(f"{schedule} is not a schedule of {task.name} on {target.name}. Take one from its space.")
    template = TEMPLATES[schedule.template]
    return template.lower(task, target, template.knobs(**dict(schedule.knobs)))


def _print(module: Module, target: Target) -> Printed:
    return print_module(module, f"task_{module.task.key}", target.instructions)


def source_of_all(tasks: Iterable[Task], target: Target) -> str:
    """The default kernels of many tasks as one LLVM module."""
    return text_of(*(_print(_lower(task, target, None), target) for task in tasks))


def source_of(task: Task, target: Target, schedule: Schedule | None = None, *, assembly: bool = False) -> str:
    """The LLVM IR, or the assembly, that `build_function` makes machine code of."""
    text = text_of(_print(_lower(task, target, schedule), target))
    isa = target.instructions
    return machine.assembly(text, isa.architecture, isa.llvm_cpu) if assembly else text


@functools.lru_cache(maxsize=256)
def build_function(task: Task, target: Target, schedule: Schedule | None = None) -> Function:
    """Machine code for one schedule, by default the one that the analytical model ranks first."""
    module, types, isa = _lower(task, target, schedule), task.graph.types, target.instructions
    printed = _print(module, target)
    packings = tuple(
        Packing(symbol, packer.source, packer.packed.size * packer.packed.dtype.itemsize, digest_of(body))
        for packer, (symbol, body) in zip(module.packers, printed.packers.items(), strict=True)
    )
    return Function(
        code=machine.object_code(text_of(printed), isa.architecture, isa.llvm_cpu),
        kernels=printed.kernels,
        inputs=tuple(types[name] for name in task.graph.inputs),
        outputs=(types[task.output],),
        packings=packings,
        unread=frozenset(packing.source for packing in packings) - printed.read,
        shared_scratch=module.scratch_bytes[Memory.SHARED],
        thread_scratch=module.scratch_bytes[Memory.PRIVATE],
        runtime=runtime(isa.architecture),
    )
