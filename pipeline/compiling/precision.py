"""Which precisions `compile` takes from a log, for a limit on the error."""

from __future__ import annotations

import contextlib
import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from pipeline.compiling.selection import callers_level
from pipeline.policy.loading import name_of
from stages.create.partition.tasks import plan_of
from stages.create.passes import Passes
from stages.create.passes.precision.layers import digests_of
from stages.create.passes.precision.lowering import Lowering
from stages.create.passes.precision.scales import Scales
from stages.errors import PipelineError, TuningWarning
from stages.ir.graph import Graph
from stages.ir.target import Target
from stages.ir.task import Plan
from store.events import EXACT, Calibration, Mix
from store.format import Log, damaged, label
from store.reader import replay
from store.study import KINDS

Metric = Callable[[Any, Any, Any], float]
RELATIVE = "relative"  # the name of the built-in measure of error


def limit_of(max_error: object) -> float:
    """From a number, or from text such as `1%`."""
    value = max_error
    if isinstance(value, str):
        with contextlib.suppress(ValueError):
            value = float(value.strip().removesuffix("%")) / (100 if value.strip().endswith("%") else 1)
    if isinstance(value, bool) or not (isinstance(value, Real) and 0 <= float(value) < math.inf):
        raise PipelineError(f"max_error must be a number of at least 0, such as 0.01 or 1%, not {max_error!r}.")
    return float(value)


def measure_of(metric: Metric | None) -> str:
    """A script's module is `__main__` only while it runs as one, so a metric is known by its name within its module."""
    if metric is not None and not callable(metric):
        raise PipelineError(f"metric must be a function of the outputs, the exact ones and the sample, not {metric!r}.")
    return RELATIVE if metric is None else f"metric {name_of(metric).rpartition(':')[2]}"


def lowering_of(calibration: Calibration, precisions: Sequence[str]) -> Lowering:
    wanted = {
        number: (calibration.layers[number].source, each) for number, each in enumerate(precisions) if each != EXACT
    }
    scales = {key: Scales.from_json(calibration.scales[key[0]][key[1]]) for key in set(wanted.values())}
    return Lowering(
        {number: (key[1], scales[key]) for number, key in wanted.items()},
        [tuple(each.shape) for each in calibration.layers],
    )


@dataclass(frozen=True)
class Precision:
    """How a model was made less exact, and what that was measured to do."""

    error: float  # the mean, over the samples that confirmed it
    worst_error: float
    speedup: float  # over the exact model, both with their default schedules
    layers: dict[str, int]  # how many have each precision

    @staticmethod
    def of(mix: Mix) -> Precision:
        return Precision(mix.error, max(mix.confirming), 1 / mix.ratio, mix.counts)


class Limit:
    """A user's limit, for all graphs of one model. One that has no result for its very weights stays exact."""

    def __init__(self, max_error: float | str, metric: Metric | None, log: Log | None) -> None:
        if log is None:
            raise PipelineError("max_error picks from what a run with --max-error has measured. Pass that run's log.")
        self.limit, self._log = limit_of(max_error), log
        self._measure = None if metric is None else measure_of(metric)
        self._known: dict[str, tuple[Calibration, Mix] | str] = {}  # a copy keeps these, whatever becomes of the log
        self._open: dict[str, frozenset[str]] = {}  # the constants of those that have open sizes and a result
        self._notes: list[str | None] | None = []  # for each graph, why it is exact. None once `compile` has returned

    def plan(self, graph: Graph, passes: Passes, target: Target) -> tuple[Plan, Precision | None]:
        """A graph for one size computes what the open one does there, so it takes that one's result if it has none."""
        digest, weights = digests_of(graph)
        if digest not in self._known:
            self._known[digest] = self._look_up(digest, target)
        own = found = self._known[digest]
        if isinstance(own, str) and not graph.has_open_inputs:
            found = next((self._known[each] for each, its in self._open.items() if its <= weights), own)
        if not isinstance(found, str):
            calibration, mix = found
            with contextlib.suppress(LookupError):
                plan = plan_of(graph, passes, target, self._lowering(calibration, mix))
                if found is not own or plan.key == mix.plan:
                    self._open |= {digest: weights} if graph.has_open_inputs else {}
                    self._note(None)
                    return plan, Precision.of(mix)
        stale = "has precisions that were measured with other passes, or by another release. Tune it again"
        self._note(own if isinstance(own, str) else stale)
        return plan_of(graph, passes, target), None

    def _lowering(self, calibration: Calibration, mix: Mix) -> Lowering:
        try:
            return lowering_of(calibration, mix.precisions)
        except (LookupError, TypeError, ValueError):
            raise damaged(self._log, f"event {calibration.seq}", "its scales cannot be read") from None

    def _look_up(self, digest: str, target: Target) -> tuple[Calibration, Mix] | str:
        """The latest samples and the latest measure are taken to be the ones that the user means."""
        studies = replay(self._log, keys=[(digest, target.name)], kinds=KINDS).studies.values()
        mixes = [(mix, study) for study in studies for mix in study.mixes if self._measure in (None, mix.measure)]
        if not mixes:
            return (
                f"has no precisions for this model with these weights and open dimensions on {target.name}. "
                "Tune it with --samples and --max-error"
            )
        last, study = max(mixes, key=lambda each: each[0].order)
        if mix := study.fastest(self.limit, last.measure):
            return study.calibration, mix
        least = min((each.bound for each in study.measured_by(last.measure) if each.is_faster), default=None)
        advice = f". The least that would allow something is {least * 1.005:.3g}" if least is not None else ""
        return f"has nothing faster than the exact model within an error of {self.limit:g}{advice}"

    def _note(self, why: str | None) -> None:
        if self._notes is not None:
            self._notes.append(why)
        elif why:
            self._warn(why, "this code is exact")

    def close(self) -> None:
        """`compile` is about to return. Of a model's several graphs, only those that the samples took were tuned."""
        notes, self._notes = self._notes, None
        if notes and all(notes):
            self._warn(str(notes[0]), "the model stays exact")

    def _warn(self, why: str, result: str) -> None:
        warnings.warn(f"{result}: the log {label(self._log)} {why}.", TuningWarning, stacklevel=callers_level())
