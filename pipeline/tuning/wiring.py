"""The stages, joined by bounded streams in a task group."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import anyio
from anyio.abc import ObjectReceiveStream, TaskGroup

from pipeline.tuning.dispatcher import Dispatcher
from pipeline.tuning.settings import Settings
from pipeline.tuning.stopping import Stopping
from pipeline.tuning.supervision import Stage, supervise
from pipeline.workers import Workers
from stages.build import Builder, build
from stages.check import check
from stages.create import Model
from stages.ir.messages import Candidate
from stages.ir.task import Plan
from stages.record import record
from stages.run import Runner, run

_OVERTIME_SECONDS = 2.0  # past the budget, after which trials still in flight are given up
_LAST_CALL_SECONDS = 1.75  # past the budget, and just before that
_DRAINING_SECONDS = 0.75  # after a stop, for what has been measured to be checked and recorded
_FRONT = ("build", "after_build", "run")  # the places that are cancelled when trials are given up
_PATIENCE = 10  # times the timeout, for a user's stage to answer


@dataclass(frozen=True)
class Wiring:
    settings: Settings
    workers: Workers
    builder: Builder
    users: Mapping[str, Stage]  # by place

    async def plan(self, model: Model, create: Stage) -> Plan:
        to_create, models = anyio.create_memory_object_stream[Model](1)
        with to_create:
            to_create.send_nowait(model)
        async with anyio.create_task_group() as group:
            async with _chain(group, models, self._at("create", create), 1) as plans:
                made: list[Plan] = [each async for each in plans]
        return made[0]

    async def search(self, plan: Plan, dispatcher: Dispatcher, stopping: Stopping, deadline: float) -> str:
        """Returns why it ended."""
        settings, workers, size, stopped = self.settings, self.workers, 2 * dispatcher.capacity, "budget"
        runner = Runner(workers.timing, repeat=settings.repeat, seed=settings.seed, timeout=settings.timeout, plan=plan)
        last_call = deadline + _LAST_CALL_SECONDS
        building = self._at("build", functools.partial(build, builder=self.builder), last_call)
        running, *after_run = self._at("run", functools.partial(run, runner=runner), last_call)
        checking = self._at("check", functools.partial(check, offload=workers.general, again=runner.measure))
        to_build, candidates = anyio.create_memory_object_stream[Candidate](size)
        to_check, ran = anyio.create_memory_object_stream[Any](size)
        # The front is cancelled first. What has been measured by then drains through the back.
        with to_build, to_check, stopping.scope(grace=_DRAINING_SECONDS):
            async with anyio.create_task_group() as back:
                events = _chain(back, ran, [*after_run, *checking, *self._at("record", record)], size)
                back.start_soon(dispatcher.flight.record, events)
                with stopping.scope(deadline=deadline + _OVERTIME_SECONDS):
                    async with anyio.create_task_group() as front:
                        built = _chain(front, candidates, [*building, dispatcher.flight.sift], size)
                        front.start_soon(running, built, to_check)
                        stopped = await dispatcher.dispatch(to_build, workers.take_turns)
        return stopped

    def _at(self, name: str, built_in: Stage, last_call: float = math.inf) -> list[Stage]:
        """That stage or its replacement, and any extra one after it."""
        patience = _PATIENCE * self.settings.timeout
        watch = functools.partial(supervise, builder=self.builder, patience=patience)
        places = [place for place in (name, f"after_{name}") if place in self.users]
        theirs: list[Stage] = [
            functools.partial(
                watch, place=place, stage=self.users[place], last_call=last_call if place in _FRONT else math.inf
            )
            for place in places
        ]
        return theirs if name in self.users else [built_in, *theirs]


def _chain(
    group: TaskGroup, inbox: ObjectReceiveStream[Any], stages: Sequence[Stage], size: int
) -> ObjectReceiveStream[Any]:
    """Start the stages, each feeding the next, and return what the last sends."""
    for stage in stages:
        outbox, following = anyio.create_memory_object_stream[Any](size)
        group.start_soon(stage, inbox, outbox)
        inbox = following
    return inbox
