"""The log as memory: which tuned tasks are near a task, and what their best schedules mean in its space.

Tasks are relatives if they are of one family, which is to say that the same operators need loops in them. How near
they are is the distance between their sizes, counted in doublings, plus that between their targets.
"""

from __future__ import annotations

import functools
import heapq
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from stages.build import space_of
from stages.build.compiler import default_of
from stages.host.gpu import LIBRARIES
from stages.ir.graph import Graph, Node
from stages.ir.operators import contraction_of, flops, is_map, reduction_length
from stages.ir.schedule import Knob, Schedule, Space
from stages.ir.target import Target
from stages.ir.task import Task
from store.format import Log
from store.reader import read_family, replay
from store.state import State, TaskState

_RELATIVES = 6  # of one task
_FARTHEST = 6.0  # beyond which a schedule says no more than the analytical model does
_NEAR = 2.5  # within which a schedule is used untried
_OTHER_KEY = 0.05  # so that the task itself comes before one that differs in what the sizes do not show
_THREADS = 0.5  # for each doubling
_OTHER_PROCESSOR = 0.75
_OTHER_INSTRUCTIONS = 3.0  # beyond _NEAR: with other registers, a borrowed schedule can be several times slower
_PLAIN_OPERATIONS = 32  # for each element; an epilogue of far fewer is lost in the loop's own work
_ESTIMATE = 4.0  # what a doubling of the estimate counts for, in doublings of one knob


@dataclass(frozen=True)
class Relative:
    """A task on a target, for which a schedule has beaten the default."""

    key: str
    target: str
    name: str
    distance: float
    default: Schedule
    best: Schedule
    score: float


@dataclass(frozen=True)
class Hint:
    """A legal schedule of one task, and the relative whose best it follows."""

    schedule: Schedule
    relative: Relative


def family_of(task: Task) -> str:
    """Such as `conv float32`. A task's event holds this and its sizes, and the log is indexed by it."""
    loops = dict.fromkeys(node.op for node in task.graph.nodes if not is_map(node))
    typical = task.anchor.inputs[0] if task.anchor else task.output
    return f"{'+'.join(loops) or 'map'} {task.graph.types[typical].dtype.value}"


def sizes_of(task: Task) -> list[int]:
    """The extents that bear on a schedule. Within a family, each place in the list has one meaning."""
    graph, output = task.typical.graph, task.typical.graph.types[task.output]
    loops = {node.op: node for node in graph.nodes if not is_map(node)}
    plain = sum(flops(graph, node) for node in graph.nodes if is_map(node)) // max(output.size, 1)
    extents = [size for node in loops.values() for size in _extents(graph, node)] or _rows(output.shape)
    return [max(int(size), 1) for size in (*extents, _PLAIN_OPERATIONS + plain)]


def _extents(graph: Graph, node: Node) -> list[int]:
    stride = max(node.attrs.get("strides") or (1,))
    if form := contraction_of(graph, node):
        return [math.prod(form.batch), math.prod(form.m), form.n, *_rows(form.k), stride]
    return [*_rows(graph.types[node.output].shape), reduction_length(graph, node), stride]


def _rows(shape: Sequence[int]) -> list[int]:
    return [math.prod(shape[:-1]), math.prod(shape[-1:])]


def _place(sizes: Sequence[int]) -> list[float]:
    return [math.log2(max(size, 1)) for size in sizes]


def _targets_apart(target: Target, definition: Mapping[str, Any]) -> float:
    try:
        other = Target.from_json(definition)
        if type(other) is not type(target):
            return math.inf
        threads = _THREADS * abs(math.log2(other.threads / target.threads))
    except (KeyError, TypeError, ValueError):  # a kind of target that this release does not know
        return math.inf
    return (
        threads
        + _OTHER_PROCESSOR * (other.processor != target.processor)
        + _OTHER_INSTRUCTIONS * (other.isa != target.isa)
    )


