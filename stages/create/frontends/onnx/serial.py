"""Converters for scans, sorting and scatters."""

from __future__ import annotations

from collections.abc import Mapping

from stages.create.frontends.decompositions import serial
from stages.create.frontends.onnx.op import Converter, OnnxOp

_COMBINATIONS = {"none": "assign", "add": "add", "mul": "mul", "max": "max", "min": "min", "mean": "mean"}


def _scan(op: str) -> Converter:
    def convert(call: OnnxOp) -> str:
        exclusive, reverse = bool(call.attr("exclusive", 0)), bool(call.attr("reverse", 0))
        axis = call.axis(int(call.value(1).item()))
        return call.emit(op, call.input(), axis=axis, exclusive=exclusive, reverse=reverse)

    return convert


def _cumulative_log_sum_exp(call: OnnxOp) -> str:
    axis = call.axis(call.attr("axis", 0))
    return call.emit("cumulative_log_sum_exp", call.input(), axis=axis, exclusive=False, reverse=False)


def _top_k(call: OnnxOp) -> tuple[str, str]:
    call.attr("sorted", 1)  # sorted results do for both values
    count = call.attr("k") if call.opset < 10 else call.whole(1)
    return serial.top_k(call.emit, call.input(), count, call.axis(call.attr("axis", -1)), bool(call.attr("largest", 1)))


def _scatter(call: OnnxOp, op: str, axis: int) -> str:
    if (reduction := call.attr("reduction", "none")) not in _COMBINATIONS:
        call.unsupported(f"the reduction {reduction}")
    return serial.scatter(call.emit, op, call.input(), call.input(1), call.input(2), axis, _COMBINATIONS[reduction])


def _scatter_elements(call: OnnxOp) -> str:
    return _scatter(call, "scatter_elements", call.axis(call.attr("axis", 0)))


CONVERTERS: Mapping[str, Converter] = {
    "CumProd": _scan("cumprod"),
    "CumSum": _scan("cumsum"),
    "LogCumSumExp": _cumulative_log_sum_exp,
    "Scatter": _scatter_elements,
    "ScatterElements": _scatter_elements,
    "ScatterND": lambda call: _scatter(call, "scatter_nd", 0),
    "TopK": _top_k,
}
