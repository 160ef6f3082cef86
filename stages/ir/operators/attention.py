"""Scaled dot-product attention: `softmax(q @ k.T * scale + mask) @ v` over the last two axes.

The mask is optional. A bool one says which keys count. With `causal`, query `i` sees keys `0..i`. A query that sees
no key gives zeros.
"""

from __future__ import annotations

import numpy as np

from stages.ir.dtypes import Array, DType
from stages.ir.graph import TensorType
from stages.ir.operators.operator import Emit, Operator, broadcast_shape, broadcasts_to, float_dtype, require
from stages.ir.sizes import same


def _attention_type(
    q: TensorType, k: TensorType, v: TensorType, mask: TensorType | None = None, *, scale: float, causal: bool
) -> TensorType:
    require(min(q.rank, k.rank, v.rank) >= 2, "queries, keys and values need at least two axes")
    require(same(q.shape[-1], k.shape[-1]), "queries and keys must have the same last axis")
    require(same(k.shape[-2], v.shape[-2]), "there must be as many values as keys")
    scores = (*broadcast_shape(q.shape[:-2], k.shape[:-2], v.shape[:-2]), q.shape[-2], k.shape[-2])
    if mask:
        require(mask.dtype in (DType.BOOL, q.dtype), "the mask must be bool, or have the dtype of the queries")
        broadcasts_to(mask.shape, scores, f"the mask must broadcast to {scores}")
    return TensorType((*scores[:-1], v.shape[-1]), float_dtype(q, k, v))


def _attention(q: Array, k: Array, v: Array, mask: Array | None = None, *, scale: float, causal: bool) -> Array:
    scores = q @ k.swapaxes(-1, -2) * scale
    if mask is not None:
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
    if causal:
        scores = np.where(np.tri(*scores.shape[-2:], dtype=np.bool_), scores, -np.inf)
    top = scores.max(-1, keepdims=True, initial=-np.inf)
    weights = np.exp(scores - top)
    return np.asarray(np.where(top == -np.inf, 0, weights / weights.sum(-1, keepdims=True)) @ v)


def _expand_attention(
    emit: Emit, q: str, k: str, v: str, mask: str | None = None, *, scale: float, causal: bool
) -> str:
    dtype, rank = emit.type(q).dtype, emit.type(k).rank
    q, k, v = (emit.cast(each, dtype.compute) for each in (q, k, v))
    products = emit("matmul", q, emit("transpose", k, order=(*range(rank - 2), rank - 1, rank - 2)))
    scores, never = emit("mul", products, emit.scalar(scale, q)), emit.scalar(-np.inf, q)
    if mask and emit.type(mask).dtype is DType.BOOL:
        scores = emit("select", mask, scores, never)
    elif mask:
        scores = emit("add", scores, emit.cast(mask, dtype.compute))
    shape = emit.type(scores).shape
    if causal:
        queries, keys = emit.positions(shape[-2], 0, 2), emit.positions(shape[-1], 1, 2)
        scores = emit("select", emit("less_equal", keys, queries), scores, never)
    # With a finite maximum and a sum of at least 1, a row of -inf gives zeros. Every other row has both already.
    axes, lowest = (len(shape) - 1,), emit.scalar(float(np.finfo(dtype.compute.numpy).min), q)
    weights = emit("exp", emit("sub", scores, emit("maximum", emit("reduce_max", scores, axes=axes), lowest)))
    total = emit("maximum", emit("reduce_sum", weights, axes=axes), emit.scalar(1, q))
    return emit.cast(emit("matmul", emit("mul", weights, emit("div", emit.scalar(1, q), total)), v), dtype)


OPERATORS = (Operator("attention", _attention_type, _attention, expand=_expand_attention),)
