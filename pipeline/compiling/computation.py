"""Compiling a model, and running it."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, final

import numpy.typing as npt

from pipeline.compiling.bundling import save
from pipeline.compiling.checking import run_checked
from pipeline.compiling.code import Specialisation
from pipeline.compiling.compiler import Compiler
from pipeline.compiling.precision import Limit, Metric
from pipeline.compiling.selection import Selected, tally
from pipeline.compiling.specialisation import Specialisations
from pipeline.compiling.workspace import GraphWorkspace, tensor_names
from pipeline.export.bundle import Precision
from pipeline.serving.model import Runnable
from stages.create import Model, Pass
from stages.create.frontends import open_model
from stages.create.frontends.blueprint import Blueprint
from stages.create.frontends.pytorch import exported_if_pytorch
from stages.create.passes import Passes
from stages.errors import PipelineError
from stages.ir.dtypes import Array
from stages.ir.function import Function
from stages.ir.schedule import Schedule
from stages.ir.shapes import Dims, Shapes
from stages.ir.target import Target
from stages.run.devices import device_of
from store.format import Log

if TYPE_CHECKING:
    from pipeline.compiling.modules import Calls
    from stages.create.frontends.pytorch.exporting import Exported

DEFAULT_CACHE_SIZE = 64


@final
class Computation(Runnable[Specialisation]):
    """A compiled model, made by `compile`."""

    def __init__(self, specialisations: Specialisations, target: Target, calls: Calls | None = None) -> None:
        super().__init__(specialisations, device_of(target), target.name)
        self._specialisations, self._machine, self._calls = specialisations, target, calls

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Of a model from PyTorch: take the module's arguments, and give tensors in the structure that it gives."""
        if self._calls is None:
            raise PipelineError("only a model that came from PyTorch can be called. Use run({name: array}).")
        return self._calls(args, kwargs)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the weights, the code for open sizes and that of each shape in `prepared` as one file for `load`.

        A path that ends in `.so` gets a C library instead, and its header. An old file is replaced only by a whole one.
        """
        save(self._specialisations, path)

    @property
    def tensor_names(self) -> list[str]:
        """All that `tensor` can give. A model that is compiled for each size has inner tensors only once it has one."""
        return tensor_names(self._specialisations)

    def _new_workspace(self) -> GraphWorkspace:
        return GraphWorkspace(self._specialisations, self._device)

    def _maker(self) -> Callable[[], Computation]:
        exported = self._calls.exported if self._calls else None
        return functools.partial(_recompiled, self._specialisations.maker(), self._machine, exported)

    def _run_checked(self, inputs: Mapping[str, npt.ArrayLike]) -> dict[str, Array]:
        return run_checked(*self._specialisations.for_inputs(inputs))

    @property
    def functions(self) -> Mapping[str, Function]:
        """The machine code of each task, by key. An Instruction runs it."""
        return {key: function for code in self._specialisations.held() for key, function in code.functions.items()}

    @property
    def schedules(self) -> Mapping[str, Schedule]:
        """The schedule of each task, by key."""
        return {key: each.schedule for key, each in self._selected().items()}

    @property
    def tuning(self) -> Mapping[str, int]:
        """How many tasks have an adopted schedule, their incumbent, one borrowed from a relative, or the default."""
        return tally(self._selected())

    @property
    def precision(self) -> Precision | None:
        """What `max_error` has chosen, or None if the model is exact."""
        general, exact = self._specialisations.current_open()[0], self._specialisations.current()
        return next((code.precision for code in (*general, *(code for code, _ in exact)) if code.precision), None)

    def _selected(self) -> dict[str, Selected]:
        return {key: each for code in self._specialisations.held() for key, each in code.selected.items()}


def _recompiled(make: Callable[[], Specialisations], machine: Target, exported: Exported | None = None) -> Computation:
    machine.require_runnable()
    return Computation(made := make(), machine, _calls(exported, made) if exported else None)


def _calls(
    exported: Exported,
    specialisations: Specialisations,
    model: Model | None = None,
    compile: Callable[[Blueprint], Specialisations] | None = None,
) -> Calls:
    from pipeline.compiling.modules import Calls, Trace

    return Calls(Trace(exported, specialisations), model, compile)


def compile(
    model: Model,
    *,
    example: object = None,
    target: str = "cpu",
    shapes: Shapes | None = None,
    dims: Dims | None = None,
    log: Log | None = None,
    threads: int | None = None,
    strict: bool = False,
    outputs: Sequence[str] | None = None,
    params_combined: bool | None = None,
    decompose: bool = True,
    default_passes: bool = True,
    passes: Sequence[str | Pass] = (),
    prerun: bool = True,
    direct: bool = False,
    cache_size: int = DEFAULT_CACHE_SIZE,
    seed: int | None = None,
    max_error: float | str | None = None,
    metric: Metric | None = None,
) -> Computation:
    """Compile with the schedules that `log` holds for this model and target, or else with the defaults.

    `shapes` and `dims` size the inputs' open dimensions. The others take any size. If the model cannot keep them open,
    a call with a new shape compiles, and the last `cache_size` such shapes are kept. With `strict`, a task
    that has no adopted schedule is an error rather than a TuningWarning.

    `outputs` are any of the model's tensors, and what they do not need is dropped. Then come the decomposition of
    composite operators, the default passes, further `passes`, and the pre-run of the constant part.
    With `direct`, every product is summed term by term, so an element spoils only the outputs that it is a part of.
    Random operators give new values at each run. With a `seed`, the model's runs repeat from one compile to the next.

    With `max_error`, layers take the fastest precisions that a run confirmed within that error for these very weights.
    `metric` is that of the run, if the log has several measures of error. Without `max_error`, the model is exact.

    A PyTorch module needs an `example`: a tuple of the arguments of one call, or a dict of its keywords.
    `params_combined` says whether a Paddle model has its parameters in one file. By default its folder shows that.
    """
    machine = Target.parse(target, threads)
    machine.require_runnable()
    chosen = Passes(decompose, default_passes, passes, prerun, direct)

    def compiler() -> Compiler:
        limit = None if max_error is None else Limit(max_error, metric, log)
        return Compiler(machine, chosen, log, strict, seed, limit)

    def compiled(blueprint: Blueprint, compiler: Compiler, shapes: Shapes, dims: Dims) -> Specialisations:
        specialisations = Specialisations(blueprint, shapes, dims, compiler, cache_size)
        specialisations.compile_ahead()
        return specialisations

    first = compiler()  # which checks the keywords before a model is read
    exported = exported_if_pytorch(model, example)
    blueprint = open_model(exported.traced if exported else model, outputs, params_combined)
    made = compiled(blueprint, first, shapes or {}, dims or {})
    calls = _calls(exported, made, model, lambda other: compiled(other, compiler(), {}, {})) if exported else None
    return Computation(made, machine, calls)
