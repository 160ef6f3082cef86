"""Converters for elementwise operators."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from typing import Any

from stages.create.blocks import bits_of
from stages.create.frontends.decompositions import compound
from stages.create.frontends.onnx.files import dtype_of
from stages.create.frontends.onnx.op import Converter, OnnxOp
from stages.ir.dtypes import DType


def dtype_attribute(call: OnnxOp, name: str, default: DType | None = None) -> DType:
    code = call.attr(name, 0) if default else call.attr(name)
    return default if default and not code else dtype_of(code, f"the result of {call.label}")


def _choice(call: OnnxOp, name: str, choices: Mapping[Any, str], *default: object) -> str:
    value = call.attr(name, *default)
    return choices[value] if value in choices else call.malformed(f"has {value!r} as its {name}")


def _unary(op: str, **defaults: float) -> Converter:
    """`defaults` are attributes that have the same names in ONNX."""
    return lambda call: call.emit(op, call.input(), **{name: call.attr(name, each) for name, each in defaults.items()})


def _binary(op: str) -> Converter:
    return lambda call: call.emit(op, call.input(0), call.input(1))


def _variadic(op: str) -> Converter:
    return lambda call: functools.reduce(functools.partial(call.emit, op), call.inputs)


def _mean(call: OnnxOp) -> str:
    return call.emit(
        "div", functools.reduce(functools.partial(call.emit, "add"), call.inputs), _number(call, len(call.inputs))
    )


def _number(call: OnnxOp, value: float) -> str:
    return call.emit.scalar(value, call.input())


def _cast(call: OnnxOp, dtype: DType) -> str:
    call.attr("saturate", 1), call.attr("round_mode", "")  # these concern only 8-bit floats
    if bits_of(call.emit, call.input()) < 8:  # even to the dtype that holds them, they stop being narrow
        return call.emit("cast", call.input(), dtype=dtype.value)
    return call.emit.cast(call.input(), dtype)


def _bitcast(call: OnnxOp) -> str:
    x = call.input()
    return call.emit("bitcast", x, source=call.emit.type(x).dtype.value, dtype=dtype_attribute(call, "to").value)


def _is_inf(call: OnnxOp) -> str:
    negative, positive = call.attr("detect_negative", 1), call.attr("detect_positive", 1)
    if negative and positive:
        return call.emit("is_inf", call.input())
    return call.emit(
        "equal", call.input(), _number(call, math.inf if positive else -math.inf if negative else math.nan)
    )


def _pow(call: OnnxOp) -> str:
    """The result has the base's dtype, and the exponent may have any."""
    emit, base, exponent = call.emit, call.input(0), call.input(1)
    if len(call.shape(1)) <= len(call.shape(0)):
        exponent = call.scalar(exponent)
    dtype, other = emit.type(base).dtype, emit.type(exponent).dtype
    if dtype is other:
        return emit("pow", base, exponent)
    wide = dtype.compute if dtype.is_float else DType.FLOAT64 if other.is_float else DType.INT64
    result = emit("pow", emit.cast(base, wide), emit.cast(exponent, wide))
    if wide.is_float and not dtype.is_float:
        # A power that is whole must not be truncated from a rounding error below it.
        whole = emit("round", result)
        is_whole = emit("isclose", result, whole, rtol=4 * wide.epsilon, atol=0.0, equal_nan=False)
        result = emit("select", is_whole, whole, result)
    return emit.cast(result, dtype)


def _clip(call: OnnxOp) -> str:
    def bound(name: str, number: int) -> str | None:
        if (tensor := call.optional(number)) is not None:
            return call.scalar(tensor)
        value = call.attr(name, None)
        return None if value is None else _number(call, value)

    return compound.clip(call.emit, call.input(), bound("min", 1), bound("max", 2))


