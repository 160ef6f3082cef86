"""Tensors as ONNX Runtime describes, wraps and binds them. All of their memory is on the host."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from pipeline.interop.session.errors import error, raising
from stages.errors import UnsupportedError, quoted
from stages.ir.dtypes import Array, DType

if TYPE_CHECKING:
    from pipeline.interop.session.inference import InferenceSession

_TYPE_NAMES = {DType.FLOAT32: "float", DType.FLOAT64: "double"}


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


def type_name(dtype: DType) -> str:
    return f"tensor({_TYPE_NAMES.get(dtype, dtype)})"


class OrtValue:
    """A NumPy array, whose memory it shares."""

    def __init__(self, array: Array) -> None:
        self._array = array

    @classmethod
    def ortvalue_from_numpy(cls, numpy_obj: Array, device_type: str = "cpu", device_id: int = 0) -> OrtValue:
        _require_host(device_type)
        return cls(np.asarray(numpy_obj, order="C"))

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(cls, data: Array, onnx_element_type: int) -> OrtValue:
        """The same bits as another type of their size, such as bfloat16."""
        return cls(np.asarray(data, order="C").view(_dtype(onnx_element_type)))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls, shape: Sequence[int], element_type: Any, device_type: str = "cpu", device_id: int = 0
    ) -> OrtValue:
        _require_host(device_type)
        return cls(np.zeros(shape, _dtype(element_type)))

    @classmethod
    def from_dlpack(cls, data: Any) -> OrtValue:
        return cls.ortvalue_from_numpy(np.from_dlpack(data))

    def numpy(self) -> Array:
        return self._array

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def data_type(self) -> str:
        return type_name(DType.of(self._array.dtype))

    def element_type(self) -> int:
        """ONNX's number for it."""
        from onnx.helper import np_dtype_to_tensor_dtype  # onnx is slow to import

        return int(np_dtype_to_tensor_dtype(self._array.dtype))

    def data_ptr(self) -> int:
        return self._array.ctypes.data

    def tensor_size_in_bytes(self) -> int:
        return self._array.nbytes

    def device_name(self) -> str:
        return "cpu"

    def has_value(self) -> bool:
        return True

    def is_tensor(self) -> bool:
        return True

    def is_sparse_tensor(self) -> bool:
        return False

    def is_tensor_sequence(self) -> bool:
        return False

    def update_inplace(self, data: Array | OrtValue) -> None:
        new, old = np.asarray(data), self._array
        if (new.size, new.dtype) != (old.size, old.dtype):
            raise error("RuntimeError", f"the OrtValue holds {_spelt(old)}, and cannot take {_spelt(new)}.")
        old[...] = new.reshape(old.shape)

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self._array, dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> Any:
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._array.__dlpack_device__()


class IOBinding:
    """The inputs of a session's calls, and where the outputs go. An input is read when the call is made."""

    def __init__(self, session: InferenceSession) -> None:
        self._names = {each.name for each in (*session.get_inputs(), *session.get_overridable_initializers())}
        self._inputs: dict[str, Array] = {}
        self._buffers: dict[str, OrtValue | None] = {}  # for each output. None asks for new memory at every call
        self._results: dict[str, OrtValue] = {}

    def bind_cpu_input(self, name: str, arr_on_cpu: Array) -> None:
        if name not in self._names:
            known = ", ".join(map(quoted, sorted(self._names)))
            raise error("RuntimeError", f"the model has no input {quoted(name)}. It has: {known}.")
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self.bind_cpu_input(name, ortvalue.numpy())

    def bind_input(
        self, name: str, device_type: str, device_id: int, element_type: Any, shape: Sequence[int], buffer_ptr: int
    ) -> None:
        self.bind_cpu_input(name, _at(buffer_ptr, device_type, element_type, shape))

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Without `buffer_ptr`, each call makes a new array on the host, whatever the device."""
        if buffer_ptr is None:
            self._buffers[name] = None
            self._results.pop(name, None)
        elif element_type is None or shape is None:
            raise error("ValueError", f"the buffer for {quoted(name)} needs an element_type and a shape.")
        else:
            self.bind_ortvalue_output(name, OrtValue(_at(buffer_ptr, device_type, element_type, shape)))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._buffers[name] = self._results[name] = ortvalue

    def get_outputs(self) -> list[OrtValue]:
        """In the order in which they were bound."""
        if unmade := [name for name in self._buffers if name not in self._results]:
            raise error("RuntimeError", f"{quoted(unmade[0])} has no value yet. Call run_with_iobinding first.")
        return [self._results[name] for name in self._buffers]

    def copy_outputs_to_cpu(self) -> list[Array]:
        return [each.numpy().copy() for each in self.get_outputs()]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._buffers.clear()
        self._results.clear()

    def synchronize_inputs(self) -> None:
        """Nothing is ever in flight."""

    def synchronize_outputs(self) -> None:
        """Nothing is ever in flight."""

    def _deliver(self, outputs: Mapping[str, Array]) -> None:
        """They are copied after the call, so a buffer may also be an input, as a decoder's cache often is."""
        for name, bound in self._buffers.items():
            made = outputs[name]
            if bound is None:
                self._results[name] = OrtValue(made)
            elif ((buffer := bound.numpy()).shape, buffer.dtype) == (made.shape, made.dtype):
                buffer[...] = made
            else:
                raise error("RuntimeError", f"{quoted(name)} is {_spelt(made)}, and is bound to {_spelt(buffer)}.")


def _spelt(array: Array) -> str:
    return f"{array.dtype}[{'x'.join(map(str, array.shape))}]"


def _require_host(device_type: str) -> None:
    if device_type.lower() != "cpu":
        advice = "Use the device cpu, or pass CuPy arrays to run."
        raise error("RuntimeError", f"memory on {quoted(device_type)} cannot be bound. {advice}", UnsupportedError)


def _dtype(element_type: Any) -> np.dtype[Any]:
    """From NumPy's type, or from ONNX's number."""
    if not isinstance(element_type, int):
        return np.dtype(element_type)  # type: ignore[no-any-return]
    from stages.create.frontends.onnx.files import dtype_of  # onnx is slow to import

    with raising("RuntimeError"):
        return dtype_of(element_type, "the value").numpy


def _at(address: int, device_type: str, element_type: Any, shape: Sequence[int]) -> Array:
    """The caller's memory, which it must keep alive."""
    _require_host(device_type)
    dtype = _dtype(element_type)
    if not (nbytes := math.prod(shape) * dtype.itemsize):
        return np.empty(shape, dtype)
    if not address or min(shape, default=0) < 0:
        raise error("RuntimeError", f"there is no buffer of the shape {tuple(shape)} at the address {address}.")
    return np.frombuffer(memoryview((ctypes.c_byte * nbytes).from_address(address)), dtype).reshape(shape)
