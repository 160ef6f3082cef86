"""One run from its start to its end: load the model, open the log, search, confirm."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import importlib.metadata
import json
import math
import os
import time
from collections.abc import Callable, Mapping
from typing import Any

import anyio
import anyio.from_thread
import anyio.to_thread
import numpy as np
import numpy.typing as npt
from anyio.abc import ObjectReceiveStream, ObjectSendStream

from pipeline.compiling.precision import Metric, limit_of, measure_of
from pipeline.compiling.profile import measure_peaks
from pipeline.compiling.selection import require_whole
from pipeline.policy.loading import PolicySpec, name_of, policy_of
from pipeline.policy.relatives import family_of, read_relatives, sizes_of
from pipeline.tuning.adoption import adopt, build_all, with_no_gain
from pipeline.tuning.dispatcher import Dispatcher
from pipeline.tuning.journal import Journal
from pipeline.tuning.precision.search import Found, PrecisionSearch
from pipeline.tuning.proposer import Proposer
from pipeline.tuning.result import TuningResult
from pipeline.tuning.settings import DEFAULT_BUDGET, Settings, seconds_of
from pipeline.tuning.stopping import Stopping
from pipeline.tuning.survey import survey
from pipeline.tuning.wiring import Stage, Wiring, stages_of
from pipeline.workers import StartWorkers, Workers, workers_for
from pipeline.workers.local import Lease
from stages.build import Builder, build_function, space_of
from stages.build.cache import Cache
from stages.create import Model, create
from stages.create.frontends.pytorch import exported_if_pytorch
from stages.create.passes import Passes
from stages.create.stage import cannot_stay_open
from stages.errors import JobError, PipelineError
from stages.flow.offload import Offload, WorkerError, cause_of, retried
from stages.host.threads import abandonable
from stages.ir.dtypes import Array
from stages.ir.shapes import require_mappings
from stages.ir.sizes import SizeNeededError, by_number
from stages.ir.steering import is_steered
from stages.ir.target import CudaTarget, Target
from stages.ir.task import Plan, Task, digest_of
from stages.ir.workload import Workload
from stages.run.arrays import as_array, readable, some_inputs
from stages.run.stage import GPU_START_SECONDS
from store.events import Event, Retired, RunFinished, RunStarted, TaskDefined
from store.format import VERSION, Log, require_path
from store.reader import history
from store.state import State
from store.writer import LogWriter

_EXCLUDED = "the run was narrowed to other tasks"
_NEVER_RAN = "the model never ran it on these inputs"
_FOR_PASSES = ("decompose", "default_passes", "passes", "prerun", "direct")
_FOR_CREATE = ("shapes", "dims", "samples", "outputs", "params_combined", *_FOR_PASSES)
_LIMIT_SECONDS = 10.0
_FRESH_SECONDS = 3600  # so a measurement that other work disturbed does not last
_BRIEF_SECONDS, _BRIEF_TRIALS, _BRIEF_ROUNDS = 10, 100, 3  # below any of these, measuring is a large part of a run


class Tuning:
    """Takes `Tuner`'s arguments, and refuses what can be known to be wrong before anything starts."""

    def __init__(
        self,
        model: Model,
        example: object,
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
        max_error: float | str | None,
        metric: Metric | None,
        **others: Any,
    ) -> None:
        self._for_create = {name: others.pop(name) for name in _FOR_CREATE}
        if budget is None and others["trials"] is None and others["rounds"] is None:
            budget = DEFAULT_BUDGET * (1 if max_error is None else 2)
        self._settings = Settings(
            budget=None if budget is None else seconds_of("budget", budget),
            timeout=seconds_of("timeout", timeout),
            scheduler=policy_of("scheduler", scheduler),
            search=policy_of("search", search),
            max_error=None if max_error is None else limit_of(max_error),
            **others,
        )
        if max_error is None and metric is not None:
            raise PipelineError("metric measures the error that max_error limits. Pass that too.")
        if max_error is not None and self._for_create["samples"] is None:
            raise PipelineError(
                "max_error needs real inputs to measure the error on. Pass --samples FOLDER (in Python, samples=)."
            )
        measure_of(metric)
        self._start_workers = workers_for(workers, target, threads)
        require_path(log)
        require_mappings(inputs=inputs)
        if exported := exported_if_pytorch(model, example):
            shapes, dims, samples = (self._for_create[name] for name in ("shapes", "dims", "samples"))
            inputs, self._for_create["samples"] = exported.demand(shapes, dims, inputs, samples)
            model = exported.traced
        self._passes, self._metric = Passes(*(self._for_create[name] for name in _FOR_PASSES)), metric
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
        inputs = await anyio.to_thread.run_sync(self._inputs, plan, abandon_on_cancel=True)
        proposer = Proposer(workers.general, settings.search, target, settings.seed)
        await proposer.require_loadable()
        async with contextlib.AsyncExitStack() as stack:
            journal, found = None, None

            async def open_log() -> Journal:
                return Journal(self._log, await stack.enter_async_context(LogWriter.open(self._log)), State())

            if settings.max_error is not None:
                search = await abandonable(PrecisionSearch, plan, self._passes, target, settings, self._metric)
                opened(journal := await open_log())
                plan = (found := await search.run(self._log, journal, workers, builder, stopping, start)).plan
            reasons = dict.fromkeys(settings.excluded(plan), _EXCLUDED)
            if is_steered(plan.graph):
                plan = await self._surveyed(plan, workers, builder, inputs, stopping)
            reasons |= {key: _NEVER_RAN for key, calls in plan.workload.calls.items() if not calls}
            excluded = [Retired(key, target.name, "excluded", reason) for key, reason in reasons.items()]
            definitions = await define(plan, target, workers.general)
            peaks = await peaks_for_log(workers.timing, target, settings)

            journal = journal or await open_log()
            state, saw = await anyio.to_thread.run_sync(recall, self._log, plan, target)
            relatives = await self._relatives(plan, target)
            journal.take_in(state)
            await journal.commit([self._started(plan, target, saw, peaks, found), *definitions, *excluded])
            opened(journal)

            deadline = start + (settings.budget or math.inf)
            dispatcher = Dispatcher(plan, target, settings, journal, builder, proposer, relatives, deadline)
            stopped = await wiring.search(plan, dispatcher, stopping, deadline)
            ending: list[Event] = []
            with stopping.scope():
                adoption = await adopt(plan, target, journal.state, builder, workers.timing, settings, inputs)
                ending.append(with_no_gain(adoption) if adoption.disturbed and journal.run.was_disturbed else adoption)
            seconds = round(anyio.current_time() - start, 3)
            stopped = stopped if ending else "interrupted"
            await journal.commit([*ending, RunFinished(plan.key, target.name, stopped, journal.run.trials, seconds)])
        return TuningResult.of(plan, target, journal.state, journal.run, found)

    async def _create(self, inbox: ObjectReceiveStream[Model], outbox: ObjectSendStream[Plan], target: Target) -> None:
        """Loading keeps a core busy, as do the workers that start meanwhile, so no other tuner may be timing."""
        async with inbox, outbox, Lease().shared():
            await create(
                inbox,
                outbox,
                target=target,
                inputs=self._given,
                with_source=self._settings.max_error is not None,
                **self._for_create,
            )

    def _inputs(self, plan: Plan) -> dict[str, Array]:
        """The caller's, for the confirmation. With open sizes each case has its own, which are only checked here."""
        graph, workload = plan.graph, plan.workload
        if graph.has_open_inputs:
            for case in (*workload.timed, *workload.watched):
                for name, array in case.given.items():
                    readable(name, array, graph.types[name].given(by_number(case.sizes)))
            return {}
        given = {**self._given, **workload.timed[0].given}
        return some_inputs(graph, {name: given[name] for name in graph.inputs if name in given})

    async def _surveyed(
        self, plan: Plan, workers: Workers, builder: Builder, inputs: Mapping[str, Array], stopping: Stopping
    ) -> Plan:
        workload = dataclasses.replace(plan.workload, samples=(), failure="the run was stopped")
        with stopping.scope():
            schedules = {each.task: each.default for each in await define(plan, workers.target, workers.general)}
            defaults = await build_all(plan, workers.target, builder, schedules)
            workload = await survey(plan, defaults.functions, workers, self._settings, inputs)
        return dataclasses.replace(plan, workload=workload)

    async def _relatives(self, plan: Plan, target: Target) -> State:
        if not self._settings.transfer or self._settings.trials == 0:
            return State()
        read = functools.partial(read_relatives, self._log, plan.tasks.values(), target, trials=True)
        return await anyio.to_thread.run_sync(read, abandon_on_cancel=True)

    def _started(
        self, plan: Plan, target: Target, saw: dict[str, int], peaks: dict[str, float], found: Found | None
    ) -> RunStarted:
        name = plan.graph.name.encode(errors="replace").decode()
        settings = self._settings.to_json() | {"stages": {place: name_of(each) for place, each in self._stages.items()}}
        graph, given = plan.graph, {**self._given, **plan.workload.timed[0].given}
        deciding = {key: each for key, each in given.items() if key in graph.decided}
        return RunStarted(
            *(plan.key, target.name, name, dict(plan.counts), settings, self._release, saw, peaks, VERSION),
            shapes=None
            if graph.has_open_inputs
            else {key: list(map(int, graph.types[key].shape)) for key in graph.inputs},
            values={key: each.tolist() for key, each in deciding.items() if np.isfinite(each).all()},
            sizes=plan.workload.label,
            workload=_digest(plan),
            calls=dict(plan.workload.calls),
            calibration=found.calibration if found else None,
            measure=found.measure if found else "",
            mix=found.mix.identity if found and found.mix else None,
        )


