"""Converters for operators that keep some elements, as many as the data decides."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from stages.create.frontends.blueprint import is_known
from stages.create.frontends.decompositions import arranging, selecting
from stages.create.frontends.onnx import boxes
from stages.create.frontends.onnx.op import Converter, OnnxOp
from stages.ir.dtypes import DType
from stages.ir.sizes import is_open


def _flat(call: OnnxOp, number: int) -> str:
    return call.emit.reshape(call.input(number), (call.emit.type(call.input(number)).size,))


def _places(call: OnnxOp, vector: str) -> str:
    mask = call.emit.cast(vector, DType.BOOL)
    if is_known(call.emit, mask):
        mask = call.emit.constant(call.known(mask, "its mask"))
    return selecting.true_places(call.emit, mask)


def _compress(call: OnnxOp) -> str:
    """As in ONNX Runtime, a condition that is too long has its end ignored."""
    emit, axis, condition = call.emit, call.attr("axis", None), _flat(call, 1)
    x, axis = (_flat(call, 0), 0) if axis is None else (call.input(), call.axis(axis))
    if not emit.assumptions:
        condition = emit.constant(call.value(1).ravel())
    (given,) = emit.type(condition).shape
    if (length := emit.smaller(given, emit.type(x).shape[axis])) != given:
        condition = emit("slice", condition, starts=(0,), steps=(1,), shape=(length,))
    return emit("gather", x, _places(call, condition), axis=axis)


def _non_zero(call: OnnxOp) -> str:
    """Old exporters write a range as NonZero of a constant."""
    emit, x, shape = call.emit, call.input(), call.shape()
    while (node := emit.producers.get(x)) and node.op in ("cast", "broadcast") and not emit.is_constant(x):
        x = node.inputs[0]
    if len(shape) == 1 and is_open(shape) and emit.is_constant(x) and (emit.value(x) == 1).all():
        return emit.reshape(emit.positions(shape[0]), (1, *shape))
    places = _places(call, _flat(call, 0))
    (count,) = emit.type(places).shape
    rows = [emit.reshape(each, (1, count)) for each in selecting.coordinates(emit, places, shape)]
    if not rows:
        return arranging.broadcast(emit, emit.constant(np.zeros((0, 1), np.int64)), (0, count))
    return emit("concat", *rows, axis=0)


def _unique(call: OnnxOp) -> Sequence[str]:
    axis = call.attr("axis", None)
    x, axis = (_flat(call, 0), 0) if axis is None else (call.input(), call.axis(axis))
    return selecting.unique(call.emit, x, axis, bool(call.attr("sorted", 1)))


CONVERTERS: Mapping[str, Converter] = {
    "Compress": _compress,
    "NonZero": _non_zero,
    "Unique": _unique,
    **boxes.CONVERTERS,
}
