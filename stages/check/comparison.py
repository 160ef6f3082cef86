"""When two results count as the same."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from stages.ir.dtypes import Array, DType
from stages.ir.graph import Graph, quoted
from stages.ir.operators import reduction_length

MODEL_TOLERANCE = 1e-4  # for a whole model's outputs

_FLOOR = {DType.FLOAT32: 3e-5, DType.FLOAT64: 1e-12}


def tolerance(graph: Graph) -> float:
    """For one task: rounding errors of its least precise dtype, which grow with the root of its longest sum."""
    length = max(reduction_length(graph, node) for node in graph.nodes)
    dtypes = {type.dtype for type in graph.types.values() if type.dtype.is_float}
    return max(
        (max(_FLOOR[each], 2 * math.sqrt(length) * float(np.finfo(each.numpy).eps)) for each in dtypes), default=0
    )


def mismatch(actual: Mapping[str, Array], expected: Mapping[str, Array], tolerance: float) -> str | None:
    """What is wrong with `actual`, or None.

    Floats may be off by `tolerance` times the largest finite expected value, or by a denormal, since kernels flush
    those to zero. Everything else must be equal, which includes where the NaNs and infinities are.
    """
    for name, truth in expected.items():
        result = actual[name]
        if result.shape != truth.shape:
            return f"{quoted(name)} has the shape {result.shape}, and should have {truth.shape}"
        wrong = _wrong(result, truth, tolerance)
        if wrong.any():
            at = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
            return (
                f"{quoted(name)} is wrong in {np.count_nonzero(wrong)} of {wrong.size} elements; "
                f"the first, at {list(at)}, is {result[at]} and should be {truth[at]}"
            )
    return None


def _wrong(result: Array, truth: Array, tolerance: float) -> Array:
    if result.dtype.kind != "f":
        # A bool as its byte, because poison is neither true nor false.
        return np.asarray((result.view(np.uint8) if result.dtype.kind == "b" else result) != truth)
    limits = np.finfo(result.dtype)

    def within(largest: float) -> Array:
        return np.asarray(np.abs(result - truth) <= max(tolerance * largest, float(limits.tiny)))

    with np.errstate(all="ignore"):
        largest = max(truth.max(initial=0), -truth.min(initial=0))
        if largest <= limits.max:
            return np.asarray(~within(largest))
        rounded = truth.astype(result.dtype)
        finite = np.isfinite(rounded)
        close = within(np.abs(truth).max(initial=0, where=finite))
        return np.asarray(~np.where(finite, close, (result == rounded) | (np.isnan(result) & np.isnan(truth))))
