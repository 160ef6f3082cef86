"""Compiling a model, and running it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy.typing as npt

from pipeline.selection import KINDS, Selected, select_schedules
from stages.build import build_function
from stages.create import Model, load_graph, plan_of
from stages.ir.dtypes import Array
from stages.ir.graph import TensorType
from stages.ir.schedule import Schedule
from stages.ir.target import Target
from stages.ir.task import Plan
from stages.run import Program
from store.format import LogPath


class Computation:
    """A compiled model, made by `compile`. Any number of threads may run it at once."""

    def __init__(self, plan: Plan, target: Target, selected: Mapping[str, Selected]) -> None:
        functions = {key: build_function(task, target, selected[key].schedule) for key, task in plan.tasks.items()}
        self._program = Program(plan, functions, target.threads)
        self.target: str = target.name
        self.inputs: Mapping[str, TensorType] = self._program.inputs
        self.outputs: Mapping[str, TensorType] = self._program.outputs
        #: The schedule of each task, by key.
        self.schedules: Mapping[str, Schedule] = {key: each.schedule for key, each in selected.items()}
        #: How many tasks have an adopted schedule, their incumbent, or the default.
        self.tuning: Mapping[str, int] = {kind: sum(each.kind == kind for each in selected.values()) for kind in KINDS}

    def run(self, inputs: Mapping[str, npt.ArrayLike]) -> dict[str, Array]:
        """The outputs by name, in the model's order. They are new arrays that the caller owns."""
        return self._program.run(inputs)


def compile(
    model: Model,
    *,
    target: str = "cpu",
    shapes: Mapping[str, Sequence[int]] | None = None,
    dims: Mapping[str, int] | None = None,
    log: LogPath | None = None,
    threads: int | None = None,
    strict: bool = False,
) -> Computation:
    """Compile with the schedules that `log` holds for this model and target, or else with the defaults.

    `shapes` and `dims` size the inputs' open dimensions. With `strict`, a task that has no adopted schedule is an
    error rather than a TuningWarning.
    """
    machine = Target.parse(target, threads)
    machine.require_runnable()
    plan = plan_of(load_graph(model, shapes, dims))
    return Computation(plan, machine, select_schedules(plan, machine, log, strict))
