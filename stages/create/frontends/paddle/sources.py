"""Converters for constants and shapes. What is computed from them alone is known at compile time."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from stages.create.frontends.decompositions import arranging
from stages.create.frontends.paddle.op import Converter, PaddleOp, constant
from stages.ir.dtypes import DType

# Protobuf programs before 2.6.1 have an attribute for each type, of which one is filled.
_LISTS = ("values", "value", "fp32_values", "fp64_values", "int32_values", "int64_values", "bool_values")


def _shape(dtype: DType) -> Callable[[PaddleOp], str]:
    return lambda call: call.emit.cast(call.emit.sizes(call.shape("Input")), dtype)


def _filled(call: PaddleOp, shape: Sequence[int], default: DType = DType.FLOAT32) -> str:
    dtype, text = call.dtype("dtype", default), call.text("str_value", "")
    value = call.scalar("ValueTensor value", dtype, 0)
    if text and call.optional("ValueTensor") is None:  # it has the digits that a float32 lacks
        value = constant(call.emit, int(text) if text.lstrip("-").isdecimal() else float(text), dtype)
    return arranging.broadcast(call.emit, value, shape)


def _batch_size_like(call: PaddleOp) -> str:
    shape = list(call.ints("shape"))
    shape[call.integer("output_dim_idx", 0)] = call.shape("Input")[call.integer("input_dim_idx", 0)]
    return _filled(call, shape)


def _listed(call: PaddleOp) -> str:
    values = max((call.numbers(name, ()) for name in _LISTS), key=len)
    listed = constant(call.emit, values, call.dtype("dtype", DType.FLOAT32))
    return call.emit.reshape(listed, call.ints("shape", (len(values),)))


def _range(call: PaddleOp) -> str:
    names, dtype = ("Start", "End", "Step"), call.dtype("dtype", call.emit.type(call.input("Start")).dtype)
    if any(map(call.emit.follows_from_sizes, bounds := list(map(call.input, names)))):
        return call.emit.cast(arranging.range_between(call.emit, *bounds), dtype)
    start, stop, step = map(call.number, names)
    return call.emit.cast(call.emit.constant(arranging.arange(start, stop, step)), dtype)


CONVERTERS = (
    Converter("shape", "shape", _shape(DType.INT32), "Input"),
    Converter("", "shape64", _shape(DType.INT64), "Input"),
    Converter("size", "numel", lambda c: c.emit.sizes([c.emit.type(c.input("Input")).size], ()), "Input"),
    Converter(
        "fill_constant",
        "full full_with_tensor",
        lambda c: _filled(c, c.ints("ShapeTensor ShapeTensorList shape", ())),
        "value shape",
    ),
    Converter(
        "fill_any_like fill_zeros_like",
        "full_like",
        lambda c: _filled(c, c.shape(), c.emit.type(c.input()).dtype),
        "X value",
    ),
    Converter("fill_constant_batch_size_like", "full_batch_size_like", _batch_size_like, "Input"),
    Converter("assign_value", "assign_value full_int_array", _listed, "Overwritten", harmless="Overwritten"),
    Converter("range", "arange", _range, "Start End Step"),
)
