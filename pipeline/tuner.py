"""The five stages, joined by queues in one task group."""

from __future__ import annotations

import contextlib
import functools
import importlib.metadata
import math
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any, Self

import anyio
import anyio.to_thread
import numpy.typing as npt

from pipeline.adoption import adopt
from pipeline.dispatcher import Dispatcher
from pipeline.journal import Journal
from pipeline.peaks import peaks_for_log
from pipeline.policies import PolicySpec, policy_of
from pipeline.proposer import Proposer
from pipeline.relatives import family_of, read_relatives, sizes_of
from pipeline.result import TuningResult
from pipeline.retrying import retried
from pipeline.scheduler import DEFAULT_MIN_GAIN
from pipeline.settings import DEFAULT_BUDGET, DEFAULT_LOG, DEFAULT_SCHEDULER, DEFAULT_SEARCH, Settings, seconds_of
from pipeline.workers import DEFAULT_WORKERS, StartWorkers, Workers, workers_for
from stages.build import Builder, build, space_of
from stages.check import check
from stages.create import Model, Pass, Passes, create
from stages.ir.messages import Built, Candidate, Failed, Passed, Ran
from stages.ir.offload import WorkerError
from stages.ir.target import Target
from stages.ir.task import Plan, Task
from stages.record import record
from stages.run import Runner, run
from stages.run.arrays import as_array, some_inputs
from stages.run.stage import DEFAULT_REPEAT, DEFAULT_TIMEOUT
from store.errors import JobError, PipelineError
from store.events import Event, Retired, RunFinished, RunStarted, TaskDefined
from store.format import Log, require_path
from store.reader import history
from store.state import State
from store.writer import LogWriter

_EXCLUDED = "the run was narrowed to other tasks"
_OVERTIME_SECONDS = 2.0  # past the budget, after which trials still in flight are given up


