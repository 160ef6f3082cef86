"""One run from its start to its end: load the model, open the log, search, confirm."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import anyio
import anyio.to_thread
import numpy.typing as npt
from anyio.abc import ObjectReceiveStream, ObjectSendStream

from pipeline.defaults import DEFAULT_BUDGET
from pipeline.peaks import peaks_for_log
from pipeline.relatives import read_relatives
from pipeline.tuning.adoption import adopt
from pipeline.tuning.dispatcher import Dispatcher
from pipeline.tuning.journal import Journal
from pipeline.tuning.opening import define, recall, release
from pipeline.tuning.policies import PolicySpec, name_of, policy_of
from pipeline.tuning.proposer import Proposer
from pipeline.tuning.result import TuningResult
from pipeline.tuning.settings import Settings, seconds_of
from pipeline.tuning.stopping import Stopping
from pipeline.tuning.supervision import Stage, stages_of
from pipeline.tuning.wiring import Wiring
from pipeline.workers import StartWorkers, Workers, workers_for
from pipeline.workers.lease import Lease
from stages.build import Builder
from stages.create import Model, create
from stages.create.passes import Passes
from stages.create.shapes import require_mappings
from stages.ir.offload import WorkerError, cause_of
from stages.ir.target import Target
from stages.ir.task import Plan
from stages.run.arrays import as_array, some_inputs
from store.errors import JobError
from store.events import Event, Retired, RunFinished, RunStarted
from store.format import Log, require_path
from store.state import State
from store.writer import LogWriter

_EXCLUDED = "the run was narrowed to other tasks"
_FOR_PASSES = ("decompose", "default_passes", "passes", "prerun")
_FOR_CREATE = ("shapes", "dims", "outputs", "params_combined", *_FOR_PASSES)


class Tuning:
    """Takes `Tuner`'s arguments, and refuses what can be known to be wrong before anything starts."""

    def __init__(
        self,
        model: Model,
        log: Log,
        target: str,
        threads: int | None,
        inputs: Mapping[str, npt.ArrayLike] | None,
        budget: float | str | None,
        timeout: float | str,
        scheduler: PolicySpec,
        search: PolicySpec,
        workers: str | StartWorkers,
        stages: Mapping[str, Stage] | None,
        **others: Any,
    ) -> None:
        self._for_create = {name: others.pop(name) for name in _FOR_CREATE}
        if budget is None and others["trials"] is None and others["rounds"] is None:
            budget = DEFAULT_BUDGET
        self._settings = Settings(
            budget=None if budget is None else seconds_of("budget", budget),
            timeout=seconds_of("timeout", timeout),
            scheduler=policy_of("scheduler", scheduler),
            search=policy_of("search", search),
            **others,
        )
        self._start_workers = workers_for(workers, target, threads)
        require_path(log)
        require_mappings(inputs=inputs)
        Passes(*(self._for_create[name] for name in _FOR_PASSES))
        self._model, self._log, self._stages = model, log, stages_of({} if stages is None else stages)
        self._given = {name: as_array(name, value, "numbers") for name, value in (inputs or {}).items()}
        self._release = release()

    async def run(self, start: float, stopping: Stopping, opened: Callable[[Journal], None]) -> TuningResult:
        """`opened` is called once the run's first events are in the log. An error comes out in no group."""
        try:
            async with self._start_workers() as workers:
                return await self._run(workers, start, stopping, opened)
        except Exception as error:
            failure = cause_of(error)
        if isinstance(failure, WorkerError):
            raise JobError(f"a worker failed: {failure}. All that was measured is kept; run the same command again.")
        raise failure

    async def _run(
        self, workers: Workers, start: float, stopping: Stopping, opened: Callable[[Journal], None]
    ) -> TuningResult:
        settings, target, builder = self._settings, workers.target, Builder(workers.general)
        wiring = Wiring(settings, workers, builder, self._stages)
        # Bad input must leave no file, so the log is opened last.
        plan = await wiring.plan(self._model, functools.partial(self._create, target=target))
        given = {name: self._given[name] for name in plan.graph.inputs if name in self._given}
        inputs = await anyio.to_thread.run_sync(some_inputs, plan.graph, given, abandon_on_cancel=True)
        excluded = [Retired(key, target.name, "excluded", _EXCLUDED) for key in settings.excluded(plan)]
        proposer = Proposer(workers.general, settings.search, target, settings.seed)
        await proposer.require_loadable()
        definitions = await define(plan, target, workers.general)
        peaks = await peaks_for_log(workers.timing, target, settings)
        async with LogWriter.open(self._log) as writer:
            state, saw = await anyio.to_thread.run_sync(recall, self._log, plan, target)
            relatives = await self._relatives(plan, target)
            journal = Journal(self._log, writer, state)
            await journal.commit([self._started(plan, target, saw, peaks), *definitions, *excluded])
            opened(journal)

            deadline = start + (settings.budget or math.inf)
            dispatcher = Dispatcher(plan, target, settings, journal, builder, proposer, relatives, deadline)
            stopped = await wiring.search(plan, dispatcher, stopping, deadline)
            ending: list[Event] = []
            with stopping.scope():
                ending.append(await adopt(plan, target, state, builder, workers.timing, settings, inputs))
            seconds = round(anyio.current_time() - start, 3)
            stopped = stopped if ending else "interrupted"
            await journal.commit([*ending, RunFinished(plan.key, target.name, stopped, journal.run.trials, seconds)])
        return TuningResult.of(plan, target, state, journal.run)

    async def _create(self, inbox: ObjectReceiveStream[Model], outbox: ObjectSendStream[Plan], target: Target) -> None:
        """Loading keeps a core busy, as do the workers that start meanwhile, so no other tuner may be timing."""
        async with inbox, outbox, Lease().shared():
            await create(inbox, outbox, target=target, inputs=self._given, **self._for_create)

    async def _relatives(self, plan: Plan, target: Target) -> State:
        if not self._settings.transfer or self._settings.trials == 0:
            return State()
        read = functools.partial(read_relatives, self._log, plan.tasks.values(), target, trials=True)
        return await anyio.to_thread.run_sync(read, abandon_on_cancel=True)

    def _started(self, plan: Plan, target: Target, saw: dict[str, int], peaks: dict[str, float]) -> RunStarted:
        name = plan.graph.name.encode(errors="replace").decode()
        settings = self._settings.to_json() | {"stages": {place: name_of(each) for place, each in self._stages.items()}}
        return RunStarted(plan.key, target.name, name, dict(plan.counts), settings, self._release, saw, peaks)
