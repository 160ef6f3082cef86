"""The schedule of a chain that runs its parts one after another, each as the task that it would be alone."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from stages.build.cpu import costs
from stages.build.kernel.builder import Module, Packer
from stages.build.kernel.fused import arguments_of
from stages.build.kernel.nodes import Buffer, Memory
from stages.build.template import Template, serving
from stages.ir.sizes import is_open, largest, typical
from stages.ir.target import Target
from stages.ir.task import Task


@dataclass(frozen=True)
class PartsKnobs:
    """There are none: each part has its default schedule."""


def template_of(templates: Sequence[Template[Any]]) -> Template[PartsKnobs]:
    """`templates` are those that serve the parts."""

    @functools.lru_cache(maxsize=16)
    def default(part: Task, target: Target) -> tuple[Template[Any], Any, float]:
        """A fit changes only its estimate. Otherwise what a log has adopted would become other code."""
        plain = dataclasses.replace(target, fitted=())
        points = ((template, *point) for template in serving(templates, part) for point in template.space(part, plain))
        template, knobs, cycles = min(points, key=lambda point: point[-1])
        return template, knobs, dict(template.space(part, target))[knobs] if target.fitted else cycles

    def space(task: Task, target: Target) -> list[tuple[PartsKnobs, float]]:
        # What passes between the parts leaves the cache as open sizes grow, and large calls take most of the time.
        passed = sum(typical(nbytes) for name in task.cuts if is_open(nbytes := task.graph.types[name].nbytes))
        spilled = passed / costs.USUAL.l3_rate / target.threads
        return [(PartsKnobs(), spilled + sum(default(part, target)[-1] for part in task.parts))]

    def lower(task: Task, target: Target, _: PartsKnobs) -> Module:
        chosen = ((part, *default(part, target)) for part in task.parts)
        return _joined(
            task, [template.lower(part, target, knobs).skipped_if_empty() for part, template, knobs, _ in chosen]
        )

    return Template("parts", PartsKnobs, space, lower, for_chains=True, for_open_sizes=True)


def _joined(task: Task, parts: Sequence[Module]) -> Module:
    """The parts' own scratch overlaps, and the tensors between them lie after it."""
    module, inputs, types = Module(task), task.graph.inputs, task.graph.types
    for memory in module.scratch_bytes:
        module.scratch_bytes[memory] = largest(part.scratch_bytes[memory] for part in parts)
    buffers: dict[str, Buffer] = {name: home.buffer for name, home in arguments_of(task).items()}
    buffers |= {name: module.scratch(Memory.SHARED, types[name].dtype, types[name].size) for name in task.cuts}
    for part in parts:
        names = (*part.task.graph.inputs, part.task.output)
        arguments = {place: buffers[name] for place, name in enumerate(names)}
        for packer in part.packers:
            packed = dataclasses.replace(packer.packed, place=len(inputs) + 1 + len(module.packers))
            arguments[packer.packed.place] = packed
            module.packers.append(Packer(packer.kernel, inputs.index(names[packer.source]), packed))
        for kernel in (*part.kernels, *(packer.kernel for packer in part.packers)):
            kernel.arguments = arguments
        module.kernels += part.kernels
    return module
