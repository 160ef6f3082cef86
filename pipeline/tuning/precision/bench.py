"""A model in the timing worker, with its samples: exact, tapped, and in one mix of precisions at a time."""

from __future__ import annotations

import functools
import math
import pickle
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from msgspec.structs import replace

from pipeline.compiling.precision import lowering_of
from pipeline.policy.loading import blaming
from pipeline.policy.precision import Probe
from pipeline.tuning.adoption.race import mean_ratio, race, ratio_of
from pipeline.tuning.calls import Functions, ModelCall, Programs
from pipeline.tuning.precision.samples import Split
from stages.check.error import WORST, relative_error
from stages.check.trace import Look
from stages.create.partition.tasks import plan_of
from stages.create.passes import Alteration, Passes
from stages.create.passes.precision.layers import Layer, layers_by_step, layers_of, precisions_for
from stages.create.passes.precision.lowering import Tapping
from stages.create.passes.precision.scales import Observed, Reader, Scales, noises, rounded, scales_for
from stages.errors import PipelineError
from stages.ir.dtypes import Array
from stages.ir.graph import Graph
from stages.ir.reference import Constants
from stages.ir.sizes import by_number
from stages.ir.target import Target
from stages.ir.task import Plan, Task
from stages.ir.workload import Case
from stages.run.executable import Executable
from store.events import EXACT, Calibration, LayerRecord

_PROBING_SECONDS = 14.0  # for all layers
_MOST_PROBING_SAMPLES = 4
_BATCH_SECONDS = 3.0  # of probes, after which they are recorded
_RACE_SECONDS = 0.5
_PROBE = "int8"

#: Stands for the exact model, for the tapped one, or is a precision for each layer.
Variant: TypeAlias = str | tuple[str, ...]
TAPPED = "tapped"


@dataclass(frozen=True)
class Subject:
    graph: Graph  # as it was read
    passes: Passes
    target: Target
    split: Split
    timed: Sequence[Case]
    metric: bytes | None  # pickled by the coordinator


@dataclass(frozen=True)
class Measured:
    choosing: list[float]
    confirming: list[float]
    exact_ms: float
    ms: float
    savings_ms: list[float]
    is_disturbed: bool


class _Model:
    def __init__(self, programs: Programs, functions: Functions) -> None:
        self.plan, self._programs, self._functions = programs.plan, programs, functions

    def at(self, case: Case) -> Executable:
        return ModelCall(self._programs, case, 0, {}).program(self._functions)

    @cached_property
    def layers_by_step(self) -> list[list[int]]:
        return layers_by_step(self.plan)


