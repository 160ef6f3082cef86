"""Operators that keep some elements. Their results have room for a given number, so that data decides no shape."""

from __future__ import annotations

import numpy as np

from stages.ir.dtypes import Array, DType
from stages.ir.graph import TensorType
from stages.ir.operators.operator import Compaction, Operator, require


def _places_type(mask: TensorType, count: int) -> TensorType:
    require(mask.rank == 1 and mask.dtype is DType.BOOL, "it needs a vector of bool")
    return TensorType((count,), DType.INT64)


def _places(mask: Array, count: int) -> Array:
    found = np.flatnonzero(mask)[:count].astype(np.int64)
    return np.pad(found, (0, count - len(found)))


OPERATORS = (Operator("true_places", _places_type, _places, serial=lambda mask, count: Compaction(mask.size, count)),)
