"""Checks of a node's inputs and attributes. ONNX has no schemas for these operators."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from stages.create.frontends.decompositions import quantisation
from stages.create.frontends.onnx.op import Converter, OnnxOp, Value
from stages.ir.dtypes import DType
from stages.ir.graph import Shape


def taking(count: int, convert: Converter) -> Converter:
    """Releases of ONNX Runtime append inputs to an operator, and keep its version."""

    def converter(call: OnnxOp) -> str | Sequence[Value]:
        for number in filter(call.optional, range(count, len(call.operands))):
            call.unsupported(f"input {number}")
        return convert(call)

    return converter


def channels_first(convert: Converter) -> Converter:
    """For an image whose channels come last. The layout pass takes these transpositions out again."""

    def converter(call: OnnxOp) -> str:
        emit, rank = call.emit, len(call.shape())
        if rank < 3:
            call.malformed(f"needs at least 3 axes in its input, which has {rank}")
        call.operands = emit.transpose(call.input(), (0, rank - 1, *range(1, rank - 1))), *call.operands[1:]
        y = convert(call)
        return emit.transpose(y if isinstance(y, str) else call.tensors(y)[0], (0, *range(2, rank), 1))

    return converter


def only(call: OnnxOp, **usual: Any) -> None:
    """Attributes of which no other value is supported. ONNX Runtime spells out the defaults in a file that it saves."""
    for name, value in usual.items():
        if call.attr(name, value) != value:
            call.unsupported(f"a {name} other than {value}")


def count(call: OnnxOp, name: str) -> int:
    value = call.attr(name)
    return value if isinstance(value, int) and value > 0 else call.malformed(f"needs a {name} above 0")


def shaped(call: OnnxOp, x: str, role: str, *wanted: int | None) -> Shape:
    """The shape of `x`, which must be the `wanted` one. None stands for any size."""
    shape = call.emit.type(x).shape
    if len(shape) != len(wanted):
        call.malformed(f"needs {len(wanted)} axes in its {role}, which has {len(shape)}")
    expected = [own if size is None else size for own, size in zip(shape, wanted, strict=True)]
    if not call.emit.agree(shape, expected):
        call.malformed(f"needs the shape {tuple(expected)} for its {role}, which has {shape}")
    return call.emit.type(x).shape


def integers(call: OnnxOp, x: str, role: str) -> str:
    if not call.emit.type(x).dtype.is_integer:
        call.malformed(f"needs integers as its {role}")
    return call.emit.cast(x, DType.INT64)


def share(call: OnnxOp, width: int, heads: int) -> int:
    """The width of one head."""
    if not call.emit.agree([width % heads], [0]):
        call.malformed(f"cannot divide a width of {width} among {heads} heads")
    return width // heads


def in_heads(call: OnnxOp, x: str, role: str, heads: int) -> str:
    """From (batch, length, width) to (batch, length, heads, size)."""
    batch, length, width = shaped(call, x, role, None, None, None)
    return call.emit.reshape(x, (batch, length, heads, share(call, width, heads)))


def biased(call: OnnxOp, x: str, bias: str | None) -> str:
    if bias is None:
        return x
    shaped(call, bias, "bias", *call.emit.type(x).shape[-1:])
    return call.emit("add", x, call.emit.cast(bias, call.emit.type(x).dtype))


def by_tensor(call: OnnxOp, number: int) -> str:
    """A scale or a zero point that serves a whole tensor, as a scalar."""
    if call.emit.type(call.input(number)).size != 1:
        call.malformed(f"needs one element in input {number}, which has the shape {call.shape(number)}")
    return call.emit.reshape(call.input(number), ())


def _zero_point(call: OnnxOp, number: int, like: str) -> str:
    if call.optional(number):
        return by_tensor(call, number)
    return quantisation.no_offset(call.emit, call.emit.type(like).dtype)


def dequantised(call: OnnxOp, number: int, scale: int, zero: int) -> str:
    """All three are numbers of inputs."""
    x = call.input(number)
    return quantisation.dequantize(call.emit, x, by_tensor(call, scale), _zero_point(call, zero, x))


def quantised(call: OnnxOp, x: str, scale: int, zero: int, like: str) -> str:
    """By the inputs of these numbers. With no zero point, the dtype is that of `like`."""
    return quantisation.quantize(call.emit, x, by_tensor(call, scale), _zero_point(call, zero, like))
