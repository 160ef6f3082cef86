"""Named tensors."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import numpy.typing as npt

from stages.errors import PipelineError, nearest_first, quoted
from stages.host.gpu import is_on_gpu, on_host
from stages.ir.dtypes import Array, DType
from stages.ir.graph import TensorType, shape_of, tensor_name
from stages.run.arrays import as_tensor
from stages.run.devices import device_named, device_of, zeros


class UnknownTensorError(PipelineError, KeyError):
    __str__ = PipelineError.__str__


def is_read_only(tensor: Array) -> bool:
    return isinstance(tensor, np.ndarray) and not tensor.flags.writeable


class Scope(Mapping[str, Array]):
    """Owns tensors by name. Indexing gives the tensor's own memory, not a copy.

    A tensor is a NumPy array on the device `cpu`, and a CuPy array on `cuda`. `device` is where new ones go.
    """

    def __init__(self, device: str = "cpu") -> None:
        self._device = device_named(device)
        self._tensors: dict[str, Array] = {}

    def declare(
        self, name: str, shape: Sequence[int], dtype: npt.DTypeLike = "float32", device: str | None = None
    ) -> Array:
        """Add a tensor of zeros."""
        if tensor_name(name) in self._tensors:
            raise PipelineError(f"the scope has a tensor {quoted(name)} already. Use `set` to change its data.")
        type = TensorType(shape_of(shape, quoted(name)), DType.of(dtype))
        self._tensors[name] = zeros(type, self._device if device is None else device_named(device))
        return self._tensors[name]

    def set(self, name: str, data: npt.ArrayLike) -> None:
        """Copy `data`, from either device, into a tensor, which is declared like it if it is new."""
        if tensor_name(name) not in self._tensors:
            data = as_tensor(name, data, "numbers")
            self.declare(name, data.shape, data.dtype)
        if is_read_only(tensor := self[name]):
            raise PipelineError(f"{quoted(name)} is read-only. Change a model's parameter with the model's `set`.")
        device = device_of(tensor)
        device.copy(tensor, device.readable(name, data, TensorType.of(tensor)))

    def numpy(self, name: str) -> Array:
        """A dense copy of a tensor, on the host."""
        return np.array(on_host(self[name]), order="C")

    def attach(self, name: str, array: Array) -> None:
        """Make the caller's array the tensor of that name, with no copy, in place of any that had the name."""
        if not (isinstance(array, np.ndarray) or is_on_gpu(array)):
            raise PipelineError(
                f"only a NumPy or GPU array can be attached, not {type(array).__name__}. Use `set` to copy."
            )
        self._tensors[tensor_name(name)] = array if isinstance(array, np.ndarray) else as_tensor(name, array, "numbers")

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