class Tuner(anyio.AsyncContextManagerMixin):
    """One run of tuning, in the background of an `async with` block. Leaving the block stops it.

    It ends at the first of `budget` seconds, `trials` new trials and `rounds` rounds; with none given, after a minute.
    `scheduler` and `search` are built-in names, `module:Name`, callables or classes. `tasks` narrows the run to these
    keys or names. `inputs` are the caller's arrays for the whole-model confirmation, in place of seeded ones.
    `workers` is `local`, `ray:ADDRESS`, or a function like `local_workers`; the target is that of their machine.
    With the same keywords as `compile` it finds the same tasks. `strict` and `cache_size` do not bear on those, and
    are taken so that one set of keywords serves both.
    """

    def __init__(
        self,
        model: Model,
        *,
        log: Log = DEFAULT_LOG,
        target: str = "cpu",
        threads: int | None = None,
        shapes: Mapping[str, Sequence[int]] | None = None,
        dims: Mapping[str, int] | None = None,
        outputs: Sequence[str] | None = None,
        params_combined: bool | None = None,
        decompose: bool = True,
        default_passes: bool = True,
        passes: Sequence[str | Pass] = (),
        prerun: bool = True,
        strict: bool = False,
        cache_size: int | None = None,
        inputs: Mapping[str, npt.ArrayLike] | None = None,
        budget: float | str | None = None,
        trials: int | None = None,
        rounds: int | None = None,
        scheduler: PolicySpec = DEFAULT_SCHEDULER,
        search: PolicySpec = DEFAULT_SEARCH,
        min_gain: float = DEFAULT_MIN_GAIN,
        transfer: bool = True,
        tasks: str | Sequence[str] = (),
        repeat: int = DEFAULT_REPEAT,
        seed: int = 0,
        timeout: float | str = DEFAULT_TIMEOUT,
        workers: str | StartWorkers = DEFAULT_WORKERS,
    ) -> None:
        budget = DEFAULT_BUDGET if budget is None and trials is None and rounds is None else budget
        budget, timeout = None if budget is None else seconds_of("budget", budget), seconds_of("timeout", timeout)
        policies = policy_of("scheduler", scheduler), policy_of("search", search)
        self._settings = Settings(budget, trials, rounds, *policies, min_gain, transfer, tasks, repeat, seed, timeout)
        self._start_workers = workers_for(workers, target, threads)
        require_path(log)
        self._model, self._shapes, self._dims, self._inputs = model, shapes, dims, inputs or {}
        self._outputs, self._passes = outputs, Passes(decompose, default_passes, passes, prerun)
        self._log, self._params_combined = log, params_combined
        self._journal: Journal | None = None
        self._result: TuningResult | None = None
        self._error: Exception | None = None
        self._start = math.nan
        self._is_stopping = False
        self._stoppable: anyio.CancelScope | None = None
        self._ended: anyio.Event | None = None

    @contextlib.asynccontextmanager
    async def __asynccontextmanager__(self) -> AsyncIterator[Self]:
        if self._ended:
            raise PipelineError("a Tuner runs once. Make a new one with the same log to go on.")
        started, self._ended, self._start = anyio.Event(), anyio.Event(), anyio.current_time()
        failure: Exception | None = None
        async with anyio.create_task_group() as background:
            background.start_soon(self._main, started, self._ended)
            try:
                await started.wait()
                if not self._error:
                    yield self
            except Exception as error:
                failure = error  # raised below, where no task group wraps it
            finally:
                self.stop()
        if failure := failure or self._error:
            raise failure

    async def __aiter__(self) -> AsyncIterator[Event]:
        """This run's events, each once it is committed."""
        async for event in self._require_started().follow():
            yield event
        await self.wait()

    @property
    def state(self) -> State:
        """What the log says of this model so far, earlier runs included. It is live: read it, and change nothing."""
        return self._require_started().state

    @property
    def seconds(self) -> float:
        """Since the run began, which is what the budget counts."""
        return anyio.current_time() - self._start

    @property
    def result(self) -> TuningResult:
        if self._result is None:
            raise PipelineError("the run has not ended. Use `await tuner.wait()`.")
        return self._result

    async def wait(self) -> TuningResult:
        self._require_started()
        assert self._ended
        await self._ended.wait()
        if self._error:
            raise self._error
        return self.result

    def stop(self) -> None:
        """End the run now, without the whole-model confirmation. All that has been measured is kept."""
        self._is_stopping = True
        if self._stoppable:
            self._stoppable.cancel()

    def _require_started(self) -> Journal:
        if self._journal is None:
            raise PipelineError("the Tuner has not started. Use it as `async with Tuner(...) as tuner`.")
        return self._journal

    def _until_stopped(self, deadline: float = math.inf) -> anyio.CancelScope:
        self._stoppable = anyio.CancelScope(deadline=deadline)
        if self._is_stopping:
            self._stoppable.cancel()
        return self._stoppable

    async def _main(self, started: anyio.Event, ended: anyio.Event) -> None:
        """A task of its own, because asyncio's cancellation of the host's task would pierce the log's shields."""
        try:
            async with self._start_workers() as workers:
                await self._tune(workers, started)
        except Exception as error:
            self._error = _cause(error)
        finally:
            if self._journal:
                self._journal.close()
            started.set()
            ended.set()

    async def _tune(self, workers: Workers, started: anyio.Event) -> None:
        settings, target = self._settings, workers.target
        # Bad input must leave no file, so the log is opened last.
        given = {name: as_array(name, value, "numbers") for name, value in self._inputs.items()}
        plan = await create(
            self._model, self._shapes, self._dims, self._outputs, self._passes, given, target, self._params_combined
        )
        inputs = some_inputs(plan.graph, {name: given[name] for name in plan.graph.inputs if name in given})
        excluded = [Retired(key, target.name, "excluded", _EXCLUDED) for key in settings.excluded(plan)]
        proposer = Proposer(workers.general, settings.search, target, settings.seed)
        await proposer.require_loadable()
        definitions = await _define(plan, target, workers)
        peaks = await peaks_for_log(workers.timing, target, settings)
        async with LogWriter.open(self._log) as writer:
            state, saw = await anyio.to_thread.run_sync(_recall, self._log, plan, target)
            relatives = State()
            if settings.transfer and settings.trials != 0:
                read = functools.partial(read_relatives, self._log, plan.tasks.values(), target, trials=True)
                relatives = await anyio.to_thread.run_sync(read)
            self._journal = journal = Journal(self._log, writer, state)
            name, counts = plan.graph.name.encode(errors="replace").decode(), dict(plan.counts)
            opening = RunStarted(plan.key, target.name, name, counts, settings.to_json(), _release(), saw, peaks)
            await journal.commit([opening, *definitions, *excluded])
            started.set()

            builder, deadline = Builder(workers.general), self._start + (settings.budget or math.inf)
            dispatcher = Dispatcher(plan, target, settings, journal, builder, proposer, relatives, deadline)
            stopped = await self._search(plan, dispatcher, builder, workers, deadline)
            ending: list[Event] = []
            with self._until_stopped():
                ending.append(await adopt(plan, target, state, builder, workers.timing, settings, inputs))
            seconds = round(self.seconds, 3)
            stopped = stopped if ending else "interrupted"
            await journal.commit([*ending, RunFinished(plan.key, target.name, stopped, journal.run.trials, seconds)])
        self._result = TuningResult.of(plan, target, state, journal.run)

    async def _search(
        self, plan: Plan, dispatcher: Dispatcher, builder: Builder, workers: Workers, deadline: float
    ) -> str:
        settings, size = self._settings, 2 * dispatcher.capacity
        runner = Runner(workers.timing, repeat=settings.repeat, seed=settings.seed, timeout=settings.timeout, plan=plan)
        to_build, candidates = anyio.create_memory_object_stream[Candidate](size)
        to_sift, built = anyio.create_memory_object_stream[Built | Failed](size)
        to_run, distinct = anyio.create_memory_object_stream[Built | Failed](size)
        to_check, ran = anyio.create_memory_object_stream[Ran | Failed](size)
        to_record, checked = anyio.create_memory_object_stream[Passed | Failed](size)
        to_log, events = anyio.create_memory_object_stream[Event](size)
        stopped = "budget"
        async with anyio.create_task_group() as back:
            back.start_soon(check, ran, to_record, workers.general)
            back.start_soon(record, checked, to_log)
            back.start_soon(dispatcher.flight.record, events)
            # Stopping cancels only the front. What has been measured by then drains through the back.
            with self._until_stopped(deadline + _OVERTIME_SECONDS):
                async with anyio.create_task_group() as front:
                    front.start_soon(build, candidates, to_sift, builder)
                    front.start_soon(dispatcher.flight.sift, built, to_run)
                    front.start_soon(run, distinct, to_check, runner)
                    stopped = await dispatcher.dispatch(to_build, workers.take_turns)
        return stopped


