"""Whether a log covers a model, and at which single sizes it does."""

from __future__ import annotations

import contextlib
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pipeline.compiling.precision import Limit, digests_with
from pipeline.compiling.selection import Selected, callers_level
from stages.create.demand import Demand
from stages.create.frontends.blueprint import Blueprint, sized_graph
from stages.create.partition.tasks import plan_of
from stages.create.passes import Passes
from stages.errors import PipelineError, TuningWarning, quoted
from stages.ir.dtypes import Array
from stages.ir.graph import Graph, Shape, Signature
from stages.ir.shapes import Dims, Shapes, bind_shapes
from stages.ir.sizes import SizeNeededError
from stages.ir.target import CudaTarget, Target
from stages.ir.task import Plan
from store.events import RunStarted
from store.format import Log, label
from store.reader import replay

_MOST_PREPARED, _MOST_TRIED = 8, 16  # of the sizes that were tuned last. Each try is an import of the model


def is_tuned_only_open(
    log: Log | None,
    blueprint: Blueprint,
    shapes: Shapes,
    dims: Dims,
    graph: Graph,
    passes: Passes,
    target: Target,
    is_lossy: bool = False,
) -> bool:
    """Whether the log has an adoption for the model as `shapes` and `dims` leave it open, and none for `graph`.

    If the model `is_lossy`, any precisions that are not for `graph` itself can only be found that way.
    """
    if log is None:
        return False
    if is_lossy:
        return not replay(log, keys=[(digests_with(passes, graph)[0], target.name)], kinds=["calibration"]).studies
    state = replay(log, kinds=["run_started", "adoption"])
    if not any(run.started.sizes and run.started.target == target.name for run in state.runs.values()):
        return False

    def is_adopted(each: Graph) -> bool:
        return state.adoption(plan_of(each, passes, target).key, target.name) is not None

    demand = Demand(blueprint, shapes, dims, {}, None)
    try:
        return demand.is_open and not is_adopted(graph) and any(map(is_adopted, demand.graphs()))
    except SizeNeededError:
        return False


