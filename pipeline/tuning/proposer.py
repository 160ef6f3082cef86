"""Asking the search, which runs in a worker, and telling it what the log knows.

Every request carries the history of its task and of many others. So that is small, and keeping it up to date costs
only as much as is new.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import pickle
from array import array
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeAlias

import cloudpickle

from pipeline.policy import search
from pipeline.policy.loading import Policy, blaming
from pipeline.policy.relatives import Relative, hints_for, relatives_of
from stages.errors import JobError, PipelineError
from stages.flow.offload import Offload, WorkerError, retried
from stages.ir.schedule import Knob, Schedule
from stages.ir.target import Target
from stages.ir.task import Task
from store.events import Json, Timing
from store.state import State, TaskState, Tried

_LIMIT_SECONDS = 120
_MOST_OTHERS = 32  # a worker must keep the space of each
_SENDING = "A search goes to worker processes, so it must pickle, and the modules that it uses must import there."

_Filed: TypeAlias = tuple[str, str]  # a task's key and target
_Observation: TypeAlias = tuple[Task, Target, search.Times]


class TrialHistory:
    def __init__(self, state: TaskState) -> None:
        self._state, self._incumbent = state, state.incumbent
        self._settings: dict[tuple[str, str, Knob], int] = {}  # a template's knob and a value, each with its number
        self._templates: dict[tuple[str, int], int] = {}  # likewise, with the number of knobs
        self._schedules = array("I")  # of each, the number of its template and those of its settings
        self._times = array("d")  # NaN for a failure
        self._packed = b""

    def packed(self) -> bytes:
        state = self._state
        if self._packed and len(state.tried) == len(self._times) and state.incumbent is self._incumbent:
            return self._packed
        new = list(itertools.islice(reversed(state.tried.values()), len(state.tried) - len(self._times)))[::-1]
        for tried in new:
            schedule = Schedule.from_json(tried.schedule)
            template, settings = (schedule.template, len(schedule.knobs)), self._settings
            self._schedules.append(self._templates.setdefault(template, len(self._templates)))
            self._schedules.extend(settings.setdefault((template[0], *knob), len(settings)) for knob in schedule.knobs)
            self._times.append(self._time(tried))
        if state.incumbent is not self._incumbent:
            self._incumbent, self._times = state.incumbent, array("d", map(self._time, state.tried.values()))
        tables = list(self._templates), list(self._settings), self._schedules, self._times
        self._packed = pickle.dumps((state.defined.definition, state.defined.target_definition, *tables))
        return self._packed

    def _time(self, tried: Tried) -> float:
        return math.nan if (time := self._state.relative(tried)) is None else time


def unpacked(packed: bytes) -> tuple[Json, Json, dict[Schedule, float | None]]:
    """The definitions of the task and its target, and each schedule's time as a ratio to the incumbent's."""
    task, target, templates, settings, numbers, times = pickle.loads(packed)
    knob, stream, measured = [(name, value) for _, name, value in settings].__getitem__, iter(numbers), {}
    for time in times:
        template, count = templates[next(stream)]
        schedule = Schedule(template, tuple(map(knob, itertools.islice(stream, count))))
        measured[schedule] = None if math.isnan(time) else time
    return task, target, measured


class Proposer:
    def __init__(self, offload: Offload, policy: Policy, target: Target, seed: int) -> None:
        self._offload, self._name, self._target, self._seed = offload, str(policy), target, seed
        # By value if a script or a notebook defines it, since workers import neither.
        with blaming(f"sending {policy}", _SENDING):
            self._search: bytes = cloudpickle.dumps(policy.function)
        self._known: list[TaskState] = []
        self._histories: dict[_Filed, TrialHistory] = {}
        self._others: dict[str, list[TaskState]] = {}  # for each task, the nearest first
        self._lenders: dict[str, list[Relative]] = {}
        self._incumbents: list[Timing | None] = []  # that those were found with

    async def require_loadable(self) -> None:
        await self._call(_require_loadable)

    async def propose(self, task: Task, own: TaskState, pending: Collection[Schedule], count: int) -> list[Schedule]:
        others = itertools.islice((each for each in self._nearest(own) if each.tried), _MOST_OTHERS)
        observed = {_filed(each): self._packed(each) for each in others}
        arguments = task, self._target, self._packed(own), pending, count, self._seed, self._relatives(task), observed
        batch: list[Schedule] = await self._call(_propose, *arguments)
        return batch

    def learn_from(self, known: Sequence[State]) -> None:
        """Hints and other tasks' times come from these. Of two states of one task, the later is taken."""
        self._known = list({filed: each for state in known for filed, each in state.tasks.items()}.values())

    def _nearest(self, own: TaskState) -> list[TaskState]:
        def remoteness(other: TaskState) -> tuple[bool, bool, float]:
            ours, theirs = own.defined, other.defined
            size = abs(math.log((abs(theirs.flops) + 1) / (ours.flops + 1)))
            return theirs.family != ours.family, theirs.target != ours.target, size

        if (key := own.defined.task) not in self._others:
            self._others[key] = sorted((each for each in self._known if each is not own), key=remoteness)
        return self._others[key]

    def _relatives(self, task: Task) -> list[Relative]:
        """They stay the same until some task has a new incumbent."""
        if (incumbents := [each.incumbent for each in self._known]) != self._incumbents:
            self._incumbents, self._lenders = incumbents, {}
        if task.key not in self._lenders:
            self._lenders[task.key] = relatives_of(task, self._target, self._known)
        return self._lenders[task.key]

    async def _call(self, function: Any, *arguments: object) -> Any:
        try:
            return await retried(self._offload, function, self._name, self._search, *arguments, limit=_LIMIT_SECONDS)
        except WorkerError as error:
            raise JobError(f"{self._name} did not answer: {error}. All that was measured is kept.") from None

    def _packed(self, state: TaskState) -> bytes:
        if (filed := _filed(state)) not in self._histories:
            self._histories[filed] = TrialHistory(state)
        return self._histories[filed].packed()


