"""The methods that a compiled and a loaded model have alike."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, Generic, Self

import numpy as np
import numpy.typing as npt

from pipeline.serving.dispatch import Code, Dispatch
from pipeline.serving.workspace import Workspace
from stages.errors import PipelineError
from stages.host.gpu import on_host
from stages.ir.dtypes import Array
from stages.ir.graph import Shape, Signature, TensorType, tensor_name
from stages.ir.shapes import require_mappings
from stages.run.arrays import require_names
from stages.run.device import Device
from stages.run.scope import Scope


class Runnable(ABC, Generic[Code]):
    """Any number of threads may call `run`, `prepare` and `execute` with buffers at once.

    The model's own scope, which `tensor`, `get`, `set` and a bare `execute` use, is for one thread at a time.

    A copy or a pickle is a model of its own, made anew from data, with the same parameters and inputs in its scope.
    """

    def __init__(self, dispatch: Dispatch[Code], device: Device, target: str) -> None:
        self._dispatch, self._device = dispatch, device
        self.target: str = target

    @property
    def inputs(self) -> Mapping[str, TensorType | Signature]:
        """Each has a `shape` and a `dtype`. An open dimension is a name, or None if the model leaves it blank."""
        return self._dispatch.inputs if self._dispatch.is_open else self._dispatch.only().program.inputs

    @property
    def outputs(self) -> Mapping[str, TensorType | Signature]:
        """As `inputs`. If the model has open shapes, these are only what it declares. A size from data is None."""
        return self._dispatch.outputs if self._dispatch.is_open else self._dispatch.only().program.declared_outputs()

    @property
    def prepared(self) -> list[dict[str, Shape]]:
        """The inputs' shapes in each specialisation that is held. A Computation lists the last used one last."""
        return self._dispatch.shapes()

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
        if check:
            return self._run_checked(inputs)
        code, inputs = self._dispatch.for_inputs(inputs)
        return code.program.run(inputs)

    async def run_async(self, inputs: Mapping[str, npt.ArrayLike], *, stream: object = None) -> dict[str, Array]:
        """As `run`, in a thread of the event loop's executor."""
        import asyncio  # whoever awaits this has it already, and `load` should not wait for it

        return await asyncio.to_thread(self.run, inputs, stream=stream)

    def prepare(
        self,
        shapes: Mapping[str, Sequence[int]] | None = None,
        dims: Mapping[str, int] | None = None,
        values: Mapping[str, npt.ArrayLike] | None = None,
    ) -> None:
        """Compile now what a later `run` will need, and keep it. `values` are arrays for inputs, with their shapes.

        A saved model only raises what such a `run` would.
        """
        require_mappings(shapes=shapes, dims=dims, values=values)
        self._dispatch.for_sizes(shapes or {}, dims or {}, values or {})

    def execute(self, buffers: Mapping[str, Array] | None = None, *, stream: object = None) -> None:
        """Run on the model's own scope; or on the caller's buffer for every input and output, with no copy."""
        if stream is not None:
            with self._device.on(stream):
                self.execute(buffers)
        elif buffers is None:
            self._workspace.execute()
        else:
            code, inputs = self._dispatch.for_inputs(_inputs_among(buffers, self.inputs, self.outputs))
            code.program.run_into(inputs, {name: buffers[name] for name in self.outputs if name not in self.inputs})

    @property
    def scope(self) -> Scope:
        """The inputs, any parameters, and all that a bare `execute` stores."""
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

    def __reduce__(self) -> tuple[Callable[..., Self], tuple[Any, ...]]:
        inputs = self._workspace.inputs() if "_workspace" in vars(self) else {}
        return _remade, (self._maker(), inputs)

    def __copy__(self) -> Self:
        remake, arguments = self.__reduce__()
        return remake(*arguments)

    def __deepcopy__(self, memo: object) -> Self:
        return self.__copy__()

    @abstractmethod
    def _maker(self) -> Callable[[], Self]:
        """Makes the model again, in any process. It can be pickled, and holds nothing that is ever altered."""

    @cached_property
    def _workspace(self) -> Workspace[Code]:
        return self._new_workspace()

    @abstractmethod
    def _new_workspace(self) -> Workspace[Code]: ...

    @abstractmethod
    def _run_checked(self, inputs: Mapping[str, npt.ArrayLike]) -> dict[str, Array]: ...


def _remade(make: Callable[[], Runnable[Any]], inputs: Mapping[str, Array]) -> Any:
    model = make()
    for name, data in inputs.items():
        model.set(name, data)
    return model


def _inputs_among(buffers: Mapping[str, Array], inputs: Collection[str], outputs: Collection[str]) -> dict[str, Array]:
    """There must be a buffer for each input and output. Only a Scope may hold others too."""
    if not isinstance(buffers, Mapping):
        raise PipelineError(f"buffers are a mapping from name to array, not {type(buffers).__name__}.")
    names = dict.fromkeys([*inputs, *outputs])
    if buffers.keys() != names.keys():
        require_names([name for name in buffers if name in names or not isinstance(buffers, Scope)], names, "tensor")
    return {name: buffers[name] for name in inputs}
