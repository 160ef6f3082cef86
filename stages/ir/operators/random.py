"""Random tensors.

An element is a hash of the seed, of any key that is given as an operand, and of its own row-major number, with
SplitMix64's mixing. No state passes between elements, so every schedule and thread count gives the same tensor.
"""

from __future__ import annotations

import hashlib
import math
from typing import Any

import numpy as np

from stages.ir.dtypes import Array, DType
from stages.ir.graph import Shape, TensorType
from stages.ir.operators.operator import Operand, Operator, require
from stages.ir.scalar import maths, trigonometry
from stages.ir.scalar.expr import Expr, IndexValue
from stages.ir.scalar.index import Position, flatten
from stages.ir.sizes import require_each

STRIDE = 0x9E3779B97F4A7C15  # between the states of a stream
_BITS = {DType.FLOAT32: 24, DType.FLOAT64: 53}  # as many as the dtype holds exactly


def mixed(state: Any) -> Any:
    """Of uint64s in an array or an expression."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state = (state ^ (state >> shift)) * factor
    return state ^ (state >> 31)


def _infer(*keys: TensorType, shape: Shape, dtype: str, seed: int) -> TensorType:
    require(dtype in _BITS, "it draws only float32 and float64")
    require(keys in ((), (TensorType((), DType.UINT64),)), "a key is one uint64")
    require_each((extent >= 0 for extent in shape), f"the shape {shape} has a negative size")
    return TensorType(shape, DType(dtype))


def _hashed(counter: Any, keys: Any, dtype: str, seed: int, stream: str) -> Any:
    """Uniform integers of the dtype's `_BITS`."""
    state = counter * STRIDE + int.from_bytes(hashlib.sha256(f"{stream} {seed}".encode()).digest()[:8])
    for key in keys:
        state = state + key
    return mixed(state) >> 64 - _BITS[DType(dtype)]


def _uniform_array(*keys: Array, shape: Shape, dtype: str, seed: int, stream: str = "uniform") -> Array:
    whole = _hashed(np.arange(math.prod(shape), dtype=np.uint64), keys, dtype, seed, stream)
    return np.reshape(whole * 2.0 ** -_BITS[DType(dtype)], shape)


def _uniform(position: Position, *keys: Operand, shape: Shape, dtype: str, seed: int, stream: str = "uniform") -> Expr:
    counter = IndexValue(flatten(position, shape)).bitcast(DType.UINT64)
    whole: Expr = _hashed(counter, [key(()) for key in keys], dtype, seed, stream)
    signed = whole.bitcast(DType.INT64).cast(DType.INT32 if dtype == DType.FLOAT32 else DType.INT64)
    return signed.cast(DType(dtype)) * 2.0 ** -_BITS[DType(dtype)]


# Box and Muller's transform.
def _normal_array(*keys: Array, **attrs: Any) -> Array:
    radius, angle = (_uniform_array(*keys, **attrs, stream=stream) for stream in ("radius", "angle"))
    return np.asarray(np.sqrt(-2 * np.log(1 - radius)) * np.sin(math.pi * (angle - 0.5)))


def _normal(position: Position, *keys: Operand, **attrs: Any) -> Expr:
    radius, angle = (_uniform(position, *keys, **attrs, stream=stream) for stream in ("radius", "angle"))
    return maths.sqrt(-2 * maths.log(1 - radius)) * trigonometry.sin(math.pi * (angle - 0.5))


OPERATORS = (
    Operator("random_uniform", _infer, _uniform_array, element=_uniform),
    Operator("random_normal", _infer, _normal_array, element=_normal),
)
