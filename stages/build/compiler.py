"""Task and schedule to code."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable

from stages.build import cpu, cuda
from stages.build.backend import Backend, Printed
from stages.build.cuda import vendor
from stages.build.kernel import Module
from stages.ir.function import Function, Packing
from stages.ir.schedule import Schedule, Space
from stages.ir.target import CudaTarget, Target
from stages.ir.task import Task, digest_of
from store.errors import PipelineError


def _backend(target: Target) -> Backend:
    return cuda.BACKEND if isinstance(target, CudaTarget) else cpu.BACKEND


@functools.lru_cache(maxsize=64)
def space_of(task: Task, target: Target) -> Space:
    """Every schedule of every template that serves the task, and last those of the vendors' libraries."""
    backend = _backend(target)
    points = [
        (Schedule.of(template.name, **vars(knobs)), cycles / backend.cycles_per_ms)
        for template in backend.templates
        for knobs, cycles in template.space(task, target)
    ]
    points.sort(key=lambda point: point[1])
    # Nothing is known of a library's speed, so it is expected to match the default.
    return Space(dict(points) | dict.fromkeys(vendor.schedules(task, target), points[0][1]))


def _lower(task: Task, target: Target, schedule: Schedule | None) -> Module:
    space = space_of(task, target)
    schedule = schedule or space.default
    if schedule not in space:
        raise PipelineError(f"{schedule} is not a schedule of {task.name} on {target.name}. Take one from its space.")
    template = next(each for each in _backend(target).templates if each.name == schedule.template)
    return template.lower(task, target, template.knobs(**dict(schedule.knobs)))


def _print(module: Module, target: Target) -> Printed:
    return _backend(target).print(module, f"task_{module.task.key}", target)


def source_of_all(tasks: Iterable[Task], target: Target) -> str:
    """The default kernels of many tasks as one file."""
    return _backend(target).source([_print(_lower(task, target, None), target) for task in tasks], target)


def source_of(task: Task, target: Target, schedule: Schedule | None = None, *, assembly: bool = False) -> str:
    """The LLVM IR or CUDA C that `build_function` makes machine code of, or else its assembly or PTX."""
    if split := vendor.split_for(task, target, schedule):
        text = f"// A library computes {split.problem}\n{source_of_all(split.maps, target) if split.maps else ''}"
    else:
        text = _backend(target).source([_print(_lower(task, target, schedule), target)], target)
    return _backend(target).assembly(text, target) if assembly else text


@functools.lru_cache(maxsize=256)
def build_function(task: Task, target: Target, schedule: Schedule | None = None) -> Function:
    """Machine code for one schedule, by default the one that the analytical model ranks first."""
    return assemble(task, target, schedule, lambda source: _backend(target).machine_code(source, target))


def assemble(task: Task, target: Target, schedule: Schedule | None, make_code: Callable[[str], bytes]) -> Function:
    if split := vendor.split_for(task, target, schedule):
        return vendor.assemble(split, lambda map_: assemble(map_, target, None, make_code))
    return function_of(_lower(task, target, schedule), target, make_code)


def function_of(module: Module, target: Target, make_code: Callable[[str], bytes] | None = None) -> Function:
    task, types, backend = module.task, module.task.graph.types, _backend(target)
    printed = _print(module, target)
    source = backend.source([printed], target)
    packings = tuple(
        Packing(symbol, packer.source, packer.packed.size * packer.packed.dtype.itemsize, digest_of(body))
        for packer, (symbol, body) in zip(module.packers, printed.packers.items(), strict=True)
    )
    return Function(
        code=make_code(source) if make_code else backend.machine_code(source, target),
        kernels=printed.kernels,
        inputs=tuple(types[name] for name in task.graph.inputs),
        outputs=(types[task.output],),
        packings=packings,
        unread=frozenset(packing.source for packing in packings) - printed.read,
        shared_scratch=printed.shared_scratch,
        thread_scratch=printed.thread_scratch,
        runtime=backend.runtime(target),
        launches=printed.launches,
    )