def read_relatives(log: Log, tasks: Collection[Task], target: Target, *, trials: bool = False) -> State:
    """The state of each task's nearest relatives in the log, with their trials only if asked. Nothing else is read."""
    wanted: set[tuple[str, str]] = set()
    kin: defaultdict[tuple[str, int], list[Task]] = defaultdict(list)
    for task in tasks:
        kin[family_of(task), len(sizes_of(task))].append(task)
    for (family, length), ours in kin.items():
        members = [each for each in read_family(log, family) if len(each.sizes) == length]
        members.sort(key=lambda each: (each.task, each.target))
        definitions = {each.target: each.target_definition for each in members}
        targets = {name: _targets_apart(target, definition) for name, definition in definitions.items()}
        places = np.log2(np.array([each.sizes for each in members], float).reshape(-1, length).clip(1))
        further = np.array([targets[each.target] for each in members])
        for task in ours:
            distances = np.linalg.norm(places - _place(sizes_of(task)), axis=1) + further
            nearest = np.argsort(distances, kind="stable")[: _RELATIVES + 1]
            filed = [(members[each].task, members[each].target) for each in nearest if distances[each] <= _FARTHEST]
            wanted.update([each for each in filed if each != (task.key, target.name)][:_RELATIVES])
    return replay(log, keys=wanted, kinds=("task", "retime", *(("trial", "twin") if trials else ())))


def relatives_of(task: Task, target: Target, known: Iterable[TaskState]) -> list[Relative]:
    """The nearest that have something to lend, nearest first. Of two states of one task, the later is taken."""
    family, ours, found, targets = family_of(task), _place(sizes_of(task)), [], dict[str, float]()
    for (key, name), state in {(each.defined.task, each.defined.target): each for each in known}.items():
        defined = state.defined
        if defined.family != family or not state.incumbent or (key, name) == (task.key, target.name):
            continue
        if name not in targets:
            targets[name] = _targets_apart(target, defined.target_definition)
        if len(defined.sizes) == len(ours):
            distance = math.dist(ours, _place(defined.sizes)) + targets[name]
            if distance <= _FARTHEST:
                found.append((distance + _OTHER_KEY * (key != task.key), state.score, key, name, state))
    return [
        Relative(key, name, state.defined.name, distance, *_schedules(state), score)
        for distance, score, key, name, state in heapq.nsmallest(_RELATIVES, found)
    ]


def _schedules(state: TaskState) -> tuple[Schedule, Schedule]:
    return Schedule.from_json(state.defined.default), Schedule.from_json(state.schedule)


def hints_for(task: Task, target: Target, relatives: Sequence[Relative]) -> list[Hint]:
    """Distinct schedules of the task, other than its default, in the order of the relatives that they come from."""
    hints: dict[Schedule, Hint] = {}
    for relative in relatives:
        space = space_of(task, target)
        if (schedule := nearest_in(space, relative)) and schedule != space.default:
            hints.setdefault(schedule, Hint(schedule, relative))
    return list(hints.values())


def borrowed(task: Task, target: Target, relatives: Sequence[Relative]) -> Hint | None:
    """The nearest relative's hint, if it is likely to beat the default with no trial to say so.

    That relative must be near, and have beaten a default of the same template. Its gain must also cover what the
    analytical model holds against the schedule here, unless it is so near that the model was as wrong there.
    A vendor's library is never borrowed, for only a trial tells whether it has code for a shape.
    """
    if not relatives or relatives[0].distance > _NEAR or relatives[0].best.template in LIBRARIES:
        return None
    if relatives[0].default.template != default_of(task, target).template:
        return None
    space = space_of(task, target)
    for hint in hints_for(task, target, relatives[:1]):
        doubt = (space.estimates[hint.schedule] / space.estimates[space.default]) ** min(hint.relative.distance, 1)
        if hint.relative.score * doubt < 1:
            return hint
    return None


def nearest_in(space: Space, relative: Relative) -> Schedule | None:
    """None if the space lacks the best's template, or prefers a third one that the best has never met.

    What is lent is the relative's departure from its default. A knob that it left alone has a value that comes from
    its shape, and the value that comes from this shape is in this default.
    """
    best, wanted = relative.best, dict(relative.best.knobs)
    if space.default.template not in (best.template, relative.default.template):
        return None
    if relative.default.template == best.template:
        ours = dict(space.default.knobs)
        wanted |= {name: ours[name] for name, _ in {*best.knobs} & {*relative.default.knobs} if name in ours}
    if (exact := Schedule.of(best.template, **wanted)) in space:
        return exact

    @functools.cache
    def departure(knob: tuple[str, Knob]) -> float:
        name, value = knob
        other = wanted.get(name, value)
        if type(value) is int and type(other) is int and min(value, other) > 0:
            return abs(math.log2(value / other))
        return float(value != other)

    costs = (
        (sum(map(departure, schedule.knobs)) + _ESTIMATE * math.log2(estimate or 1e-9), schedule)
        for schedule, estimate in space.estimates.items()
        if schedule.template == best.template
    )
    return min(costs, key=lambda each: each[0], default=(0, None))[1]