class Coverage:
    """A task with no adopted schedule is a TuningWarning, or with `strict` an error, as its plan is compiled.

    A model with open dimensions has many plans, and `strict` asks only that the log covers one of those that `compile`
    makes. Nothing that is compiled later is an error, and a model has one warning at most.
    """

    def __init__(self, log: Log | None, target: Target, passes: Passes, strict: bool, limit: Limit | None) -> None:
        self._log, self._target, self._passes, self._strict, self._limit = log, target, passes, strict, limit
        self._has_plans = self._may_be_covered = self._is_closed = False
        self._is_settled = False  # there has been a warning, or there is no cause for one
        self._noted: list[tuple[bool, str | None]] | None = None  # for each plan, whether it is open, and its gap

    def note(self, plan: Plan, selected: Mapping[str, Selected]) -> None:
        verdict = plan.graph.has_open_inputs, self._gap(plan, selected)
        self._judge([verdict]) if self._noted is None else self._noted.append(verdict)

    @contextlib.contextmanager
    def judged_together(self) -> Iterator[None]:
        if self._noted is not None or self._is_closed:  # then calls on any thread may be compiling
            yield
            return
        self._noted = noted = list[tuple[bool, str | None]]()
        try:
            yield
        finally:
            self._noted = None
        self._judge(noted)

    def _judge(self, noted: Sequence[tuple[bool, str | None]]) -> None:
        self._has_plans |= bool(noted)
        general = [gap for is_open, gap in noted if is_open]
        if general and not all(general):
            self._is_settled = True  # a branch that was never tuned is one that the user's sizes do not take
        elif gap := next(filter(None, (*general, *(gap for _, gap in noted))), None):
            if self._strict and not self._may_be_covered and all(gap for _, gap in noted):
                raise PipelineError(gap)
            if not (self._is_closed and self._is_settled):
                self._is_settled = True
                warnings.warn(gap, TuningWarning, stacklevel=callers_level())

    def close(self) -> None:
        """`compile` is about to return."""
        if self._strict and self._log is not None and not (self._has_plans or self._may_be_covered):
            raise PipelineError(
                f"the log {label(self._log)} has no adopted schedules for this model on {self._target.name}, at any "
                "size. Tune it into that log, with these threads."
            )
        self._strict, self._is_closed = False, True

    def tuned_sizes(
        self, blueprint: Blueprint, inputs: Mapping[str, Signature]
    ) -> list[tuple[dict[str, Shape], dict[str, Array]]]:
        """The shapes, and the values that decide any, for which the log has an adoption of this model."""
        if self._log is None:
            return []
        state, target = replay(self._log, kinds=["run_started", "adoption"]), self._target.name
        runs = [run.started for run in state.runs.values() if run.started.target == target and not run.started.sizes]
        latest = {run.model: run for run in sorted(runs, key=lambda run: (run.shapes is not None, run.order))}
        found, tried = list[tuple[dict[str, Shape], dict[str, Array]]](), 0
        for run in sorted(latest.values(), key=lambda run: run.order, reverse=True):
            if not (self._limit if run.mix else state.adoption(run.model, target)):
                continue
            # A run with no shapes on record may have been for this model, whatever the guess at them gives.
            self._may_be_covered |= run.shapes is None
            with contextlib.suppress(PipelineError, LookupError, TypeError, ValueError, OverflowError):
                values = {name: np.array(each, inputs[name].dtype.numpy) for name, each in run.values.items()}
                given = self._guessed(run, inputs) if run.shapes is None else run.shapes
                declared = {name: each.shape for name, each in inputs.items()}
                shapes = bind_shapes(declared, {**given, **{name: each.shape for name, each in values.items()}}, {})
                if len(found) == _MOST_PREPARED or (tried := tried + 1) > _MOST_TRIED:
                    break
                graph = sized_graph(blueprint, shapes, values, not isinstance(self._target, CudaTarget))
                if run.mix and self._limit:
                    is_tuned = self._limit.has_result(graph, self._passes, self._target)
                else:
                    is_tuned = plan_of(graph, self._passes, self._target).key == run.model
                if is_tuned:
                    found.append((shapes, values))
        return found

    def _guessed(self, run: RunStarted, inputs: Mapping[str, Signature]) -> dict[str, Shape]:
        """A log of format 1 has no shapes, but a model's inputs are mostly read as they are, by its first tasks."""
        assert self._log is not None
        tasks = replay(self._log, keys=[(key, run.target) for key in run.counts], kinds=["task"]).tasks
        read = [each for key in run.counts for each in tasks[key, run.target].defined.definition["inputs"]]
        shapes: dict[str, Shape] = {}
        for name, signature in inputs.items():
            for each in read:
                if name not in shapes and not each["parameter"] and each["dtype"] == signature.dtype.value:
                    with contextlib.suppress(PipelineError):
                        known = {other: inputs[other].shape for other in (*shapes, name)}
                        shapes = bind_shapes(known, {**shapes, name: each["shape"]}, {})
        return shapes

    def _gap(self, plan: Plan, selected: Mapping[str, Selected]) -> str | None:
        missed = Counter(each.why for each in selected.values() if each.kind != "adopted")
        if not missed or self._log is None:
            return None
        reasons = "".join(f"  {count} {why}\n" for why, count in missed.most_common())
        graph = plan.graph
        shapes = ", ".join(f"{quoted(name)} {graph.types[name].shape}" for name in graph.inputs)
        advice = (
            "with these threads and a range or samples for its open dimensions, as in --dim length=4..256. "
            "Until then only the single sizes that were tuned have tuned code"
            if graph.has_open_inputs
            else f"with these threads and shapes: {shapes}"
        )
        runs = (each.started for each in replay(self._log, kinds=["run_started"]).runs.values())
        others = [run for run in runs if (run.name, run.target) == (graph.name, self._target.name)]
        others = [run for run in others if run.model != plan.key]
        if limits := [run.settings.get("max_error") for run in others if run.mix]:
            advice += f".\nIts run with --max-error {limits[-1]} has tuned only the precisions that this limit picks"
        elif ranged := next((run.sizes for run in others if run.sizes), None):
            advice += f".\nIts run over {ranged} applies only if the same dimensions are left open"
        return (
            f"the log {label(self._log)} has no adopted schedule for {missed.total()} of {len(selected)} tasks"
            f"{' with open sizes' * graph.has_open_inputs} on {self._target.name}:\n{reasons}"
            f"Tune this model into that log, {advice}."
        )
