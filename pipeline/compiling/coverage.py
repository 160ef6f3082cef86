"""Whether a log covers a model, and at which single sizes it does."""

from __future__ import annotations

import contextlib
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Self

import numpy as np

from pipeline.compiling.selection import Selected, callers_level
from stages.create.frontends.blueprint import Blueprint
from stages.create.partition.tasks import plan_of
from stages.create.passes import Passes
from stages.errors import PipelineError, TuningWarning, quoted
from stages.ir.dtypes import Array
from stages.ir.graph import Shape, Signature
from stages.ir.shapes import bind_shapes
from stages.ir.target import Target
from stages.ir.task import Plan
from store.events import RunStarted
from store.format import Log, label
from store.reader import replay

_MOST_PREPARED, _MOST_TRIED = 8, 16  # of the sizes that were tuned last. Each try is an import of the model


class Coverage:
    """A task with no adopted schedule is a TuningWarning, or with `strict` an error, as its plan is compiled.

    A model with open dimensions has many plans, and `strict` asks only that the log covers one of those that `compile`
    makes. Nothing that is compiled later is an error, and a model has one warning at most.
    """

    def __init__(self, log: Log | None, target: Target, passes: Passes, strict: bool) -> None:
        self._log, self._target, self._passes, self._strict = log, target, passes, strict
        self._is_quiet = self._is_relaxed = self._may_be_covered = False
        self._noted: list[tuple[bool, str | None]] | None = None  # for each plan, whether it is open, and its gap

    def note(self, plan: Plan, selected: Mapping[str, Selected]) -> None:
        gap = self._gap(plan, selected)
        if self._noted is not None:
            self._noted.append((plan.graph.is_open, gap))
        elif gap:
            self._complain(gap, self._strict)

    def relax(self) -> None:
        """`compile` is returning."""
        self._strict, self._is_relaxed = False, True

    @contextlib.contextmanager
    def judged_together(self) -> Iterator[Self]:
        self._noted = noted = []
        try:
            yield self
        finally:
            self._noted = None
        is_fatal = self._strict and not self._may_be_covered and all(gap for _, gap in noted)
        self.relax()
        general = [gap for is_open, gap in noted if is_open]
        if general and not all(general):
            self._is_quiet = True  # a branch that was never tuned is one that the user's sizes do not take
        elif gap := next(filter(None, (*general, *(gap for _, gap in noted))), None):
            self._complain(gap, is_fatal)
        elif is_fatal and self._log is not None:
            raise PipelineError(
                f"the log {label(self._log)} has no adopted schedules for this model on {self._target.name}, at any "
                "size. Tune it into that log, with these threads."
            )

    def tuned_sizes(
        self, blueprint: Blueprint, inputs: Mapping[str, Signature]
    ) -> Iterator[tuple[dict[str, Shape], dict[str, Array]]]:
        """The shapes, and the values that decide any, for which the log has an adoption of this model."""
        if self._log is None:
            return
        state, target = replay(self._log, kinds=["run_started", "adoption"]), self._target.name
        runs = [run.started for run in state.runs.values() if run.started.target == target and not run.started.sizes]
        latest = {run.model: run for run in sorted(runs, key=lambda run: (run.shapes is not None, run.order))}
        found, tried = 0, 0
        for run in sorted(latest.values(), key=lambda run: run.order, reverse=True):
            if not state.adoption(run.model, target):
                continue
            with contextlib.suppress(PipelineError, LookupError, TypeError, ValueError, OverflowError):
                values = {name: np.array(each, inputs[name].dtype.numpy) for name, each in run.values.items()}
                given = self._guessed(run, inputs) if run.shapes is None else run.shapes
                declared = {name: each.shape for name, each in inputs.items()}
                shapes = bind_shapes(declared, {**given, **{name: each.shape for name, each in values.items()}}, {})
                if found == _MOST_PREPARED or (tried := tried + 1) > _MOST_TRIED:
                    return
                if plan_of(blueprint.graph(shapes, values), self._passes, self._target).key != run.model:
                    raise LookupError
                found += 1
                yield shapes, values
                continue
            # Nothing else tells whether a run with no shapes on record was for this model.
            self._may_be_covered |= run.shapes is None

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
            if graph.is_open
            else f"with these threads and shapes: {shapes}"
        )
        return (
            f"the log {label(self._log)} has no adopted schedule for {missed.total()} of {len(selected)} tasks"
            f"{' with open sizes' * graph.is_open} on {self._target.name}:\n{reasons}"
            f"Tune this model into that log, {advice}."
        )

    def _complain(self, gap: str, is_fatal: bool) -> None:
        if is_fatal:
            raise PipelineError(gap)
        if not self._is_quiet:
            self._is_quiet = self._is_relaxed
            warnings.warn(gap, TuningWarning, stacklevel=callers_level())
