"""Named tensors."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import numpy.typing as npt

from stages.ir.dtypes import Array, DType
from stages.ir.graph import TensorType, quoted, shape_of, tensor_name
from stages.run.arrays import allocate, as_array, nearest_first, readable
from store.errors import PipelineError


class UnknownTensorError(PipelineError, KeyError):
    __str__ = PipelineError.__str__


class Scope(Mapping[str, Array]):
    """Owns tensors by name. Indexing gives the tensor's own memory, not a copy."""

    def __init__(self) -> None:
        self._tensors: dict[str, Array] = {}

    def declare(self, name: str, shape: Sequence[int], dtype: npt.DTypeLike = "float32") -> Array:
        """Add a tensor of zeros."""
        if tensor_name(name) in self._tensors:
            raise PipelineError(f"the scope has a tensor {quoted(name)} already. Use `set` to change its data.")
        self._tensors[name] = allocate(TensorType(shape_of(shape, quoted(name)), DType.of(dtype)))
        return self._tensors[name]

    def set(self, name: str, data: npt.ArrayLike) -> None:
        """Copy `data` into a tensor, which is declared like it if it is new."""
        if tensor_name(name) not in self._tensors:
            data = as_array(name, data, "numbers")
            self.declare(name, data.shape, data.dtype)
        if not self[name].flags.writeable:
            raise PipelineError(f"{quoted(name)} is read-only. Change a model's parameter with the model's `set`.")
        np.copyto(self[name], readable(name, data, TensorType.of(self[name])))

    def attach(self, name: str, array: Array) -> None:
        """Make the caller's array the tensor of that name, with no copy, in place of any that had the name."""
        if not isinstance(array, np.ndarray):
            raise PipelineError(f"only a NumPy array can be attached, not {type(array).__name__}. Use `set` to copy.")
        self._tensors[tensor_name(name)] = array

    def discard(self, name: str) -> None:
        """Forget a tensor, if there is one of that name."""
        self._tensors.pop(name, None)

    def __getitem__(self, name: str) -> Array:
        if tensor_name(name) not in self._tensors:
            raise UnknownTensorError(f"the scope has no tensor {quoted(name)}. It has: {nearest_first(name, self)}.")
        return self._tensors[name]

    def __contains__(self, name: object) -> bool:
        return name in self._tensors

    def __iter__(self) -> Iterator[str]:
        return iter(self._tensors)

    def __len__(self) -> int:
        return len(self._tensors)
