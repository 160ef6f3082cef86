"""Turning the scheduler's choices and the search's proposals into candidates for the build stage."""

from __future__ import annotations

import math
from collections.abc import Sequence

import anyio
from anyio.abc import ObjectSendStream

from pipeline import scheduler, search
from pipeline.journal import Journal
from pipeline.settings import Settings
from stages.build import Builder
from stages.ir.messages import Built, Candidate
from stages.ir.schedule import Schedule
from stages.ir.target import Target
from stages.ir.task import Plan
from store.events import Choice, Event, Retime, Retired, Trial
from store.state import TaskState, schedule_key

_BATCH = 4  # trials for one choice of task
_LAST_LOOK_SECONDS = 1.0  # past the budget, for apparent winners


class Dispatcher:
    def __init__(
        self, plan: Plan, target: Target, settings: Settings, journal: Journal, builder: Builder, deadline: float
    ) -> None:
        self._plan, self._target, self._settings, self._journal = plan, target, settings, journal
        self._builder, self._deadline = builder, deadline
        self._trials: dict[str, list[Schedule]] = {key: [] for key in plan.tasks}  # in flight
        self._retiming: set[str] = set()
        self._trials_left = math.inf if settings.trials is None else settings.trials
        self._rounds_left = settings.rounds or math.inf
        self._choices_left = 0  # in this round

    @property
    def capacity(self) -> int:
        """A new batch starts when no more than this is in flight: enough to keep every builder busy."""
        return max(_BATCH, 2 * self._builder.offload.width)

    async def commit(self, events: Sequence[Event]) -> None:
        """Commit what the record stage made. A candidate is in flight until the state has its outcome."""
        await self._journal.commit(events)
        for event in events:
            if isinstance(event, Trial):
                self._trials[event.task].remove(Schedule.from_json(event.schedule))
            elif isinstance(event, Retime):
                self._retiming.remove(event.task)

    async def dispatch(self, outbox: ObjectSendStream[Candidate]) -> str:
        """Returns why it stopped, once nothing is in flight."""
        async with outbox:
            await self._recheck_rivals(outbox)
            while True:
                await self._journal.until(lambda: self._in_flight() <= self.capacity)
                await self._follow_up(outbox)
                if stopped := self._bound_reached() or await self._next_batch(outbox):
                    break
            while True:
                await self._follow_up(outbox)
                if not (before := self._in_flight()):
                    return stopped
                await self._journal.until(lambda: self._in_flight() < before)

    def _state(self, key: str) -> TaskState:
        return self._journal.state.tasks[key, self._target.name]

    def _in_flight(self) -> int:
        return sum(map(len, self._trials.values())) + len(self._retiming)

    def _trials_in_flight(self) -> dict[str, int]:
        return {key: len(schedules) for key, schedules in self._trials.items() if schedules}

    def _candidate(self, key: str, schedule: Schedule, *, retime: bool = False) -> Candidate:
        state = self._state(key)
        default, incumbent = Schedule.from_json(state.defined.default), Schedule.from_json(state.schedule)
        score = state.score if schedule != incumbent else 1.0
        return Candidate(self._plan.tasks[key], self._target, schedule, incumbent, score, default, retime)

    async def _retime(self, outbox: ObjectSendStream[Candidate], key: str, schedule: Schedule) -> None:
        self._retiming.add(key)
        await outbox.send(self._candidate(key, schedule, retime=True))

    async def _recheck_rivals(self, outbox: ObjectSendStream[Candidate]) -> None:
        """A score from the log stands only for the code that was measured. Other code has to earn it again.

        A default that has failed gets another look too, or each schedule timed against it would take the blame.
        """

        async def look_again(key: str, schedule: Schedule) -> None:
            await self._retime(outbox, key, schedule)
            await self._journal.until(lambda: key not in self._retiming)

        async def settle(key: str) -> None:
            while incumbent := self._state(key).incumbent:
                schedule = Schedule.from_json(incumbent.schedule)
                built = await self._builder.build(Candidate(self._plan.tasks[key], self._target, schedule))
                if isinstance(built, Built) and built.functions[0].digest == incumbent.digest:
                    break
                await look_again(key, schedule)
            default = self._state(key).defined.default
            if (tried := self._state(key).tried.get(schedule_key(default))) and tried.ratio is None:
                await look_again(key, Schedule.from_json(default))

        async with anyio.create_task_group() as tasks:
            for key in self._plan.tasks:
                tasks.start_soon(settle, key)

    async def _follow_up(self, outbox: ObjectSendStream[Candidate]) -> None:
        if failing := scheduler.failing_tasks(self._journal.run):
            await self._journal.commit(failing)
        if anyio.current_time() > self._deadline + _LAST_LOOK_SECONDS:
            return  # they stay in the log as challengers, for the next run
        for key in self._plan.tasks:
            if key not in self._retiming and (schedule := scheduler.challenger(self._state(key))):
                await self._retime(outbox, key, Schedule.from_json(schedule))

    def _bound_reached(self) -> str | None:
        if self._trials_left <= 0:
            return "trials"
        if self._rounds_left <= 0 and self._choices_left <= 0:
            return "rounds"
        return "budget" if anyio.current_time() >= self._deadline else None

    async def _next_batch(self, outbox: ObjectSendStream[Candidate]) -> str | None:
        journal, policy, in_flight = self._journal, self._settings.scheduler, self._trials_in_flight()
        run, seen = journal.run, journal.run.last
        decision = scheduler.decide(journal.state, run, scheduler.POLICIES[policy], in_flight)
        if retired := [Retired(key, self._target.name, "converged", why) for key, why in decision.retire.items()]:
            await journal.commit(retired)
        if (key := decision.task) is None:
            return "converged" if any(each.cause == "converged" for each in run.retired.values()) else "exhausted"
        if self._choices_left <= 0:
            self._choices_left, self._rounds_left = len(self._plan.tasks) - len(run.retired), self._rounds_left - 1
        self._choices_left -= 1

        state, pending = self._state(key), list(self._trials[key])
        default = Schedule.from_json(state.defined.default)
        times = {Schedule.from_json(tried.schedule): state.relative(tried) for tried in state.tried.values()}
        batch = [] if default in times or default in pending else [default]
        count = int(min(_BATCH, self._trials_left)) - len(batch)
        arguments = self._plan.tasks[key], self._target, times, pending + batch, count, self._settings.seed
        batch += await self._builder.offload(search.propose, search.SEARCHES["guided"], *arguments)
        if not batch:
            reason = f"all {state.defined.space} of its schedules have been tried"
            await journal.commit([Retired(key, self._target.name, "exhausted", reason)])
            return None
        await journal.commit([Choice(key, self._target.name, policy, seen, in_flight, len(batch))])
        self._trials_left -= len(batch)
        for schedule in batch:
            self._trials[key].append(schedule)
            await outbox.send(self._candidate(key, schedule))
        return None
