"""Compiling a model, and running it."""

from __future__ import annotations

import asyncio
import contextlib
import os
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import numpy.typing as npt

from pipeline.checking import run_checked
from pipeline.export.bundling import bundle_of
from pipeline.export.writers import write
from pipeline.selection import Selected, tally
from pipeline.specialisation import Compiler, Specialisations
from pipeline.workspace import Workspace, tensor_names
from stages.create import Model, Pass
from stages.create.model import ValuesNeededError, open_model
from stages.create.passes import Passes
from stages.create.shapes import require_mappings
from stages.ir.dtypes import Array
from stages.ir.function import Function
from stages.ir.gpu import on_host
from stages.ir.graph import Shape, Signature, TensorType, tensor_name
from stages.ir.schedule import Schedule
from stages.ir.target import Target
from stages.run import Scope
from stages.run.arrays import inputs_among
from stages.run.devices import device_of
from stages.run.program import Program
from store.format import Log

DEFAULT_CACHE_SIZE = 64


class Computation:
    """A compiled model, made by `compile`.

    Any number of threads may call `run`, `prepare` and `execute` with buffers at once. The model's own scope, which
    `tensor`, `get`, `set` and a bare `execute` use, is for one thread at a time.
    """

    def __init__(self, specialisations: Specialisations, target: Target) -> None:
        self._specialisations, self._device = specialisations, device_of(target)
        self.target: str = target.name

    @property
    def inputs(self) -> Mapping[str, TensorType | Signature]:
        """Each has a `shape` and a `dtype`. An open dimension is a name, or None if the model leaves it blank."""
        return self._specialisations.inputs if self._specialisations.is_open else self._sole().inputs

    @property
    def outputs(self) -> Mapping[str, TensorType | Signature]:
        """As `inputs`. If the model has open shapes, these are only what it declares."""
        return self._specialisations.blueprint.outputs if self._specialisations.is_open else self._sole().outputs

    def _sole(self) -> Program:
        return (self._specialisations.sole or self._specialisations.for_sizes({}, {}, {})).program

    def run(
        self, inputs: Mapping[str, npt.ArrayLike], *, check: bool = False, stream: object = None
    ) -> dict[str, Array]:
        """The outputs by name, in the model's order. They are new arrays that the caller owns.

        With `check`, each instruction's inputs and outputs are printed, and AccuracyError names the first whose
        result is not the reference's.

        On the CUDA target, the outputs are CuPy arrays if any input is on the GPU. The work is ordered on `stream`, by
        default CuPy's current one, and has finished when this returns.
        """
        if stream is not None:
            with self._device.on(stream):
                return self.run(inputs, check=check)
        code, inputs = self._specialisations.for_inputs(inputs)
        return run_checked(code, inputs) if check else code.program.run(inputs)

    async def run_async(self, inputs: Mapping[str, npt.ArrayLike], *, stream: object = None) -> dict[str, Array]:
        """As `run`, in a thread of the event loop's executor."""
        return await asyncio.to_thread(self.run, inputs, stream=stream)

    def prepare(
        self,
        shapes: Mapping[str, Sequence[int]] | None = None,
        dims: Mapping[str, int] | None = None,
        values: Mapping[str, npt.ArrayLike] | None = None,
    ) -> None:
        """Compile now what a later `run` will need, and keep it. `values` are arrays for inputs, with their shapes."""
        require_mappings(shapes=shapes, dims=dims, values=values)
        self._specialisations.for_sizes(shapes or {}, dims or {}, values or {})

    def execute(self, buffers: Mapping[str, Array] | None = None, *, stream: object = None) -> None:
        """Run on the model's own scope; or on the caller's buffer for every input and output, with no copy."""
        if stream is not None:
            with self._device.on(stream):
                self.execute(buffers)
            return
        if buffers is None:
            self._workspace.execute()
            return
        code, inputs = self._specialisations.for_inputs(inputs_among(buffers, self.inputs, self.outputs))
        code.program.run_into(inputs, {name: buffers[name] for name in self.outputs if name not in self.inputs})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the code and the packed weights of every shape in `prepared` as one file, which `load` opens.

        A path that ends in `.so` gets a C library instead, and its header. An old file is replaced only by a whole one.
        """
        write(bundle_of(self._specialisations), path)

    @property
    def tensor_names(self) -> list[str]:
        """All that `tensor` can give. A model with open shapes has inner tensors only once it is specialised."""
        return tensor_names(self._specialisations)

    @property
    def scope(self) -> Scope:
        """The inputs, the parameters and all that a bare `execute` stores."""
        return self._workspace.scope()

    def tensor(self, name: str) -> Array:
        """A tensor of the model's own scope, as a view in the model's layout. Constants are read-only."""
        return self._workspace.tensor(tensor_name(name))

    def get(self, name: str) -> Array:
        """A dense copy of `tensor(name)`, on the host."""
        return np.array(on_host(self.tensor(name)), order="C")

    def set(self, name: str, data: npt.ArrayLike) -> None:
        """Copy `data` into a tensor. For a parameter, the next call of any kind redoes what was derived from it."""
        self._workspace.set(tensor_name(name), data)

    @cached_property
    def _workspace(self) -> Workspace:
        return Workspace(self._specialisations, self._device)

    @property
    def prepared(self) -> list[dict[str, Shape]]:
        """The inputs' shapes in each specialisation that is held. The one that was used last comes last."""
        return self._specialisations.shapes()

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

    def _selected(self) -> dict[str, Selected]:
        return {key: each for code in self._specialisations.held() for key, each in code.selected.items()}


def compile(
    model: Model,
    *,
    target: str = "cpu",
    shapes: Mapping[str, Sequence[int]] | None = None,
    dims: Mapping[str, int] | None = None,
    log: Log | None = None,
    threads: int | None = None,
    strict: bool = False,
    outputs: Sequence[str] | None = None,
    params_combined: bool | None = None,
    decompose: bool = True,
    default_passes: bool = True,
    passes: Sequence[str | Pass] = (),
    prerun: bool = True,
    cache_size: int = DEFAULT_CACHE_SIZE,
) -> Computation:
    """Compile with the schedules that `log` holds for this model and target, or else with the defaults.

    `shapes` and `dims` size the inputs' open dimensions. For those that stay open, code is made at the first `run`
    with each shape, and the last `cache_size` shapes are kept, beside those that were prepared.
    With `strict`, a task that has no adopted schedule
    is an error rather than a TuningWarning.

    `outputs` are any of the model's tensors, and what they do not need is dropped. Then come the decomposition of
    composite operators, the default passes, further `passes`, and the pre-run of the constant part.

    `params_combined` says whether a Paddle model has its parameters in one file. By default its folder shows that.
    """
    machine = Target.parse(target, threads)
    machine.require_runnable()
    compiler = Compiler(machine, Passes(decompose, default_passes, passes, prerun), log, strict)
    specialisations = Specialisations(
        open_model(model, outputs, params_combined), shapes or {}, dims or {}, compiler, cache_size
    )
    if not specialisations.is_open:
        with contextlib.suppress(ValuesNeededError):
            specialisations.for_sizes({}, {}, {})
    return Computation(specialisations, machine)
