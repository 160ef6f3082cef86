"""Random tensors of any floating-point dtype and range. With a seed they are the same at every run, and else new."""

from __future__ import annotations

import math

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.reading import require_control
from stages.errors import PipelineError
from stages.ir.dtypes import DType, converted
from stages.ir.graph import Shape


def uniform(emit: GraphBuilder, shape: Shape, dtype: DType, low: float, high: float, seed: int | None) -> str:
    """From `low` up to, but never at, `high`."""
    if not (low <= high and high - low <= dtype.largest):
        raise PipelineError(
            f"{emit.origin or 'uniform'} cannot draw {dtype} from {low} to {high}. Give a finite range."
        )
    values = _drawn(emit, "random_uniform", shape, dtype, high - low, low, seed)
    least, limit = (converted(np.array(each, np.float64), dtype) for each in (low, high))
    return emit("minimum", values, emit.constant(np.asarray(np.nextafter(limit, least))))


def normal(emit: GraphBuilder, shape: Shape, dtype: DType, mean: float, deviation: float, seed: int | None) -> str:
    if not (math.isfinite(mean) and 0 <= deviation < math.inf):
        raise PipelineError(
            f"{emit.origin or 'normal'} cannot have the mean {mean} and the deviation {deviation}. "
            "Both must be finite, and the deviation not negative."
        )
    return _drawn(emit, "random_normal", shape, dtype, deviation, mean, seed)


def bernoulli(emit: GraphBuilder, chances: str, dtype: DType, seed: int | None) -> str:
    type = emit.type(chances)
    draws = _drawn(emit, "random_uniform", type.shape, type.dtype.compute, 1, 0, seed)
    return emit.cast(emit("less", draws, emit.widen(chances)), dtype)


def _drawn(
    emit: GraphBuilder, op: str, shape: Shape, dtype: DType, scale: float, shift: float, seed: int | None
) -> str:
    if not dtype.is_float:
        raise PipelineError(f"{emit.origin or op} needs a floating-point dtype, not {dtype}.")
    if seed is None:
        require_control(emit, "draws new random values at every run")
    values = emit(
        op, *([emit("draw")] if seed is None else []), shape=tuple(shape), dtype=dtype.compute.value, seed=seed or 0
    )
    if (scale, shift) != (1, 0):
        values = emit("add", emit("mul", values, emit.scalar(scale, values)), emit.scalar(shift, values))
    return emit.cast(values, dtype)