def _digest(plan: Plan) -> str:
    workload = plan.workload
    if is_steered(plan.graph):
        return digest_of([workload.calls, {key: workload.of_task(task).label for key, task in plan.tasks.items()}])
    return digest_of([(each.share, each.sizes) for each in workload.timed]) * plan.graph.has_open_inputs


def recall(log: Log, plan: Plan, target: Target) -> tuple[State, dict[str, int]]:
    """Also how far it goes in each earlier run. After a merge, nothing else tells a replay what this run knew.

    It is for one of anyio's threads, and ends early if that is cancelled.
    """
    state, saw = State(), dict[str, int]()
    for event in history(log, keys=[(key, target.name) for key in (plan.key, *plan.tasks)]):
        anyio.from_thread.check_cancelled()
        state.apply(event)
        saw[event.run] = event.number
    require_whole(state, plan, target, log)
    return state, saw


async def define(plan: Plan, target: Target, offload: Offload) -> list[TaskDefined]:
    definitions: dict[str, TaskDefined] = {}

    async def one(task: Task) -> None:
        definitions[task.key] = await retried(offload, _definition, task, target, plan.workload.of_task(task))

    async with anyio.create_task_group() as calls:
        for task in plan.tasks.values():
            calls.start_soon(one, task)
    return [definitions[key] for key in plan.tasks]


