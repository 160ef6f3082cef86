"""Taking arrays from a caller."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import numpy.typing as npt

from stages.ir import system
from stages.ir.dtypes import Array, converted, holds_floats
from stages.ir.graph import Graph, TensorType, quoted
from store.errors import PipelineError


def nearest_first(name: str, names: Iterable[str], most: int = 12) -> str:
    """Names for a message, beginning with those that `name` may be a misspelling of."""
    ranked = sorted(names, key=lambda each: -difflib.SequenceMatcher(None, str(name), each).ratio())
    return ", ".join(map(quoted, ranked[:most])) + (", ..." if len(ranked) > most else "") or "none"


def require_names(given: Iterable[str], expected: Collection[str], kind: str, *, every: bool = True) -> None:
    for name in given:
        if name not in expected:
            raise PipelineError(f"there is no {kind} {quoted(str(name))}. Expected: {nearest_first(name, expected)}.")
    if every and (missing := [name for name in expected if name not in given]):
        raise PipelineError(f"no array was given for the {kind} {', '.join(map(quoted, missing))}.")


def as_array(name: str, value: Any, expected: TensorType | str) -> Array:
    # PyTorch cannot hand NumPy a bfloat16 tensor, and float32 holds one exactly.
    widen = not isinstance(value, np.ndarray) and str(getattr(value, "dtype", "")) == "torch.bfloat16"
    try:
        return np.asarray(value.float() if widen else value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise PipelineError(f"{quoted(name)} must be an array of {expected}: {error}") from None


def readable(name: str, value: npt.ArrayLike, type: TensorType) -> Array:
    """`value` as dense, aligned data of the right type. It is copied only if it is not that already."""
    array, dtype = as_array(name, value, type), type.dtype.numpy
    kinds = "biuf" if type.dtype.is_float else "biu" if type.dtype.is_integer else "b"
    kind = "f" if holds_floats(array) else array.dtype.kind
    if array.shape != type.shape or (array.dtype != dtype and array.size and kind not in kinds):
        came = f"{array.dtype.name}[{'x'.join(map(str, array.shape))}]"
        raise PipelineError(f"{quoted(name)} must be {type}, and is {came}.")
    if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
        return array
    if not type.dtype.can_hold(array):
        raise PipelineError(f"{quoted(name)} has values that do not fit {type.dtype}.")
    return (
        np.require(converted(array, type.dtype), requirements=["C", "A"]) if array.size else np.empty(type.shape, dtype)
    )


def some_inputs(graph: Graph, given: Mapping[str, npt.ArrayLike]) -> dict[str, Array]:
    """The caller's arrays for any of a graph's inputs, made `readable`."""
    require_names(given, graph.inputs, "input", every=False)
    return {name: readable(name, value, graph.types[name]) for name, value in given.items()}


def writable(name: str, array: object, type: TensorType, others: Mapping[str, Array]) -> Array:
    """A buffer that kernels can write in place."""
    fits = isinstance(array, np.ndarray) and array.shape == type.shape and array.dtype == type.dtype.numpy
    if not (fits and isinstance(array, np.ndarray) and array.flags.carray):
        raise PipelineError(f"the output {quoted(name)} must be a writable, C-contiguous NumPy array of {type}.")
    for other, each in others.items():
        if np.may_share_memory(array, each):
            raise PipelineError(f"the output {quoted(name)} overlaps {quoted(other)}. Give it memory of its own.")
    return array


def allocate(type: TensorType) -> Array:
    """Zeros, aligned for any vector."""
    return type.view(system.allocate(type.nbytes))