def _selu(call: OnnxOp) -> str:
    alpha, gamma = call.attr("alpha", compound.SELU_ALPHA), call.attr("gamma", compound.SELU_GAMMA)
    return call.emit("elu", call.input(), alpha=alpha, gamma=gamma, rate=1.0)


def _celu(call: OnnxOp) -> str:
    alpha = call.attr("alpha", 1.0)
    return call.emit("elu", call.input(), alpha=alpha, gamma=1.0, rate=1 / alpha)


def swish(call: OnnxOp, alpha: float) -> str:
    emit, x = call.emit, call.input()
    return emit("silu", x) if alpha == 1 else emit("mul", x, emit("sigmoid", emit("mul", x, _number(call, alpha))))


def _shrink(call: OnnxOp) -> str:
    emit, dtype = call.emit, call.emit.type(call.input()).dtype
    x = emit.cast(call.input(), dtype.compute if dtype.is_float else DType.FLOAT64)
    edge, bias = call.attr("lambd", 0.5), emit.scalar(call.attr("bias", 0.0), x)
    above = emit("select", emit("greater", x, emit.scalar(edge, x)), emit("sub", x, bias), emit.scalar(0, x))
    return emit.cast(emit("select", emit("less", x, emit.scalar(-edge, x)), emit("add", x, bias), above), dtype)


_SAME_UNARY = (
    *("Neg", "Abs", "Sign", "Reciprocal", "Floor", "Ceil", "Round", "Sqrt", "Exp", "Expm1", "Log", "Log1p", "Erf"),
    *("Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh"),
    *("Relu", "Sigmoid", "Softplus", "Softsign", "Mish"),
)
_SAME_BINARY = ("Add", "Sub", "Mul", "Div", "Equal", "Less", "Greater", "PRelu")

CONVERTERS: Mapping[str, Converter] = {
    **{name: _unary(name.lower()) for name in _SAME_UNARY},
    **{name: _binary(name.lower()) for name in _SAME_BINARY},
    **{kind + name: _binary(f"bitwise_{name.lower()}") for kind in ("", "Bitwise") for name in ("And", "Or", "Xor")},
    "Not": _unary("bitwise_not"),
    "BitwiseNot": _unary("bitwise_not"),
    "BitShift": lambda call: _binary(_choice(call, "direction", {"LEFT": "shift_left", "RIGHT": "shift_right"}))(call),
    "LessOrEqual": _binary("less_equal"),
    "GreaterOrEqual": _binary("greater_equal"),
    "IsNaN": _unary("is_nan"),
    "IsInf": _is_inf,
    "Where": lambda call: call.emit("select", call.input(0), call.input(1), call.input(2)),
    "Mod": lambda call: _binary(_choice(call, "fmod", {0: "mod", 1: "rem"}, 0))(call),
    "Sum": _variadic("add"),
    "Max": _variadic("maximum"),
    "Min": _variadic("minimum"),
    "Mean": _mean,
    "Cast": lambda call: _cast(call, dtype_attribute(call, "to")),
    "CastLike": lambda call: _cast(call, call.emit.type(call.input(1)).dtype),
    "BitCast": _bitcast,
    "Pow": _pow,
    "Clip": _clip,
    "LeakyRelu": _unary("leaky_relu", alpha=0.01),
    "ThresholdedRelu": _unary("thresholded_relu", alpha=1.0),
    "HardSigmoid": _unary("hard_sigmoid", alpha=0.2, beta=0.5),
    "HardSwish": _unary("hard_swish"),
    "Elu": lambda call: call.emit("elu", call.input(), alpha=call.attr("alpha", 1.0), gamma=1.0, rate=1.0),
    "Selu": _selu,
    "Celu": _celu,
    "Gelu": lambda call: _unary(_choice(call, "approximate", compound.GELUS | {"none": "erf_gelu"}, "none"))(call),
    "Swish": lambda call: swish(call, call.attr("alpha", 1.0)),
    "Shrink": _shrink,
}
