"""The sizes at which open code is timed and checked."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from stages.ir.dtypes import Array
from stages.ir.graph import Graph, Shape
from stages.ir.sizes import by_number, is_open, substituted, symbols_of, typical

if TYPE_CHECKING:
    from stages.ir.task import Task

WATCHED = 4
AWKWARD = 37  # a prime above the widest tiles
_TIMED = 3


@dataclass(frozen=True, eq=False)
class Case:
    """One call of a model, or of a task."""

    sizes: Shape  # as `Graph.sizes` lists them. A task's go on with the model's inner sizes
    share: float = 0.0  # of all calls, for which it stands
    given: Mapping[str, Array] = field(default_factory=dict)  # the user's own data for some of the inputs
    label: str = ""  # of the sample that this is


@dataclass(frozen=True, eq=False)
class Workload:
    """By default it is that of code with fixed sizes."""

    label: str = ""  # what the user asked for, such as `length=4..256`
    timed: tuple[Case, ...] = (Case((), 1.0),)  # their shares sum to 1, so they give the expected time of a call
    watched: tuple[Case, ...] = ()  # others of the user's sizes, at which the whole model must not get slower
    checked: tuple[Case, ...] = ()  # sizes at which code is most likely to be wrong, whether the user has them or not
    samples: tuple[Case, ...] = ()  # all of them, if only a run can tell what work each is
    # What those runs have shown of each task, by key: its sizes, and how often the mean call runs it.
    tasks: Mapping[str, Workload] = field(default_factory=dict)
    calls: Mapping[str, float] = field(default_factory=dict)
    seconds: float = 0.0  # of the longest of those runs
    failure: str = ""  # why none of them ended

    def of_task(self, task: Task) -> Workload:
        """Sizes that no case has a value for, or that suit only another side of a branch, make all typical."""
        if task.key in self.tasks:
            return self.tasks[task.key]
        if not (usual := typical_sizes(task.graph)):
            return FIXED
        has_values = self.label and not self.failure and max(usual) < len(self.timed[0].sizes)
        if not (has_values and all(task.takes(by_number(case.sizes)) for case in self.timed)):
            return Workload("typical", (Case(listed({**usual, **task.own_sizes}), 1.0),))
        return task_workload(task.graph, self.timed, self.checked)

    @property
    def tried(self) -> tuple[Case, ...]:
        """Those of a trial."""
        return (*self.timed, *self.checked)


FIXED = Workload()


def typical_sizes(graph: Graph) -> dict[int, int]:
    """By the number of each symbol that it depends on, in their order."""
    attributes = (each for node in graph.nodes for each in node.attrs.values())
    values = (*(type.shape for type in graph.types.values()), *attributes)
    return dict(sorted((each.number, each.typical) for value in values for each in symbols_of(value)))


def listed(sizes: Mapping[int, int]) -> Shape:
    return tuple(sizes.get(number, 0) for number in range(max(sizes, default=-1) + 1))


def task_workload(graph: Graph, timed: Iterable[Case], checked: Iterable[Case]) -> Workload:
    """Cases that differ only in sizes that the task does not depend on are one. The label spells out the rest."""
    numbers, merged = typical_sizes(graph), dict[str, Case]()
    for case in (*timed, *(each for each in checked if _can_be_filled(graph, each.sizes))):
        name = ",".join(f"n{number}={case.sizes[number]}" for number in numbers)
        merged[name] = Case(case.sizes, case.share + (merged[name].share if name in merged else 0))
    label = "; ".join(f"{case.share:.1%} {name}" for name, case in merged.items() if case.share)
    return Workload(label, _with_share(merged.values(), True), (), _with_share(merged.values(), False))


def elements_of(graph: Graph, sizes: Iterable[Shape]) -> dict[Shape, int]:
    """Of all its tensors with open shapes, which is a measure of its work. Sizes past the last are typical."""
    tensors = Counter(type.size for type in graph.types.values() if is_open(type.shape))
    return {
        each: sum(count * typical(substituted(size, by_number(each))) for size, count in tensors.items())
        for each in sizes
    }


def standing_for(amounts: Mapping[Case, int]) -> tuple[tuple[Case, ...], tuple[Case, ...]]:
    """Of cases with their work, those to time and those to watch, the smallest first.

    What suits a size suits those near it in ratio, so that is how bands go.
    """
    work = {case: math.log1p(amount) for case, amount in amounts.items()}
    ordered = sorted(work, key=lambda case: (work[case], case.sizes))
    least, span, total = work[ordered[0]], work[ordered[-1]] - work[ordered[0]], sum(case.share for case in work)

    def band(case: Case) -> int:
        return min(int(_TIMED * (work[case] - least) / (span or 1)), _TIMED - 1)

    def nearest(cases: Sequence[Case], level: float) -> Case:
        return min(cases, key=lambda case: abs(work[case] - level))

    timed = {}
    for members in (list(each) for _, each in itertools.groupby((case for case in ordered if case.share), band)):
        shares = [case.share for case in members]
        mean = nearest(members, math.log(np.average([math.exp(work[case]) for case in members], weights=shares)))
        timed[work[mean]] = replace(mean, share=sum(shares) / total)
    rungs = (nearest(ordered, least + span * at / (WATCHED - 1)) for at in range(WATCHED))
    watched = {work[case]: replace(case, share=0.0) for case in rungs if work[case] not in timed}
    return tuple(timed.values()), tuple(watched.values())


def _with_share(cases: Iterable[Case], has_one: bool) -> tuple[Case, ...]:
    return tuple(case for case in cases if bool(case.share) == has_one)


def _can_be_filled(graph: Graph, sizes: Shape) -> bool:
    """No index into an empty tensor is valid."""
    types = [graph.types[name].given(by_number(sizes)) for name in graph.inputs]
    return all(type.size for type in types) or not any(type.dtype.is_integer and type.size for type in types)