def _definition(task: Task, target: Target, workload: Workload) -> TaskDefined:
    """The figures of an open task are those of its mean call, like its times."""
    try:
        space = space_of(task, target)
        if task.is_open:
            build_function(task, target)
    except SizeNeededError:
        raise cannot_stay_open(SizeNeededError(f"{task.name} has no code for open sizes")) from None
    flops, nbytes = task.mean_work(workload)
    growth = (flops + nbytes) / max(task.flops + task.nbytes, 1) if task.is_open else 1
    default, estimate = space.default.to_json(), round(space.estimates[space.default] * growth, 6)
    return TaskDefined(
        task.key,
        target.name,
        task.name,
        flops,
        task.to_json(),
        target.to_json(),
        default,
        estimate,
        len(space),
        family_of(task),
        sizes_of(task),
        workload.label,
        nbytes,
    )


def release() -> str:
    try:
        return importlib.metadata.version("tuneline")
    except importlib.metadata.PackageNotFoundError:
        return "unknown"


async def peaks_for_log(timing: Offload, target: Target, settings: Settings) -> dict[str, float]:
    """The peaks of the machine that times the trials. Nothing depends on them, so a failure only leaves them out."""
    bounds = (settings.budget, _BRIEF_SECONDS), (settings.trials, _BRIEF_TRIALS), (settings.rounds, _BRIEF_ROUNDS)
    if any(bound is not None and bound < least for bound, least in bounds):
        return {}
    limit = _LIMIT_SECONDS + GPU_START_SECONDS * isinstance(target, CudaTarget)
    try:
        return await timing(_recent_peaks, target, limit=limit)
    except JobError:
        raise
    except (WorkerError, PipelineError):
        await timing.renew()  # a GPU's context is useless after a fault
        return {}


def _recent_peaks(target: Target) -> dict[str, float]:
    """The host is in the key, for machines may share a home folder."""
    cache, key = Cache.of_user(), f"peaks {target} {os.uname().nodename} {time.time() // _FRESH_SECONDS}"
    if cache and (data := cache.read(key)):
        return dict(json.loads(data))
    peaks = {name: round(value, 6) for name, value in dataclasses.asdict(measure_peaks(target)).items() if value}
    if cache:
        cache.write(key, json.dumps(peaks).encode())
    return peaks
