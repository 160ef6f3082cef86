"""Task and schedule to code."""

from __future__ import annotations

import dataclasses
import functools
import json
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

import msgspec

from stages.build import cpu, cuda
from stages.build.cache import Cache, decode_function, encode_function
from stages.build.cpu import routines, sizer
from stages.build.cpu.llvm import self_check
from stages.build.cuda import vendor
from stages.build.kernel.builder import Module
from stages.build.template import Backend, Printed, Template, serving
from stages.errors import PipelineError
from stages.host.forks import unforked
from stages.host.gpu import LIBRARIES
from stages.ir.function import Function, Packing
from stages.ir.routine import Routine, StateLayout
from stages.ir.schedule import Knob, Schedule, Space
from stages.ir.sizes import (
    Condition,
    SizeNeededError,
    to_plain,
)
from stages.ir.target import CudaTarget, Target
from stages.ir.task import Task, digest_of


def _backend(target: Target) -> Backend:
    return cuda.BACKEND if isinstance(target, CudaTarget) else cpu.BACKEND


@functools.lru_cache(maxsize=2)  # for a task's shortlist and its space, which are asked for together
def _points(task: Task, target: Target) -> list[tuple[Template[Any], Any, float]]:
    templates = serving(_backend(target).templates, task)
    if points := [(template, *point) for template in templates for point in template.space(task, target)]:
        return points
    raise SizeNeededError(f"no template serves {task.name}")


@functools.lru_cache(maxsize=64)
def space_of(task: Task, target: Target) -> Space:
    """Every schedule of every template that serves the task, and last those of the vendors' libraries."""

    def make() -> bytes:
        rate, ranked = _backend(target).cycles_per_ms, sorted(_points(task, target), key=lambda point: point[2])
        numbers: dict[tuple[Knob, ...], int] = {}  # of each setting of a knob, which many schedules then share
        points = [
            (
                template.name,
                [numbers.setdefault((template.name, *knob), len(numbers)) for knob in sorted(vars(knobs).items())],
                float(cycles) / rate,
            )
            for template, knobs, cycles in ranked
        ]
        return msgspec.msgpack.encode((list(numbers), points))

    listed, numbered = msgspec.msgpack.decode(_cached(f"space {task.key} {target}", make))
    setting = [(name, value) for _, name, value in listed].__getitem__
    points = {Schedule(name, tuple(map(setting, numbers))): ms for name, numbers, ms in numbered}
    # Nothing is known of a library's speed, so it is expected to match the default.
    return Space(points | dict.fromkeys(vendor.schedules(task, target), numbered[0][2]))


@functools.lru_cache(maxsize=256)
def shortlist(task: Task, target: Target) -> Mapping[Schedule, float]:
    """For each way to pack the task's weights, the best schedule with its estimate in cycles. The default is first.

    It is all that an untuned model needs of the space, and far quicker to read.
    """

    def make() -> bytes:
        best: dict[Hashable, tuple[float, int, Schedule]] = {}
        for number, (template, knobs, cycles) in enumerate(_points(task, target)):
            packing = _packing(template, vars(knobs))
            if packing not in best or cycles < best[packing][0]:
                best[packing] = cycles, number, Schedule.of(template.name, **vars(knobs))
        return json.dumps([(schedule.to_json(), cycles) for cycles, _, schedule in sorted(best.values())]).encode()

    listed = json.loads(_cached(f"shortlist {task.key} {target}", make))
    return {Schedule.from_json(schedule): cycles for schedule, cycles in listed}


def default_of(task: Task, target: Target) -> Schedule:
    """The first of the task's space."""
    return next(iter(shortlist(task, target)))


def is_legal(task: Task, target: Target, schedule: Schedule) -> bool:
    """Whether it is in the task's space. That need not be listed if the schedule has been built before."""
    cache = Cache.of_user()
    if cache and schedule.template not in LIBRARIES and cache.read(_function_key(task, target, schedule)):
        return True
    return schedule in space_of(task, target)


def packing_of(schedule: Schedule, target: Target) -> Hashable:
    """Is equal for schedules that read a weight in the same form."""
    if schedule.template in LIBRARIES:
        return schedule
    return _packing(_template(schedule, target), dict(schedule.knobs))


