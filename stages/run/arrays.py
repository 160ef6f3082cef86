"""Taking arrays from a caller."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import Any, cast

import numpy as np
import numpy.typing as npt

from stages.errors import PipelineError, nearest_first, quoted
from stages.host.gpu import as_cupy, is_on_gpu, on_host
from stages.ir.dtypes import Array, converted, holds_floats
from stages.ir.graph import Graph, TensorType

_REFUSALS = TypeError, ValueError, RuntimeError, BufferError  # how array libraries decline to hand over their data


def require_names(given: Iterable[str], expected: Collection[str], kind: str, *, every: bool = True) -> None:
    for name in given:
        if name not in expected:
            raise PipelineError(f"there is no {kind} {quoted(str(name))}. Expected: {nearest_first(name, expected)}.")
    if every and (missing := [name for name in expected if name not in given]):
        raise PipelineError(f"no array was given for the {kind} {', '.join(map(quoted, missing))}.")


def require_inputs(given: object, expected: Mapping[str, object]) -> None:
    if type(given) is not dict and not isinstance(given, Mapping):
        raise PipelineError(f"inputs are a mapping from name to array, not {type(given).__name__}.")
    if given.keys() != expected.keys():
        require_names(given, expected, "input")


def _detached(value: Any) -> Any:
    """PyTorch does not hand over a tensor that tracks gradients, as every output of one of its modules does."""
    return value.detach() if getattr(value, "requires_grad", False) else value


def as_array(name: str, value: Any, expected: TensorType | str) -> Array:
    """On the host."""
    if type(value) is np.ndarray:
        return value
    # PyTorch cannot hand NumPy a bfloat16 tensor, and float32 holds one exactly.
    widen = str(getattr(value, "dtype", "")) == "torch.bfloat16"
    try:
        return np.asarray(on_host(_detached(value.float() if widen else value)))
    except _REFUSALS as error:
        raise PipelineError(f"{quoted(name)} must be an array of {expected}: {error}") from None


def as_tensor(name: str, value: Any, expected: TensorType | str) -> Array:
    """Where it lies: as CuPy's array if that is on the GPU."""
    if type(value) is np.ndarray:
        return value
    try:
        array: Array | None = as_cupy(value) if is_on_gpu(value := _detached(value)) else None
    except _REFUSALS as error:
        raise PipelineError(f"{quoted(name)} must be an array of {expected}: {error}") from None
    return as_array(name, value, expected) if array is None else array


def readable(name: str, value: Any, type: TensorType) -> Array:
    """`value` as dense, aligned data of the right type on the host. It is copied only if it is not that already."""
    return _conformed(name, as_array(name, value, type), type)


def dense(name: str, value: Any, type: TensorType) -> Array:
    """Like `readable`, but what is on the GPU stays there."""
    return _conformed(name, as_tensor(name, value, type), type)


def _conformed(name: str, array: Array, type: TensorType) -> Array:
    dtype, is_numpy = type.dtype.numpy, isinstance(array, np.ndarray)
    kinds = "biuf" if type.dtype.is_float else "biu" if type.dtype.is_integer else "b"
    kind = "f" if holds_floats(array) else array.dtype.kind
    if array.shape != type.shape or (array.dtype != dtype and array.size and kind not in kinds):
        came = f"{array.dtype.name}[{'x'.join(map(str, array.shape))}]"
        raise PipelineError(f"{quoted(name)} must be {type}, and is {came}.")
    if array.dtype == dtype and array.flags.c_contiguous and (not is_numpy or array.flags.aligned):
        return array
    if not type.dtype.can_hold(array):
        raise PipelineError(f"{quoted(name)} has values that do not fit {type.dtype}.")
    if not is_numpy:
        return array.astype(dtype, order="C")
    return (
        np.require(converted(array, type.dtype), requirements=["C", "A"]) if array.size else np.empty(type.shape, dtype)
    )


def some_inputs(graph: Graph, given: Mapping[str, npt.ArrayLike]) -> dict[str, Array]:
    """The caller's arrays for any of a graph's inputs, made `readable`."""
    require_names(given, graph.inputs, "input", every=False)
    return {name: readable(name, value, graph.types[name]) for name, value in given.items()}


def writable(name: str, value: object, type: TensorType, others: Mapping[str, Array]) -> Array:
    """A buffer that kernels can write in place."""
    fits = isinstance(value, np.ndarray) and value.shape == type.shape and value.dtype == type.dtype.numpy
    if not (fits and isinstance(value, np.ndarray) and value.flags.carray):
        raise PipelineError(f"the output {quoted(name)} must be a writable, C-contiguous NumPy array of {type}.")
    for other, each in others.items():
        if isinstance(each, np.ndarray) and np.may_share_memory(value, each):
            raise _overlap(name, other)
    return value


def dense_buffer(name: str, value: object, type: TensorType, others: Mapping[str, Any]) -> Array:
    """Like `writable`, on the host or on the GPU. `others` are dense."""
    if not is_on_gpu(value):
        return writable(name, value, type, others)
    array: Any = as_tensor(name, value, type)
    if not (array.shape == type.shape and array.dtype == type.dtype.numpy and array.flags.c_contiguous):
        raise PipelineError(f"the output {quoted(name)} must be a C-contiguous array of {type}.")
    for other, each in others.items():
        may_overlap = not isinstance(each, np.ndarray) and each.size and array.size
        if may_overlap and -each.nbytes < each.data.ptr - array.data.ptr < array.nbytes:
            raise _overlap(name, other)
    return cast(Array, array)


def _overlap(name: str, other: str) -> PipelineError:
    return PipelineError(f"the output {quoted(name)} overlaps {quoted(other)}. Give it memory of its own.")
