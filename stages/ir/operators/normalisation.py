"""Softmax and the normalisations. All are composites, and those with reductions fuse into one task.

They compute half types in float32 throughout, since a usual epsilon is 0 in float16 and a square soon overflows.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from stages.ir.dtypes import Array
from stages.ir.graph import Shape, TensorType
from stages.ir.operators.operator import Domain, Emit, Operator, broadcasts_to, float_dtype, require
from stages.ir.sizes import is_open, require_same


def _affine_type(x: TensorType, *affine: TensorType, **attrs: Any) -> TensorType:
    """`affine` is nothing, a scale, or a scale and a bias."""
    for each in affine:
        broadcasts_to(each.shape, x.shape, "its scale and bias must broadcast to the shape of its input")
        float_dtype(each)
    return TensorType(x.shape, float_dtype(x))


def _composite(
    name: str,
    evaluate: Callable[..., Array],
    expand: Callable[..., str],
    infer: Callable[..., TensorType] = _affine_type,
    **rest: Any,
) -> Operator:
    def widened(emit: Emit, x: str, *others: str, **attrs: Any) -> str:
        dtype = emit.type(x).dtype
        return emit.cast(expand(emit, *(emit.cast(each, dtype.compute) for each in (x, *others)), **attrs), dtype)

    def meaning(x: Array, *others: Array, **attrs: Any) -> Array:
        return np.asarray(evaluate(x, *others, **attrs), x.dtype)

    return Operator(name, infer, meaning, expand=widened, **rest)


def _over(emit: Emit, x: str, divisor: str) -> str:
    """One division for a row, and a multiplication for each element."""
    return emit("mul", x, emit("div", emit.scalar(1, x), divisor))


def _log_softmax(x: Array, axes: Shape) -> Array:
    shifted = x - x.max(axes, keepdims=True, initial=-np.inf)
    return np.asarray(shifted - np.logaddexp.reduce(shifted, axes, keepdims=True))


def _expand_log_softmax(emit: Emit, x: str, axes: Shape) -> str:
    shifted = emit("sub", x, emit("reduce_max", x, axes=axes))
    # Each greatest entry adds exactly 1. Summing the others apart keeps the digits of a log-probability near 0.
    greatest = emit("equal", shifted, zero := emit.scalar(0, x))
    ones = emit("reduce_sum", emit("select", greatest, emit.scalar(1, x), zero), axes=axes)
    others = emit("reduce_sum", emit("select", greatest, zero, emit("exp", shifted)), axes=axes)
    total = emit("add", ones, others)
    rounded_off = emit("sub", others, emit("sub", total, ones))
    return emit("sub", shifted, emit("add", emit("log", total), emit("div", rounded_off, total)))


def _softmax(x: Array, axes: Shape) -> Array:
    weights = np.exp(x - x.max(axes, keepdims=True, initial=-np.inf))
    return np.asarray(weights / weights.sum(axes, keepdims=True))


def _expand_softmax(emit: Emit, x: str, axes: Shape) -> str:
    weights = emit("exp", emit("sub", x, emit("reduce_max", x, axes=axes)))
    return _over(emit, weights, emit("reduce_sum", weights, axes=axes))


def _mean(x: Array, axes: Shape) -> Array:
    return np.asarray(x.sum(axes, keepdims=True) / math.prod(x.shape[axis] for axis in axes))


def _rms_norm(x: Array, *affine: Array, axes: Shape, epsilon: float) -> Array:
    y = x / np.sqrt(_mean(x * x, axes) + epsilon)
    for apply, operand in zip((np.multiply, np.add), affine, strict=False):
        y = apply(y, operand)
    return np.asarray(y)


def _expand_rms_norm(emit: Emit, x: str, *affine: str, axes: Shape, epsilon: float) -> str:
    square = emit("reduce_mean", emit("mul", x, x), axes=axes)
    y = _over(emit, x, emit("sqrt", emit("add", square, emit.scalar(epsilon, x))))
    for op, operand in zip(("mul", "add"), affine, strict=False):
        y = emit(op, y, operand)
    return y


def _layer_norm(x: Array, *affine: Array, axes: Shape, epsilon: float) -> Array:
    return _rms_norm(x - _mean(x, axes), *affine, axes=axes, epsilon=epsilon)


def _expand_layer_norm(emit: Emit, x: str, *affine: str, axes: Shape, epsilon: float) -> str:
    # The mean of squares less the square of the mean would save a pass, and lose all digits when the mean is large.
    centred = emit("sub", x, emit("reduce_mean", x, axes=axes))
    return _expand_rms_norm(emit, centred, *affine, axes=axes, epsilon=epsilon)


def _lp_norm_type(x: TensorType, axes: Shape, p: int) -> TensorType:
    require(p in (1, 2), f"p must be 1 or 2, not {p}")
    return _affine_type(x)


def _lp_norm(x: Array, axes: Shape, p: int) -> Array:
    norm = (np.abs(x) ** p).sum(axes, keepdims=True) ** (1 / p)
    return np.where(norm == 0, 0, x / norm)


def _expand_lp_norm(emit: Emit, x: str, axes: Shape, p: int) -> str:
    total = emit("reduce_sum", emit("abs", x) if p == 1 else emit("mul", x, x), axes=axes)
    norm = total if p == 1 else emit("sqrt", total)
    return emit("div", x, emit("select", emit("equal", norm, emit.scalar(0, x)), emit.scalar(math.inf, x), norm))


def _batch_norm_type(x: TensorType, *statistics: TensorType, epsilon: float) -> TensorType:
    require(x.rank >= 2, "its input needs a batch and a channel axis")
    for each in statistics:
        require_same(each.shape, x.shape[1:2], "it needs one value of each kind for each channel")
        float_dtype(each)
    return _affine_type(x)


def _batch_norm(x: Array, *statistics: Array, epsilon: float) -> Array:
    scale, bias, mean, variance = (each.reshape(each.shape + (1,) * (x.ndim - 2)) for each in statistics)
    return np.asarray((x - mean) / np.sqrt(variance + epsilon) * scale + bias)


def _expand_batch_norm(emit: Emit, x: str, scale: str, bias: str, mean: str, variance: str, epsilon: float) -> str:
    factor = emit("div", scale, emit("sqrt", emit("add", variance, emit.scalar(epsilon, x))))
    shift = emit("sub", bias, emit("mul", mean, factor))
    shape = emit.type(scale).shape + (1,) * (emit.type(x).rank - 2)
    return emit("add", emit("mul", x, emit("reshape", factor, shape=shape)), emit("reshape", shift, shape=shape))


def _lrn_type(x: TensorType, size: int, **attrs: float) -> TensorType:
    require(x.rank >= 2, "its input needs a batch and a channel axis")
    require(size >= 1, "its size must be at least 1")
    return _affine_type(x)


def _lrn(x: Array, size: int, alpha: float, beta: float, bias: float) -> Array:
    squares = np.empty_like(x)
    for channel in range(x.shape[1]):
        squares[:, channel] = (x[:, max(channel - (size - 1) // 2, 0) : channel + size // 2 + 1] ** 2).sum(1)
    return np.asarray(x / (bias + alpha / size * squares) ** beta)


def _expand_lrn(emit: Emit, x: str, size: int, alpha: float, beta: float, bias: float) -> str:
    def square(offset: int) -> str:
        before = tuple(-offset * (axis == 1) for axis in range(emit.type(x).rank))
        moved = emit("pad", x, emit.scalar(0, x), before=before, after=tuple(-each for each in before))
        return emit("pow", moved if offset else x, emit.scalar(2, x))

    reach = size if is_open(channels := emit.type(x).shape[1]) else max(channels - 1, 0)
    offsets = range(-min((size - 1) // 2, reach), min(size // 2, reach) + 1)
    squares = functools.reduce(functools.partial(emit, "add"), map(square, offsets))
    base = emit("add", emit("mul", squares, emit.scalar(alpha / size, x)), emit.scalar(bias, x))
    if beta == 0.75:  # nearly always, and two roots are much quicker than a general power
        root = emit("sqrt", base)
        return emit("div", x, emit("mul", root, emit("sqrt", root)))
    return emit("mul", x, emit("pow", base, emit.scalar(-beta, x)))


OPERATORS = (
    _composite("softmax", _softmax, _expand_softmax),
    _composite("log_softmax", _log_softmax, _expand_log_softmax),
    _composite("layer_norm", _layer_norm, _expand_layer_norm),
    _composite("rms_norm", _rms_norm, _expand_rms_norm),
    _composite("lp_norm", _lp_norm, _expand_lp_norm, _lp_norm_type),
    _composite("batch_norm", _batch_norm, _expand_batch_norm, _batch_norm_type, domains={4: Domain.POSITIVE}),
    _composite("lrn", _lrn, _expand_lrn, _lrn_type),
)
