"""What a template is."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from stages.build.kernel import Module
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


def serving(templates: Iterable[Template[Any]], task: Task) -> list[Template[Any]]:
    """Those that may have schedules for the task."""
    return [template for template in templates if template.for_chains == bool(task.cuts)]
