"""Which schedule `compile` takes from a log for each task."""

from __future__ import annotations

import itertools
import sys
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pipeline.policy.relatives import borrowed, read_relatives, relatives_of
from stages.build import build_function
from stages.build.compiler import default_of, is_legal
from stages.errors import PipelineError
from stages.host.gpu import LIBRARIES
from stages.ir.dots import DOTS, offered
from stages.ir.schedule import Schedule
from stages.ir.target import Target
from stages.ir.task import Plan, Task
from store.format import Log, damaged
from store.reader import replay, targets_tried
from store.state import State

KINDS = ("adopted", "incumbent", "borrowed", "default")
_TARGETS_NAMED = 3


@dataclass(frozen=True)
class Selected:
    schedule: Schedule
    kind: str
    why: str = ""  # it is not of the kind "adopted"


def tally(selected: Mapping[str, Selected]) -> dict[str, int]:
    """How many tasks there are of each kind."""
    kinds = [each.kind for each in selected.values()]
    return {kind: kinds.count(kind) for kind in KINDS}


def require_log(log: Log | None, strict: bool) -> None:
    """For a model with open shapes, which would otherwise fail only at its first run."""
    if log is not None:
        replay(log, keys=[])
    elif strict:
        raise PipelineError("strict asks that every task be tuned, and no log was given. Pass one.")


def require_whole(state: State, plan: Plan, target: Target, log: Log) -> None:
    """A model's key is a digest of its tasks' keys, so only damage can give its adoption other tasks."""
    for adoption in state.standing(plan.key, target.name):
        if adoption.schedules.keys() != plan.tasks.keys():
            raise damaged(log, f"event {adoption.seq}", "its tasks are not its model's")


def select_schedules(plan: Plan, target: Target, log: Log) -> dict[str, Selected]:
    state = replay(log, keys=[(key, target.name) for key in (plan.key, *plan.tasks)])
    require_whole(state, plan, target, log)
    own = {key: _own(plan, task, target, state) for key, task in plan.tasks.items()}
    untuned = {key: task for key, task in plan.tasks.items() if own[key] is None}
    known, elsewhere = read_relatives(log, untuned.values(), target), targets_tried(log, untuned)
    return {key: own[key] or _borrow(task, target, known, elsewhere[key]) for key, task in plan.tasks.items()}


def callers_level() -> int:
    """The depth of the user's own frame, which differs between `compile`, `prepare` and `run`."""
    modules = (str(frame.f_globals.get("__name__")) for frame, _ in traceback.walk_stack(sys._getframe(1)))
    ours = (
        name.startswith(("pipeline.compiling.", "pipeline.serving.", "pipeline.interop.", "pipeline.backend"))
        or name == "contextlib"
        for name in modules
    )
    return 1 + sum(itertools.takewhile(bool, ours))


def _borrow(task: Task, target: Target, known: State, others: Sequence[str]) -> Selected:
    more = f" and {len(others) - _TARGETS_NAMED} more" * (len(others) > _TARGETS_NAMED)
    why = f"tuned only for {', '.join(others[:_TARGETS_NAMED])}{more}" if others else "never tuned in this shape"
    if hint := borrowed(task, target, relatives_of(task, target, known.tasks.values())):
        return Selected(hint.schedule, "borrowed", f"{why} (a near relative's schedule is borrowed)")
    return Selected(default_of(task, target), "default", f"{why} (the default is used)")


def _own(plan: Plan, task: Task, target: Target, state: State) -> Selected | None:
    """None if the task has not been tuned on this target."""
    known = state.tasks.get((task.key, target.name))
    if adoption := state.adoption(plan.key, target.name):
        recorded, digest = adoption.schedules[task.key].schedule, adoption.schedules[task.key].digest
    elif known and known.trials:
        recorded, digest = known.schedule, ""
    else:
        return None
    schedule = Schedule.from_json(recorded)
    if not is_legal(task, target, schedule):
        return Selected(default_of(task, target), "default", f"with {_lacking(schedule, target)} (the default is used)")
    if not adoption:
        return Selected(schedule, "incumbent", "tuned but not confirmed on this model (the best so far is used)")
    built = build_function(task, target, schedule).digest
    if known and built in known.wrong and schedule != (default := default_of(task, target)):
        return Selected(default, "default", "whose code was wrong in a trial (the default is used)")
    if built != digest:
        return Selected(schedule, "incumbent", "measured with another release's code (the schedule is used)")
    return Selected(schedule, "adopted")


def _lacking(schedule: Schedule, target: Target) -> str:
    """Why a logged schedule is not in its task's space."""
    if schedule.template in LIBRARIES:
        return f"{schedule.template}, which is not installed"
    if (dot := DOTS.get(str(dict(schedule.knobs).get("dot")))) and dot not in offered(target, dot.total):
        return f"the instruction {dot.name}, which {target.short_name} does not use"
    return "a schedule that this release does not have"