async def tune(model: Model, **settings: Any) -> TuningResult:
    """Tune to the end. It takes the keywords of `Tuner`."""
    async with Tuner(model, **settings) as tuner:
        return await tuner.wait()


def _recall(log: Log, plan: Plan, target: Target) -> tuple[State, dict[str, int]]:
    """Also how far it goes in each earlier run. After a merge, nothing else tells a replay what this run knew."""
    state, saw = State(), dict[str, int]()
    for event in history(log, keys=[(key, target.name) for key in (plan.key, *plan.tasks)]):
        state.apply(event)
        saw[event.run] = event.number
    return state, saw


async def _define(plan: Plan, target: Target, workers: Workers) -> list[TaskDefined]:
    definitions: dict[str, TaskDefined] = {}

    async def one(task: Task) -> None:
        definitions[task.key] = await retried(workers.general, _definition, task, target)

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


def _release() -> str:
    try:
        return importlib.metadata.version("tuneline")
    except importlib.metadata.PackageNotFoundError:
        return "unknown"


def _cause(error: Exception) -> Exception:
    """The error itself, out of the task groups' wrapping and without its echoes in the neighbouring stages."""
    while isinstance(error, ExceptionGroup):
        error = (error.split((anyio.BrokenResourceError, anyio.ClosedResourceError))[1] or error).exceptions[0]
    if isinstance(error, WorkerError):
        return JobError(f"a worker failed: {error}. All that was measured is kept; run the same command again.")
    return error
