"""Ending a run: gather the sets of schedules, have them confirmed on the whole model, and say what stands."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import anyio
import msgspec

from pipeline.tuning.adoption.confirmation import Confirmation, confirm, digests_of
from pipeline.tuning.settings import Settings
from stages.build import Builder
from stages.errors import JobError, PipelineError
from stages.flow.messages import Candidate, Failed
from stages.flow.offload import TRIES, Offload, WorkerError, retried
from stages.ir.dtypes import Array
from stages.ir.function import Function
from stages.ir.schedule import Schedule
from stages.ir.target import CudaTarget, Target
from stages.ir.task import Plan
from stages.run.stage import GPU_START_SECONDS, allowance
from store.events import Adopted, Adoption, Json
from store.state import Ranked, State, TaskState

_NEAR = 1.25  # times the incumbent's time alone
_KNOB = 0.015  # of that time, which a runner-up may lose for each knob in which it differs
_MOST_ALTERNATIVES, _ALTERNATIVES_MS = 5, 150  # and what one call of each may take together
_CALLS = 40  # of the model, in the shortest confirmation
_SLOWDOWN = 20  # that is allowed for, against a call that was timed. Checking it step by step takes far longer
_CONFIRMATIONS = 2  # tries. Code that ends two workers is taken to be the cause


@dataclass(frozen=True)
class Selection:
    """A schedule and its function for each task."""

    schedules: dict[str, Schedule]
    functions: dict[str, Function]


async def build_all(
    plan: Plan, target: Target, builder: Builder, schedules: Mapping[str, Json], fallback: Selection | None = None
) -> Selection:
    """A schedule that is missing or no longer builds is replaced from `fallback`."""
    selection = Selection(dict(fallback.schedules), dict(fallback.functions)) if fallback else Selection({}, {})
    failures: list[Failed] = []

    async def one(key: str, schedule: Schedule) -> None:
        for _ in range(TRIES):  # it may be the worker that failed
            built = await builder.build(Candidate(plan.tasks[key], target, schedule))
            if not isinstance(built, Failed):
                selection.schedules[key], selection.functions[key] = schedule, built.functions[0]
                return
        assert isinstance(built, Failed)
        failures.append(built)

    async with anyio.create_task_group() as builds:
        for key, schedule in schedules.items():
            builds.start_soon(one, key, Schedule.from_json(schedule))
    if failures and not fallback:
        raise JobError(f"{failures[0].candidate.task.name} cannot be built: {failures[0].reason}")
    return selection


async def adopt(
    plan: Plan,
    target: Target,
    state: State,
    builder: Builder,
    timing: Offload,
    settings: Settings,
    inputs: Mapping[str, Array],
) -> Adoption:
    tasks = {key: state.tasks[key, target.name] for key in plan.tasks}
    last = state.adoption(plan.key, target.name)
    defaults = await build_all(plan, target, builder, {key: task.defined.default for key, task in tasks.items()})
    earlier = last.schedules if last else {}
    rebuilt = await build_all(plan, target, builder, {key: each.schedule for key, each in earlier.items()}, defaults)
    # Only the very code that was adopted stands. Other code for it comes in as an incumbent, which has been checked.
    same = {
        key: each.schedule
        for key, each in earlier.items()
        if rebuilt.functions[key].digest == each.digest and each.digest not in tasks[key].wrong
    }
    standing = await build_all(plan, target, builder, same, defaults)
    # Nothing can be confirmed of a task that these calls never run.
    best = {key: task.schedule for key, task in tasks.items() if plan.workload.calls.get(key, 1)}
    proposed = await build_all(plan, target, builder, same | best, defaults)
    others, alternatives = list[Selection](), list[dict[str, Function]]()
    for ranked in _alternatives({key: tasks[key] for key in best}, plan.counts):
        others.append(await build_all(plan, target, builder, {key: x.schedule for key, x in ranked.items()}, proposed))
        # Only the very code that had a trial has been checked.
        alternatives.append(
            {key: its for key, x in ranked.items() if (its := others[-1].functions[key]).digest == x.digest}
        )

    sets = (defaults, standing, proposed)
    try:
        if plan.workload.failure:
            raise PipelineError(plan.workload.failure)
        limit = _limit(plan, settings) + GPU_START_SECONDS * isinstance(target, CudaTarget)
        arguments = plan, target, *(each.functions for each in sets), settings.seed, inputs, alternatives
        verdict = await retried(timing, confirm, *arguments, limit=limit, tries=_CONFIRMATIONS)
    except JobError:
        raise
    except (WorkerError, PipelineError) as error:
        # Nothing was confirmed, so only the whole of what an earlier run adopted may stand.
        kept = standing if len(same) == len(earlier) else defaults
        reason = f"the whole model could not be run: {str(error).rstrip('.')}"
        verdict = Confirmation(False, reason, digests_of(kept.functions), None, None)

    def adopted_as(key: str) -> Adopted:
        source = next(each for each in (*reversed(sets), *others) if each.functions[key].digest == verdict.digests[key])
        return Adopted(source.schedules[key].to_json(), verdict.digests[key])

    schedules = {key: adopted_as(key) for key in plan.tasks}
    return Adoption(
        plan.key,
        target.name,
        verdict.adopted,
        verdict.reason,
        schedules,
        verdict.default_ms,
        verdict.tuned_ms,
        [each.identity for each in state.standing(plan.key, target.name)],
        sum(
            verdict.digests[key] != (earlier[key] if key in earlier else defaults.functions[key]).digest
            for key in plan.tasks
        ),
        verdict.is_disturbed,
    )


def _alternatives(tasks: Mapping[str, TaskState], counts: Mapping[str, int]) -> list[dict[str, Ranked]]:
    """Sets of them, each of which is timed as one model. A quick model can afford more."""
    model_ms = sum(counts[key] * (task.best_ms or 0) for key, task in tasks.items())
    count = max(int(_ALTERNATIVES_MS / max(model_ms, _ALTERNATIVES_MS / _MOST_ALTERNATIVES)), 1)
    own = {key: runners_up(task, count) for key, task in tasks.items()}
    sets = ({key: each[at] for key, each in own.items() if at < len(each)} for at in range(count))
    return list(filter(None, sets))


def runners_up(task: TaskState, count: int) -> list[Ranked]:
    """Schedules that came near the incumbent, and are unlike it and each other. Another template comes first.

    They differ in which thread leaves which results, and in what they push out of the caches. No trial shows that.
    """
    near = [x for x in task.top(len(task.tried) + 1) if x.score <= task.score * _NEAR and x.schedule != task.schedule]
    chosen: list[Ranked] = []

    def distance(one: Json, other: Json) -> float:
        return len(one.items() - other.items()) if one["template"] == other["template"] else math.inf

    def handicapped(each: Ranked) -> tuple[float, float]:
        unlike = min(distance(each.schedule, other) for other in (task.schedule, *(x.schedule for x in chosen)))
        return each.score / task.score - _KNOB * unlike, each.score

    while near and len(chosen) < count:
        chosen.append(min(near, key=handicapped))
        near.remove(chosen[-1])
    return chosen


def _limit(plan: Plan, settings: Settings) -> float:
    workload = plan.workload
    cases = (*workload.timed, *workload.watched)
    if workload.calls:
        seconds = len(cases) * _SLOWDOWN * workload.seconds
    else:
        seconds = sum(count * allowance(plan.tasks[key], cases) for key, count in plan.counts.items())
    return 10 * len(cases) + settings.timeout + _CALLS * seconds


def with_no_gain(adoption: Adoption) -> Adoption:
    """On a machine that was never quiet, the schedules may win, but by how much they will is not known."""
    return msgspec.structs.replace(adoption, tuned_ms=adoption.default_ms)