class Bench:
    """Each variant is first planned here, then built by the build stage, and then loaded."""

    def __init__(self, subject: Subject) -> None:
        self._subject, self._split = subject, subject.split
        self._plans: dict[Variant, Plan] = {}
        self._models: dict[Variant, _Model] = {}
        self._truths: dict[Case, dict[str, Array]] = {}
        self._first: Programs | None = None

    def plan(self, variant: Variant, calibration: Calibration | None) -> tuple[str, Mapping[str, Task]]:
        """Its key, and the tasks to build. Any earlier mix is dropped."""
        for held in (self._plans, self._models):
            for each in [each for each in held if not isinstance(each, str)]:
                del held[each]
        subject = self._subject
        alteration: Alteration | None = None
        if variant == TAPPED:
            alteration = Tapping({layer.number for layer, _ in self._candidates(self._plans[EXACT])})
        elif variant != EXACT:
            assert calibration
            alteration = lowering_of(calibration, variant)
        self._plans[variant] = plan = plan_of(subject.graph, subject.passes, subject.target, alteration)
        return plan.key, plan.tasks

    def load(self, variant: Variant, functions: Functions) -> None:
        programs = Programs(self._plans[variant], self._subject.target, self._first)
        self._first, self._models[variant] = self._first or programs, _Model(programs, functions)

    def _candidates(self, plan: Plan) -> list[tuple[Layer, list[str]]]:
        cases, target = self._subject.timed, self._subject.target
        found = ((layer, precisions_for(plan.graph, layer, cases, target)) for layer in layers_of(plan.graph))
        return [each for each in found if each[1]]

    def _truth(self, case: Case) -> dict[str, Array]:
        if case not in self._truths:
            try:
                self._truths[case] = self._models[EXACT].at(case).run(case.given)
            except PipelineError as error:
                raise PipelineError(f"on {case.label}, {str(error).rstrip('.')}. Leave that sample out.") from None
        return self._truths[case]

    def _tapped(self, case: Case, numbers: Sequence[int], visit: Callable[[int, Array], None]) -> dict[str, Array]:
        """Runs the model, and shows these layers' sources, which may be changed."""
        model = self._models[TAPPED]
        graph, wanted = model.plan.graph, {self._taps[number]: number for number in numbers}

        def visitor(step: int, sizes: Array, look: Look) -> None:
            if (name := model.plan.steps[step].output) in wanted:
                type = graph.types[name].given(by_number(sizes[: len(graph.sizes) + graph.inner].tolist()))
                if type.size:
                    visit(wanted[name], look(name, type))

        return model.at(case).follow(case.given, visitor)

    @cached_property
    def _taps(self) -> list[str]:
        return [layer.source for layer in layers_of(self._plans[TAPPED].graph)]

    def calibrate(self) -> tuple[list[LayerRecord], list[dict[str, Any]]]:
        plan = self._plans[EXACT]
        graph, constants = plan.graph, Constants(plan.graph)
        groups: dict[tuple[str, bool], list[tuple[Layer, list[str]]]] = {}  # of layers that read one tensor
        steps = zip(plan.steps, self._models[EXACT].layers_by_step, strict=True)
        tasks = {numbers[0]: step.task for step, numbers in steps if len(numbers) == 1}
        records = [
            LayerRecord(node.origin or node.output, list(graph.types[node.inputs[1]].shape), task=tasks.get(number, ""))
            for number, node in enumerate(each.node for each in layers_of(graph))
        ]
        for layer, precisions in self._candidates(plan):
            groups.setdefault((layer.source, layer.has_rows), []).append((layer, precisions))
        seen = {group[0][0].number: Observed(by_rows) for (_, by_rows), group in groups.items()}
        for case in self._split.calibrating:
            self._truth(case)
            self._tapped(case, list(seen), lambda number, x: seen[number].add(x))

        scales: list[dict[str, Any]] = []
        for group, observed in zip(groups.values(), seen.values(), strict=True):
            usable = [(*each, Reader(constants[each[0].node.inputs[1]])) for each in group if observed.is_usable]
            if not (usable := [each for each in usable if each[-1].is_usable]):
                continue
            readers = [reader for *_, reader in usable]
            names = dict.fromkeys((_PROBE, *(name for _, precisions, _ in usable for name in precisions)))
            found = {name: scales_for(observed, readers, name) for name in names}
            noise = {name: noises(observed, readers, name, each) for name, each in found.items()}
            for at, (layer, precisions, _) in enumerate(usable):
                unit = noise[_PROBE][at][0] or sum(noise[_PROBE][at]) or 1
                shares = {name: float(f"{sum(noise[name][at]) / unit:.3g}") for name in precisions}
                records[layer.number] = replace(records[layer.number], source=len(scales), noise=shares)
            scales.append({name: each.to_json() for name, each in found.items()})
        return records, scales

    def probe(self, calibration: Calibration, step: Probe) -> list[tuple[list[int], float, float]]:
        """Some of these layers, each with the error that rounding its source to int8 causes, and the seconds it took.

        A model that is slow has neighbouring layers disturbed together.
        """
        numbers, layers = step.layers, layers_of(self._plans[EXACT].graph)
        cases = [self._split.choosing[each] for each in step.samples if each < len(self._split.choosing)]
        runs = _PROBING_SECONDS / self._probing_seconds / sum(bool(each.noise) for each in calibration.layers)
        cases, size = cases[: int(np.clip(runs, 1, _MOST_PROBING_SAMPLES))], math.ceil(1 / runs)

        def disturb(number: int, x: Array) -> None:
            scales = Scales.from_json(calibration.scales[calibration.layers[number].source][_PROBE])
            x[...] = rounded(x, _PROBE, scales, layers[number].has_rows)

        found, start = [], time.perf_counter()
        for group in (list(numbers[at : at + size]) for at in range(0, len(numbers), size)):
            began, run = time.perf_counter(), functools.partial(self._tapped, numbers=group, visit=disturb)
            errors = [self._error(case, run, None) for case in cases]
            found.append((group, math.sqrt(np.mean(np.square(errors))), time.perf_counter() - began))
            if time.perf_counter() - start > _BATCH_SECONDS:
                break
        return found

    @cached_property
    def _probing_seconds(self) -> float:
        cases = self._split.choosing[:_MOST_PROBING_SAMPLES]
        self._tapped(cases[0], (), lambda number, x: None)
        start = time.perf_counter()
        for case in cases:
            self._tapped(case, (), lambda number, x: None)
        return (time.perf_counter() - start) / len(cases)

    def _error(self, case: Case, run: Callable[[Case], dict[str, Array]], metric: Callable[..., Any] | None) -> float:
        exact = self._truth(case)
        try:
            outputs = run(case)
        except PipelineError:  # an error can grow into an index that is out of range
            return WORST
        if not metric:
            return relative_error(outputs, exact)
        with blaming(f"on {case.label}, the metric"):
            value = metric(outputs, *({name: each.copy() for name, each in x.items()} for x in (exact, case.given)))
            value = value.item() if isinstance(value, np.ndarray | np.generic) and value.size == 1 else value
            if not isinstance(value, Real) or value < 0:
                raise PipelineError(f"it returned {value!r}. It must return a number, which is 0 for no error.")
        return float(value) if value < WORST else WORST

    def measure(self, precisions: tuple[str, ...]) -> Measured:
        exact, model, subject = self._models[EXACT], self._models[precisions], self._subject
        with blaming("loading the metric"):
            metric = subject.metric and pickle.loads(subject.metric)
        choosing, confirming = (
            [
                float(f"{self._error(case, lambda case: model.at(case).run(case.given), metric or None):.4g}")
                for case in cases
            ]
            for cases in (self._split.choosing, self._split.confirming)
        )
        if max(choosing) >= WORST:
            return Measured(choosing, confirming, 0, 0, [], False)
        cases = subject.timed
        raced = [
            race([exact.at(each), model.at(each)], each.given, _RACE_SECONDS / len(cases), Executable.profile)
            for each in cases
        ]
        weights = [case.share * old.call_ms for case, (old, _) in zip(cases, raced, strict=True)]
        ratio = mean_ratio([ratio_of(new, old) for old, new in raced], weights)
        old_ms, new_ms = (
            np.array([case.share for case in cases]) @ [each[side].calm[0] for each in raced] for side in (0, 1)
        )
        savings = _by_layer(exact, old_ms, model, len(precisions)) - _by_layer(model, new_ms, exact, len(precisions))
        is_disturbed = any(each.is_disturbed for pair in raced for each in pair)
        return Measured(
            choosing, confirming, sum(weights), sum(weights) * ratio.believable, savings.round(6).tolist(), is_disturbed
        )


def _by_layer(model: _Model, ms: Array, other: _Model, count: int) -> Array:
    """The time of each layer's step, and of those since the layer before, which prepare its source.

    Steps of no layer that the other model has just as often would only add noise.
    """
    times, waiting = np.zeros(count), 0.0
    for step, numbers, own in zip(model.plan.steps, model.layers_by_step, ms, strict=False):
        if numbers or other.plan.counts.get(step.task) != model.plan.counts[step.task]:
            waiting += own
        if numbers:
            times[numbers] += waiting / len(numbers)
            waiting = 0.0
    times[-1] += waiting
    return times


_held: dict[str, Bench] = {}  # in a worker, by token


def hold(token: str, subject: Subject | None) -> None:
    _held.clear()
    if subject:
        _held[token] = Bench(subject)


def ask(token: str, method: Callable[..., Any], *arguments: Any) -> tuple[Any] | None:
    """None if this worker is a new one, which does not have the model."""
    return (method(_held[token], *arguments),) if token in _held else None