def _filed(state: TaskState) -> _Filed:
    return state.defined.task, state.defined.target


@functools.lru_cache(maxsize=1)
def _loaded(name: str, pickled: bytes) -> search.Search:
    with blaming(f"loading {name}", _SENDING):
        loaded: search.Search = pickle.loads(pickled)
    return loaded


def _require_loadable(name: str, pickled: bytes) -> None:
    _loaded(name, pickled)


@functools.lru_cache(maxsize=2 * _MOST_OTHERS)
def _observer(filed: _Filed) -> Callable[[bytes], _Observation | None]:
    """From one request to the next nearly all tasks are as they were. Of each, only the latest is kept."""
    return functools.lru_cache(maxsize=1)(functools.partial(_observation, filed))


def _observation(filed: _Filed, packed: bytes) -> _Observation | None:
    """None for a task or a target that this release does not know, or whose definition is damaged."""
    definition, machine, times = unpacked(packed)
    with contextlib.suppress(PipelineError, KeyError, IndexError, TypeError, ValueError):
        task, target = Task.from_json(definition), Target.from_json(machine)
        return (task, target, times) if (task.key, target.name) == filed else None
    return None


@functools.lru_cache(maxsize=1024)
def _lent(task: Task, target: Target, relative: Relative) -> list[Schedule]:
    return [hint.schedule for hint in hints_for(task, target, [relative])]


def _propose(
    name: str,
    pickled: bytes,
    task: Task,
    target: Target,
    own: bytes,
    pending: Collection[Schedule],
    count: int,
    seed: int,
    relatives: Sequence[Relative],
    observed: Mapping[_Filed, bytes],
) -> list[Schedule]:
    function = _loaded(name, pickled)
    hints = list(dict.fromkeys(hint for relative in relatives for hint in _lent(task, target, relative)))
    others = list(filter(None, (_observer(filed)(packed) for filed, packed in observed.items())))
    *_, times = unpacked(own)
    with blaming(name):
        return search.propose(function, task, target, times, pending, count, seed, hints, others)
