"""A model's own Scope, as far as it needs no graph."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Generic

import numpy.typing as npt

from pipeline.serving.dispatch import Code, Dispatch
from stages.errors import PipelineError, quoted
from stages.ir.dtypes import Array
from stages.ir.graph import TensorType
from stages.ir.shapes import bind_shapes
from stages.run.arrays import as_tensor, dense
from stages.run.device import Device
from stages.run.devices import zeros
from stages.run.scope import Scope


class Workspace(ABC, Generic[Code]):
    """Holds the inputs, whose shapes choose the code. What else there is depends on the kind of model."""

    def __init__(self, dispatch: Dispatch[Code], device: Device) -> None:
        self._dispatch, self._device, self._inputs = dispatch, device, dispatch.inputs
        self._scope = Scope(device.name)
        if not dispatch.is_open:
            self._hold(dispatch.only().program.inputs)

    def scope(self) -> Scope:
        return self._scope

    def inputs(self) -> dict[str, Array]:
        """Copies on the host, of those that have data."""
        return {name: self._scope.numpy(name) for name in self._inputs if name in self._scope}

    @abstractmethod
    def tensor(self, name: str) -> Array: ...

    @abstractmethod
    def execute(self) -> None: ...

    def set(self, name: str, data: npt.ArrayLike) -> None:
        """Of an input. If it is open, it takes the shape of `data`."""
        if self._dispatch.is_open:
            declared = self._inputs[name]
            array = as_tensor(name, data, declared.dtype)
            type = TensorType(bind_shapes({name: declared.shape}, {name: array.shape}, {})[name], declared.dtype)
            data = dense(name, array, type)
            self._hold({name: type})
        self._scope.set(name, data)

    def _hold(self, types: Mapping[str, TensorType]) -> None:
        """Give the scope such tensors. One that has its type already keeps its memory."""
        for name, type in types.items():
            if name not in self._scope or TensorType.of(self._scope[name]) != type:
                self._scope.attach(name, zeros(type, self._device))

    def _unset(self) -> list[str]:
        return [name for name in self._inputs if name not in self._scope]

    def _code(self) -> tuple[Code, Mapping[str, npt.ArrayLike]]:
        """For the inputs that the scope holds, and those of them that it takes."""
        if unset := self._unset():
            raise PipelineError(f"the input {', '.join(map(quoted, unset))} has no data. Give it some with `set`.")
        return self._dispatch.for_inputs({name: self._scope[name] for name in self._inputs})
