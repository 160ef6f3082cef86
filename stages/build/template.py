"""A Template, and the Backend that has a kind of target's templates and makes machine code of their kernels."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from stages.build.kernel.builder import Module
from stages.ir.function import Launch
from stages.ir.target import Target
from stages.ir.task import Task

Knobs = TypeVar("Knobs")


@dataclass(frozen=True)
class Template(Generic[Knobs]):
    """A loop structure for one family of tasks. `Knobs` is a frozen dataclass of ints, bools and strings."""

    name: str
    knobs: type[Knobs]
    # Every legal setting with its estimate in processor cycles; none for a task of another family.
    space: Callable[[Task, Target], Iterable[tuple[Knobs, float]]]
    lower: Callable[[Task, Target, Knobs], Module]
    # The knobs that decide how weights are packed. Schedules that agree in them share one copy of the weights.
    packing: tuple[str, ...] = ()
    for_chains: bool = False
    for_open_sizes: bool = False  # too. Their estimates are for typical sizes, and their code is right for any


def serving(templates: Iterable[Template[Any]], task: Task) -> list[Template[Any]]:
    """Those that may have schedules for the task."""
    return [
        each for each in templates if each.for_chains == bool(task.cuts) and (each.for_open_sizes or not task.is_open)
    ]


@dataclass(frozen=True)
class Printed:
    """One module as source text."""

    definitions: tuple[str, ...]
    declarations: dict[str, str]  # that the definitions need, by name
    kernels: tuple[str, ...]
    packers: dict[str, str]  # each symbol with its body
    read: frozenset[int]  # arguments that the kernels touch
    shared_scratch: int
    thread_scratch: int
    launches: Mapping[str, Launch] = field(default_factory=dict)
    extensions: frozenset[str] = frozenset()  # of the target's, those that the code uses


@dataclass(frozen=True)
class Backend:
    """Each function takes the target last."""

    templates: Sequence[Template[Any]]
    cycles_per_ms: float
    print: Callable[[Module, str, Any], Printed]  # under a prefix for its symbols
    source: Callable[[Sequence[Printed], Any], str]  # one file
    machine_code: Callable[[str, Any], bytes]
    assembly: Callable[[str, Any], str]
    runtime: Callable[[Any], bytes]
    toolchain: Callable[[Any], str]  # which release of it makes the machine code
