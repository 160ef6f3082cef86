"""What a run must know and say before its first trial."""

from __future__ import annotations

import importlib.metadata

import anyio
import anyio.from_thread

from pipeline.relatives import family_of, sizes_of
from pipeline.tuning.retrying import retried
from stages.build import space_of
from stages.ir.offload import Offload
from stages.ir.target import Target
from stages.ir.task import Plan, Task
from store.events import TaskDefined
from store.format import Log
from store.reader import history
from store.state import State


def recall(log: Log, plan: Plan, target: Target) -> tuple[State, dict[str, int]]:
    """Also how far it goes in each earlier run. After a merge, nothing else tells a replay what this run knew.

    It is for one of anyio's threads, and ends early if that is cancelled.
    """
    state, saw = State(), dict[str, int]()
    for event in history(log, keys=[(key, target.name) for key in (plan.key, *plan.tasks)]):
        anyio.from_thread.check_cancelled()
        state.apply(event)
        saw[event.run] = event.number
    return state, saw


async def define(plan: Plan, target: Target, offload: Offload) -> list[TaskDefined]:
    definitions: dict[str, TaskDefined] = {}

    async def one(task: Task) -> None:
        definitions[task.key] = await retried(offload, _definition, task, target)

    async with anyio.create_task_group() as calls:
        for task in plan.tasks.values():
            calls.start_soon(one, task)
    return [definitions[key] for key in plan.tasks]


def _definition(task: Task, target: Target) -> TaskDefined:
    space = space_of(task, target)
    default, estimate = space.default.to_json(), round(space.estimates[space.default], 6)
    return TaskDefined(
        task.key,
        target.name,
        task.name,
        task.flops,
        task.to_json(),
        target.to_json(),
        default,
        estimate,
        len(space),
        family_of(task),
        sizes_of(task),
    )


def release() -> str:
    try:
        return importlib.metadata.version("tuneline")
    except importlib.metadata.PackageNotFoundError:
        return "unknown"
