"""Which precisions `compile` takes from a log, for a limit on the error."""

from __future__ import annotations

import contextlib
import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from decimal import ROUND_CEILING, Context
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pipeline.compiling.selection import callers_level
from pipeline.export.bundle import Precision
from pipeline.policy.fingerprint import fingerprint
from pipeline.policy.loading import name_of
from stages.create.partition.tasks import plan_of
from stages.create.passes import Passes, optimise
from stages.create.passes.precision.layers import digests_of, have_same_layers, lacking_precisions
from stages.create.passes.precision.lowering import Lowering
from stages.create.passes.precision.scales import Scales
from stages.errors import LogError, PipelineError, TuningWarning, UnsupportedError
from stages.ir.graph import Graph
from stages.ir.target import CudaTarget, Target
from stages.ir.task import Plan
from store.events import EXACT, RELATIVE, Calibration, Mix
from store.format import Log, label
from store.reader import replay
from store.study import KINDS, Study, trade_offs

Metric = Callable[[Any, Any, Any], float]
#: For a graph, those of the same model and parameters with more dimensions open: all of its branches, for each choice.
Wider: TypeAlias = Callable[[], Iterable[Sequence[Graph]]]

_TUNE = "Tune it with --samples and --max-error, and with no dimension fixed that is open here"
_STALE = "has precisions that were measured with other passes, or by another release. Tune it again"


class _Choice(NamedTuple):
    calibration: Calibration
    mix: Mix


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
    """A script's module is `__main__` only while it runs as one, so a metric is known by its name within its module.

    Two lambdas have one name, and so has a function before and after an edit. The fingerprint tells those apart.
    """
    if metric is None:
        return RELATIVE
    if not callable(metric):
        raise PipelineError(f"metric must be a function of the outputs, the exact ones and the sample, not {metric!r}.")
    return f"metric {name_of(metric).rpartition(':')[2]} {fingerprint(metric)}"


def require_cpu(target: Target) -> None:
    if isinstance(target, CudaTarget):
        raise UnsupportedError("max_error is not supported on a GPU. Use the target cpu, or cuda+tf32.")


def digests_with(passes: Passes, graph: Graph) -> tuple[str, frozenset[str]]:
    """As `digests_of`. A caller's own pass may change the weights, so then they are of what it has made."""
    return digests_of(graph if all(isinstance(each, str) for each in passes.passes) else optimise(graph, passes)[0])


def lowering_of(calibration: Calibration, precisions: Sequence[str]) -> Lowering:
    layers = calibration.layers
    wanted = {number: (layers[number].source, each) for number, each in enumerate(precisions) if each != EXACT}
    try:
        scales = {key: Scales.from_json(calibration.scales[key[0]][key[1]]) for key in set(wanted.values())}
        for number, key in wanted.items():
            mean, factors = scales[key].mean, scales[key].factors
            if not (len(mean) == len(factors) == layers[number].shape[-2] and np.isfinite([mean, factors]).all()):
                raise ValueError
    except (LookupError, TypeError, ValueError):
        raise LogError(f"event {calibration.seq} is damaged: its scales cannot be read. Use another log.") from None
    return Lowering(
        {number: (key[1], scales[key]) for number, key in wanted.items()}, [tuple(each.shape) for each in layers]
    )