def _packing(template: Template[Any], knobs: Mapping[str, Any]) -> Hashable:
    return template.name, *[knobs[name] for name in template.packing]


def _template(schedule: Schedule, target: Target) -> Template[Any]:
    return next(each for each in _backend(target).templates if each.name == schedule.template)


def _cached(key: str, make: Callable[[], bytes]) -> bytes:
    cache = Cache.of_user()
    data = cache.read(key) if cache else None
    if data is None:
        data = make()
        if cache:
            cache.write(key, data)
    return data


def _function_key(task: Task, target: Target, schedule: Schedule) -> str:
    return f"function {task.key} {target} {schedule!r} {_backend(target).toolchain(target)}"


def _lower(task: Task, target: Target, schedule: Schedule | None) -> Module:
    schedule = schedule or default_of(task, target)
    if schedule not in shortlist(task, target) and schedule not in space_of(task, target):
        raise PipelineError(f"{schedule} is not a schedule of {task.name} on {target.name}. Take one from its space.")
    template = _template(schedule, target)
    return template.lower(task.as_sent, target, template.knobs(**dict(schedule.knobs))).skipped_if_empty()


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
    schedule = schedule or default_of(task, target)
    if schedule.template in LIBRARIES:  # whether those can be used depends on what is installed now
        return build_afresh(task, target, schedule)
    key = _function_key(task, target, schedule)
    return decode_function(_cached(key, lambda: encode_function(build_afresh(task, target, schedule))))


def build_for_host(task: Task, target: Target, schedule: Schedule) -> Function:
    """Another processor's function, with its loops and layouts as they are, in this processor's instructions."""
    host = Target.parse()

    def make() -> bytes:
        own, ported = build_function(task, target, schedule), function_of(_lower(task, target, schedule), host)
        return encode_function(
            dataclasses.replace(own, code=ported.code, runtime=ported.runtime, extensions=ported.extensions)
        )

    return decode_function(_cached(f"{_function_key(task, target, schedule)} on {host.short_name}", make))


def build_sizer(
    count: int, conditions: Sequence[Condition], answers: Sequence[int], amounts: Sequence[int], target: Target
) -> Function:
    """See `sizer.lower`."""
    asked = (
        [(to_plain(each.size), each.relation) for each in conditions],
        to_plain(tuple(answers)),
        to_plain(tuple(amounts)),
    )
    key = f"sizer {count} {digest_of(asked)} {target.isa} {_backend(target).toolchain(target)}"
    return decode_function(
        _cached(key, lambda: encode_function(function_of(sizer.lower(count, conditions, answers, amounts), target)))
    )


def build_routines(listed: Sequence[Routine], layout: StateLayout, target: Target) -> Function:
    """With a kernel for each."""
    key = f"routines {digest_of(repr((listed, layout)))} {target.isa} {_backend(target).toolchain(target)}"
    return decode_function(_cached(key, lambda: encode_function(function_of(routines.lower(listed, layout), target))))


def build_afresh(task: Task, target: Target, schedule: Schedule | None = None) -> Function:
    """As `build_function`, but past the kernel cache, which the many losers of a search would only flood."""
    return assemble(task, target, schedule, lambda source: _backend(target).machine_code(source, target))


@unforked()
def assemble(task: Task, target: Target, schedule: Schedule | None, make_code: Callable[[str], bytes]) -> Function:
    if split := vendor.split_for(task, target, schedule):
        return vendor.assemble(split, lambda map_: assemble(map_, target, None, make_code))
    return function_of(_lower(task, target, schedule), target, make_code)


def function_of(module: Module, target: Target, make_code: Callable[[str], bytes] | None = None) -> Function:
    task, types, backend = module.task, module.task.graph.types, _backend(target)
    printed = _print(module, target)
    source = backend.source([printed], target)
    packings = tuple(
        Packing(
            symbol, packer.source, packer.packed.size * packer.packed.dtype.itemsize, digest_of(body), packer.steers
        )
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
        extensions=tuple(self_check.extension_of(name, target.isa) for name in sorted(printed.extensions)),
        is_open=task.is_open,
    )
