"""Converters for elementwise operators."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping

from stages.create import compound
from stages.create.onnx.call import Call, Converter
from stages.create.onnx.files import dtype_of


def _unary(op: str) -> Converter:
    return lambda call: call.emit(op, call.input())


def _binary(op: str) -> Converter:
    return lambda call: call.emit(op, call.input(0), call.input(1))


def _variadic(op: str) -> Converter:
    return lambda call: functools.reduce(functools.partial(call.emit, op), call.inputs)


def _cast(call: Call) -> str:
    call.attr("saturate", 1), call.attr("round_mode", "")  # these concern only 8-bit floats
    return call.emit.cast(call.input(), dtype_of(call.attr("to"), f"the result of {call.label}"))


def _cast_like(call: Call) -> str:
    call.attr("saturate", 1), call.attr("round_mode", "")
    return call.emit.cast(call.input(), call.emit.type(call.input(1)).dtype)


def _is_inf(call: Call) -> str:
    emit, x = call.emit, call.input()
    negative, positive = call.attr("detect_negative", 1), call.attr("detect_positive", 1)
    if negative and positive:
        return emit("is_inf", x)
    return emit("equal", x, emit.scalar(math.inf if positive else -math.inf if negative else math.nan, x))


def _pow(call: Call) -> str:
    emit, base, exponent = call.emit, call.input(0), call.input(1)
    if not emit.type(base).dtype.is_float:
        call.unsupported("an integer base")
    if len(call.shape(1)) <= len(call.shape(0)):
        exponent = call.scalar(exponent)
    return emit("pow", base, emit.cast(exponent, emit.type(base).dtype))


def _clip(call: Call) -> str:
    def bound(name: str, number: int) -> str | None:
        if (tensor := call.optional(number)) is not None:
            return call.scalar(tensor)
        value = call.attr(name, None)
        return None if value is None else call.emit.scalar(value, call.input())

    return compound.clip(call.emit, call.input(), bound("min", 1), bound("max", 2))


def _unit_ramp(call: Call, alpha: float, beta: float) -> str:
    emit, x = call.emit, call.input()
    line = emit("add", emit("mul", x, emit.scalar(alpha, x)), emit.scalar(beta, x))
    return compound.clip(emit, line, emit.scalar(0, x), emit.scalar(1, x))


def _leaky_relu(call: Call) -> str:
    emit, x = call.emit, call.input()
    negative = emit("minimum", x, emit.scalar(0, x))
    return emit("add", emit("relu", x), emit("mul", negative, emit.scalar(call.attr("alpha", 0.01), x)))


def _dropout(call: Call) -> str:
    call.attr("ratio", 0), call.attr("seed", 0)
    if call.optional(2) is not None and call.value(2).any():
        call.unsupported("training mode")
    return call.input()


CONVERTERS: Mapping[str, Converter] = {
    "Dropout": _dropout,
    **{name: _unary(name.lower()) for name in ("Neg", "Abs", "Relu", "Sqrt", "Exp", "Log", "Tanh", "Sigmoid")},
    **{name: _binary(name.lower()) for name in ("Add", "Sub", "Mul", "Div")},
    **{name: _unary(name.lower()) for name in ("Floor", "Ceil", "Round", "Sign", "Reciprocal")},
    **{name: _binary(name.lower()) for name in ("Equal", "Less", "Greater")},
    **{kind + name: _binary(f"bitwise_{name.lower()}") for kind in ("", "Bitwise") for name in ("And", "Or", "Xor")},
    "Not": _unary("bitwise_not"),
    "BitwiseNot": _unary("bitwise_not"),
    "LessOrEqual": _binary("less_equal"),
    "GreaterOrEqual": _binary("greater_equal"),
    "IsNaN": _unary("is_nan"),
    "IsInf": _is_inf,
    "Where": lambda call: call.emit("select", call.input(0), call.input(1), call.input(2)),
    "Mod": lambda call: _binary("rem" if call.attr("fmod", 0) else "mod")(call),
    "CastLike": _cast_like,
    "Sum": _variadic("add"),
    "Max": _variadic("maximum"),
    "Min": _variadic("minimum"),
    "Cast": _cast,
    "Pow": _pow,
    "Clip": _clip,
    "LeakyRelu": _leaky_relu,
    "HardSigmoid": lambda call: _unit_ramp(call, call.attr("alpha", 0.2), call.attr("beta", 0.5)),
    "HardSwish": lambda call: call.emit("mul", call.input(), _unit_ramp(call, 1 / 6, 0.5)),
}