class Limit:
    """A user's limit, for all graphs of one model. One that has no result for its very weights stays exact."""

    def __init__(self, max_error: float | str, metric: Metric | None, log: Log | None) -> None:
        self.limit = limit_of(max_error)
        if log is None:
            raise PipelineError("max_error picks from what a run with --max-error has measured. Pass that run's log.")
        self._log, self._measure = log, None if metric is None else measure_of(metric)
        self._known: dict[str, _Choice | str] = {}  # or why none. A copy keeps these, whatever becomes of the log
        self._noted: set[str] = set()
        self._notes: list[str | None] | None = []  # for each graph, why it is exact. None once `compile` has returned

    def plan(self, graph: Graph, passes: Passes, target: Target, wider: Wider) -> tuple[Plan, Precision | None]:
        digest, weights = digests_with(passes, graph)
        plan = self._learn(digest, graph, passes, target)
        own = self._known[digest]
        choice = self._inherited(graph, weights, wider, passes, target) if isinstance(own, str) else own
        plan = plan or (self._lowered(graph, choice, passes, target) if choice else None)
        if digest not in self._noted:
            self._noted.add(digest)
            self._note(None if plan else own if isinstance(own, str) else _STALE)
        if not (plan and choice):
            return plan_of(graph, passes, target), None
        mix = choice.mix
        return plan, Precision(mix.error, max(mix.confirming), mix.measure, 1 / mix.ratio, mix.counts)

    def has_result(self, graph: Graph, passes: Passes, target: Target) -> bool:
        self._learn(digest := digests_with(passes, graph)[0], graph, passes, target)
        return not isinstance(self._known[digest], str)

    def _inherited(
        self, narrow: Graph, weights: frozenset[str], wider: Wider, passes: Passes, target: Target
    ) -> _Choice | None:
        """A graph for fewer sizes computes what an open one does there. Of several branches, its weights tell which."""
        for graphs in wider():
            digested = ((each, *digests_with(passes, each)) for each in graphs)
            if len(alike := [(each, digest) for each, digest, its in digested if its <= weights]) == 1:
                ((graph, digest),) = alike
                self._learn(digest, graph, passes, target)
                if not isinstance(choice := self._known[digest], str):
                    return choice if have_same_layers(*(optimise(x, passes)[0] for x in (graph, narrow))) else None
        return None

    def _learn(self, digest: str, graph: Graph, passes: Passes, target: Target) -> Plan | None:
        """A result applies only if it gives the plan that was measured, which is returned if it had to be made."""
        if digest in self._known:
            return None
        reasons = []
        for each in self._look_up(digest, target):
            if isinstance(each, str):
                reasons.append(each)
            elif (plan := self._lowered(graph, each, passes, target)) and plan.key == each.mix.plan:
                self._known[digest] = each
                return plan
        self._known[digest] = next(iter(reasons), _STALE)
        return None

    def _lowered(self, graph: Graph, choice: _Choice, passes: Passes, target: Target) -> Plan | None:
        """None if the graph has other layers."""
        lowering = lowering_of(choice.calibration, choice.mix.precisions)
        with contextlib.suppress(LookupError):
            return plan_of(graph, passes, target, lowering)
        return None

    def _look_up(self, digest: str, target: Target) -> list[_Choice | str]:
        """For each set of passes that was tuned, the latest samples are taken to be the ones that the user means.

        With no metric named, a limit is on the relative error, unless the model has only ever been measured otherwise.
        """
        studies = replay(self._log, keys=[(digest, target.name)], kinds=KINDS).studies
        runs = replay(self._log, kinds=["run_started"]).runs.values() if studies else ()
        if not (recorded := trade_offs(studies, (run.started for run in runs))):
            return [f"has no precisions for this model with these weights on {target.name}. {_TUNE}"]
        measures = list(dict.fromkeys(each.measure for each in recorded))
        if (measure := self._measure or (RELATIVE if RELATIVE in measures else measures[0])) not in measures:
            return [f"has no errors by the {measure}, only by: {', '.join(measures)}. Tune with this metric"]
        latest: dict[str, Study] = {}
        lacking = lacking_precisions(target)  # targets that differ only in their extensions have one name
        for study in (each.study for each in recorded if each.measure == measure):
            mixes = [each for each in study.mixes if lacking.isdisjoint(each.precisions)]
            latest.setdefault(study.calibration.plan, replace(study, mixes=mixes))
        return [
            _Choice(study.calibration, mix)
            if (mix := study.fastest(self.limit, measure))
            else f"has nothing faster than the exact model within an error of {self.limit:g}{advice_on(study, measure)}"
            for study in latest.values()
        ]

    def _note(self, why: str | None) -> None:
        if self._notes is not None:
            self._notes.append(why)
        elif why:
            self._warn(why, "this code is exact")

    def close(self) -> None:
        """`compile` is about to return. Of a model's several graphs, only those that the samples took were tuned."""
        notes, self._notes = self._notes, None
        if notes and all(notes):
            self._warn(
                next((each for each in notes if each and _TUNE not in each), str(notes[0])), "the model stays exact"
            )

    def _warn(self, why: str, result: str) -> None:
        warnings.warn(f"{result}: the log {label(self._log)} {why}.", TuningWarning, stacklevel=callers_level())


def advice_on(study: Study, measure: str) -> str:
    """A last sentence for a limit that allows nothing, without its full stop."""
    least = [f". The least limit that would allow something is {at_least(each.bound)}" for each in study.front(measure)]
    return "".join(least[:1])


def at_least(limit: float) -> str:
    """Rounded up, so that what is printed can be typed in."""
    return f"{Context(prec=3, rounding=ROUND_CEILING).create_decimal(repr(limit)).scaleb(2).normalize():f}%"
