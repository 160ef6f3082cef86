"""Finding the code for a call's shapes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import Generic, Protocol, TypeVar

import numpy.typing as npt

from stages.ir.dtypes import Array
from stages.ir.graph import Shape, Signature
from stages.run.arrays import as_tensor, require_inputs
from stages.run.executable import Executable


class Specialised(Protocol):
    """The code for one set of shapes."""

    @property
    def program(self) -> Executable: ...


Code = TypeVar("Code", bound=Specialised)


class Dispatch(ABC, Generic[Code]):
    """A compiled model makes the code that it lacks, and a saved one raises."""

    inputs: Mapping[str, Signature]
    outputs: Mapping[str, Signature]
    is_open: bool  # whether there can be more than one
    sole: Code | None  # that of a model that is not open, while it is up to date

    def only(self) -> Code:
        """Of a model that is not open."""
        return self.sole or self.for_sizes({}, {}, {})

    def for_sizes(
        self, shapes: Mapping[str, Sequence[int]], dims: Mapping[str, int], values: Mapping[str, npt.ArrayLike]
    ) -> Code:
        """It is kept for good. `values` must have each input that decides a shape."""
        arrays = {name: as_tensor(name, value, "numbers") for name, value in values.items()}
        shapes = {**{name: array.shape for name, array in arrays.items()}, **shapes}
        return self._find(self._bound(shapes, dims), arrays, for_good=True)

    def for_inputs(self, inputs: Mapping[str, npt.ArrayLike]) -> tuple[Code, Mapping[str, npt.ArrayLike]]:
        """Also those of the inputs that its program takes."""
        if sole := self.sole:
            return sole, inputs
        try:
            # Only a program that takes every input is filed under shapes alone, and it checks the rest itself.
            if known := self._look_up(tuple([inputs[name].shape for name in self.inputs])):  # type: ignore[union-attr]
                return known, inputs
        except (LookupError, AttributeError, TypeError):
            pass
        require_inputs(inputs, self.inputs)
        arrays = {name: as_tensor(name, inputs[name], each.dtype) for name, each in self.inputs.items()}
        found = self._find({name: array.shape for name, array in arrays.items()}, arrays, for_good=False)
        return found, {name: arrays[name] for name in found.program.inputs}

    @abstractmethod
    def shapes(self) -> list[dict[str, Shape]]:
        """Of the inputs, for each that is held."""

    @abstractmethod
    def _bound(self, shapes: Mapping[str, Sequence[int]], dims: Mapping[str, int]) -> dict[str, Shape]:
        """Every input's shape, from these sizes and those that the model was compiled with."""

    @abstractmethod
    def _look_up(self, key: Hashable) -> Code | None: ...

    @abstractmethod
    def _find(self, shapes: Mapping[str, Shape], arrays: Mapping[str, Array], for_good: bool) -> Code: ...
