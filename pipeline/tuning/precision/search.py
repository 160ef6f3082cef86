"""Taking the steps of a study of precisions, and recording each."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import anyio
import anyio.to_thread
import cloudpickle

from pipeline.compiling.precision import Metric, advice_on, digests_with, lowering_of, measure_of, require_cpu
from pipeline.policy.loading import blaming
from pipeline.policy.precision import POLICY, Probe, Try, in_doubt, next_step
from pipeline.policy.scheduler import first_rate
from pipeline.tuning.adoption import build_all
from pipeline.tuning.calls import Functions
from pipeline.tuning.journal import Journal
from pipeline.tuning.precision import bench
from pipeline.tuning.precision.bench import TAPPED, Bench, Subject, Variant
from pipeline.tuning.precision.samples import Split
from pipeline.tuning.settings import Settings
from pipeline.tuning.stopping import Stopping
from pipeline.workers import Workers
from stages.build import Builder
from stages.build.compiler import default_of
from stages.check.error import WORST
from stages.create.partition.tasks import plan_of
from stages.create.passes import Passes
from stages.create.passes.precision.layers import lacking_precisions
from stages.errors import JobError, PipelineError
from stages.flow.offload import WorkerError, WorkerTimeoutError, retried
from stages.ir.target import Target
from stages.ir.task import Plan, Task
from stages.run.stage import allowance
from store.events import EXACT, RELATIVE, Calibration, Identity, Json, Mix, Sensitivity, StudyStarted
from store.format import Log
from store.reader import history
from store.study import KINDS, Study

P = ParamSpec("P")
T = TypeVar("T")

_TRIES = 3
_OPTIONAL_SHARE = 0.6  # of the budget, after which no mix is tried just for the record
_LOADING_SECONDS, _RACED_CALLS = 60.0, 40


class _LostError(WorkerError):
    """The worker that had the model has been replaced."""


@dataclass(frozen=True)
class Found:
    """`plan` is that of `mix`, or else the exact one, and then `reason` says why."""

    plan: Plan
    mix: Mix | None
    reason: str | None
    calibration: Identity | None
    measure: str


class PrecisionSearch:
    """Refuses what it can before the log is opened."""

    def __init__(self, plan: Plan, passes: Passes, target: Target, settings: Settings, metric: Metric | None) -> None:
        require_cpu(target)
        if not plan.source:
            raise PipelineError(
                "max_error needs the model as it was read. Keep `source` in the plan that your stage sends, "
                "which the built-in `create` gives with `with_source=True`."
            )
        assert settings.max_error is not None
        self._plan, self._settings, self._limit, self._measure = plan, settings, settings.max_error, measure_of(metric)
        with blaming("sending the metric to a worker", "Let it hold nothing that cannot be pickled."):
            pickled = cloudpickle.dumps(metric) if metric else None
        split = Split.of(plan.source.samples, plan)
        self._subject = Subject(plan.source.graph, passes, target, split, plan.workload.timed, pickled)
        self._digest = digests_with(passes, plan.source.graph)[0]
        self._rival_rate, self._mix_seconds = first_rate(len(plan.tasks)), 0.0
        self._token, self._keys = uuid.uuid4().hex, dict[Variant, str]()
        seconds = sum(count * allowance(plan.tasks[key], plan.workload.timed) for key, count in plan.counts.items())
        self._seconds = _LOADING_SECONDS + settings.timeout + (sum(split.counts) + _RACED_CALLS) * seconds

    async def run(
        self, log: Log, journal: Journal, workers: Workers, builder: Builder, stopping: Stopping, start: float
    ) -> Found:
        self._journal, self._workers, self._builder = journal, workers, builder
        filed, saw = (self._digest, workers.target.name), dict[str, int]()
        for event in await anyio.to_thread.run_sync(lambda: list(history(log, keys=[filed], kinds=KINDS))):
            journal.state.apply(event)
            saw[event.run] = event.number
        await journal.commit([StudyStarted(*filed, POLICY, self._limit, self._measure, self._rival_rate, saw)])
        budget, is_done = self._settings.budget or math.inf, False
        with stopping.scope():
            await self._time_again(start + budget)
            while self._settings.trials != 0 and not is_done and self._has_time(start + budget):
                is_done = await self._step(may_explore=anyio.current_time() < start + budget * _OPTIONAL_SHARE)
            with contextlib.suppress(WorkerError):
                await workers.timing(bench.hold, self._token, None)
        return await anyio.to_thread.run_sync(self._found, is_done, abandon_on_cancel=True)

    @property
    def _study(self) -> Study | None:
        wanted = self._digest, self._plan.key, self._subject.split.digest
        studies, lacking = self._journal.state.studies.values(), lacking_precisions(self._subject.target)
        ours = (
            each
            for each in studies
            if (each.calibration.model, each.calibration.plan, each.calibration.samples) == wanted
            and all(lacking.isdisjoint(layer.noise) for layer in each.calibration.layers)
        )
        return max(ours, key=lambda each: each.calibration.order, default=None)

    def _has_time(self, deadline: float) -> bool:
        """A step that was cut short would be lost, so none is begun if one like this run's last mix would end late."""
        return anyio.current_time() + self._mix_seconds < deadline

    async def _time_again(self, deadline: float) -> None:
        """What an earlier run timed on a busy machine, unless the machine turns out to be busy still."""
        for step in in_doubt(study, self._limit, self._measure) if (study := self._study) else ():
            assert study
            if self._has_time(deadline):
                await self._persisting(self._try, study.calibration, step)
            if study.mixes[-1].disturbed:
                return

    async def _step(self, may_explore: bool) -> bool:
        """Whether there was none left to take."""
        if not (study := self._study):
            await self._persisting(self._calibrate)
            return False
        step = next_step(study, self._limit, self._measure, self._rival_rate)
        if isinstance(step, Probe):
            await self._persisting(self._probe, study.calibration, step)
        elif step and (may_explore or not step.is_optional):
            await self._persisting(self._try, study.calibration, step)
        else:
            return True
        return False

    async def _persisting(self, step: Callable[..., Any], *arguments: Any) -> None:
        for tries_left in reversed(range(_TRIES)):
            try:
                await step(*arguments)
                return
            except WorkerError as error:
                self._keys.clear()
                if isinstance(error, WorkerTimeoutError) or not tries_left:
                    raise

    async def _ask(self, method: Callable[Concatenate[Bench, P], T], *arguments: P.args, **_: P.kwargs) -> T:
        if not (answer := await self._workers.timing(bench.ask, self._token, method, *arguments, limit=self._seconds)):
            raise _LostError("the timing worker was replaced")
        return cast(T, answer[0])

    async def _load(self, variant: Variant, calibration: Calibration | None = None) -> None:
        if not self._keys:
            await self._workers.timing(bench.hold, self._token, self._subject, limit=self._seconds)
        for each in (each for each in dict.fromkeys((EXACT, variant)) if each not in self._keys):
            key, tasks = await self._ask(Bench.plan, each, calibration)
            await self._ask(Bench.load, each, await self._built(tasks))
            self._keys[each] = key

    async def _built(self, tasks: Mapping[str, Task]) -> Functions:
        target, schedules = self._workers.target, dict[str, Json]()

        async def choose(key: str) -> None:
            schedules[key] = (await retried(self._workers.general, default_of, tasks[key], target)).to_json()

        async with anyio.create_task_group() as group:
            for key in tasks:
                group.start_soon(choose, key)
        return (
            await build_all(dataclasses.replace(self._plan, tasks=tasks), target, self._builder, schedules)
        ).functions

    async def _calibrate(self) -> None:
        start, split = anyio.current_time(), self._subject.split
        await self._load(TAPPED)
        layers, scales = await self._ask(Bench.calibrate)
        name, target = self._plan.graph.name.encode(errors="replace").decode(), self._workers.target.name
        about = self._digest, target, name, self._plan.key, split.digest, split.counts
        await self._journal.commit([Calibration(*about, layers, scales, _since(start))])

    async def _probe(self, calibration: Calibration, step: Probe) -> None:
        await self._load(TAPPED)
        about = self._digest, calibration.target, calibration.identity
        found = await self._ask(Bench.probe, calibration, step)
        await self._journal.commit(
            [Sensitivity(*about, layers, float(f"{error:.4g}"), round(seconds, 3)) for layers, error, seconds in found]
        )

    async def _try(self, calibration: Calibration, step: Try) -> None:
        start = anyio.current_time()
        await self._load(step.precisions, calibration)
        key = self._keys.pop(step.precisions)
        try:
            measured = await self._ask(Bench.measure, step.precisions)
        except WorkerTimeoutError:  # an error can keep a loop from ending
            self._keys.clear()
            measured = bench.Measured([WORST], [WORST], 0, 0, [], False)
        self._mix_seconds, precisions = _since(start), list(step.precisions)
        about = self._digest, calibration.target, calibration.identity, precisions, key, self._measure, step.aim
        times = round(measured.exact_ms, 6), round(measured.ms, 6), measured.savings_ms, measured.is_disturbed
        await self._journal.commit([Mix(*about, measured.choosing, measured.confirming, *times, self._mix_seconds)])

    def _found(self, is_done: bool) -> Found:
        study, subject = self._study, self._subject
        about = study.calibration.identity if study else None, self._measure
        if study and (mix := study.fastest(self._limit, self._measure)):
            plan = plan_of(
                subject.graph, subject.passes, subject.target, lowering_of(study.calibration, mix.precisions)
            )
            if plan.key != mix.plan:
                raise JobError("the log's precisions were measured by another release. Tune into a new log.")
            return Found(dataclasses.replace(plan, workload=self._plan.workload), mix, None, *about)
        if study and not any(layer.noise for layer in study.calibration.layers):
            reason = "it has no float32 product with weights that is large enough to gain, "
            reason += "and that the samples give finite numbers other than zeros"
        elif study and is_done:
            reason = f"nothing within an error of {self._limit:g} is faster{advice_on(study, self._measure)}"
            if self._measure != RELATIVE and all(each.error > self._limit for each in study.measured_by(self._measure)):
                reason += ". A metric must give 0 for no error, and more for worse outputs"
            elif all(max(*each.choosing, *each.confirming) >= WORST for each in study.measured_by(self._measure)):
                reason += ". Some sample allows no error at all, as when an output is all zeros. Leave such samples out"
        else:
            reason = f"the run ended before anything within an error of {self._limit:g} was found. Run again to go on"
            reason += ", without --trials 0" if self._settings.trials == 0 else ", with a longer --budget" * (not study)
        return Found(dataclasses.replace(self._plan, source=None), None, reason, *about)


def _since(start: float) -> float:
    return round(anyio.current_time() - start, 3)
