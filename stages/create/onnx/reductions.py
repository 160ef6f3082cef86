"""Converters for reductions and normalisations."""

from __future__ import annotations

from collections.abc import Mapping

from stages.create import compound
from stages.create.onnx.call import Call, Converter


def _reduction(op: str) -> Converter:
    def convert(call: Call) -> str:
        axes, keepdims = call.ints("axes", 1, ()), bool(call.attr("keepdims", 1))
        if op == "reduce_mean" and not call.emit.type(call.input()).dtype.is_float:
            call.unsupported("integers")
        if call.attr("noop_with_empty_axes", 0) and not axes:
            return call.input()
        return compound.reduce(call.emit, op, call.input(), [call.axis(axis) for axis in axes] or None, keepdims)

    return convert


def _softmax(call: Call) -> str:
    # Before opset 13 it works on the input flattened to a matrix at the axis.
    axis = call.axis(call.attr("axis", -1 if call.opset >= 13 else 1))
    return call.emit(
        "softmax", call.input(), axes=(axis,) if call.opset >= 13 else tuple(range(axis, len(call.shape())))
    )


def _batch_norm(call: Call) -> str:
    call.attr("momentum", 0)
    if call.attr("training_mode", 0):
        call.unsupported("training mode")
    x, *statistics = (call.input(number) for number in range(5))
    statistics = [call.emit.cast(each, call.emit.type(x).dtype) for each in statistics]
    return call.emit("batch_norm", x, *statistics, epsilon=call.attr("epsilon", 1e-5))


CONVERTERS: Mapping[str, Converter] = {
    "BatchNormalization": _batch_norm,
    **{f"Reduce{name}": _reduction(f"reduce_{name.lower()}") for name in ("Sum", "Mean", "Max", "Min")},
    "Softmax": _softmax,
}
