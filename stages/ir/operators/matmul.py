"""Matrix multiplication. Both operands have at least two axes, and the leading ones broadcast."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from stages.ir.dtypes import Array
from stages.ir.graph import TensorType
from stages.ir.operators.operator import (
    Contraction,
    Operator,
    broadcast_position,
    broadcast_shape,
    narrowed_to,
    product_dtype,
    require,
    widened_to,
)
from stages.ir.scalar.index import ZERO
from stages.ir.sizes import is_open, same


def _matmul_type(a: TensorType, b: TensorType, into: str | None = None) -> TensorType:
    require(a.rank >= 2 and b.rank >= 2, "its operands need at least two axes")
    inner = a.shape[-1], b.shape[-2]
    require(same(*inner), "the inner sizes " + ("" if is_open(inner) else f"{inner[0]} and {inner[1]} ") + "differ")
    return TensorType(
        (*broadcast_shape(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1]), product_dtype(a, b, into)
    )


def _matmul(a: Array, b: Array, into: str | None = None) -> Array:
    return narrowed_to(into, np.matmul(*widened_to(into, a, b)))


def _matmul_contraction(a: TensorType, b: TensorType, **attrs: Any) -> Contraction:
    *leading, rows, columns = _matmul_type(a, b, **attrs).shape
    # With one right-hand matrix for the whole batch, the batch is just more rows.
    shared = math.prod(b.shape[:-2]) == 1
    return Contraction(
        batch=() if shared else tuple(leading),
        m=(*leading, rows) if shared else (rows,),
        n=columns,
        k=(b.shape[-2] if is_open(a.shape[-1]) else a.shape[-1],),
        lhs=lambda batch, m, k: broadcast_position((*batch, *m, *k), a.shape),
        rhs=lambda batch, k, n: broadcast_position((*(ZERO,) * b.rank, *batch, *k, n), b.shape),
        out=lambda batch, m, n: (*batch, *m, n),
    )


OPERATORS = (Operator("matmul", _matmul_type, _matmul, contraction=_matmul_contraction),)
