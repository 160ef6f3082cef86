"""Converters for elementwise operators."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.frontends.decompositions import compound
from stages.create.frontends.paddle.op import Converter, PaddleOp
from stages.ir.dtypes import DType

_Binary = Callable[[GraphBuilder, str, str], str]
_SOFTPLUS_IS_LINEAR = 20  # from here on, softplus(x) and x are the same float32


def _dtype(call: PaddleOp) -> DType:
    return call.emit.type(call.input()).dtype


def _parameter(call: PaddleOp, names: str, default: float) -> float:
    """As a float32, which is what ONNX and the protobuf format hold, so that all three give one task."""
    value = call.number(names, default)
    with np.errstate(over="ignore"):
        return float(value if _dtype(call) is DType.FLOAT64 else np.float32(value))


def _unary(op: str, **parameters: tuple[str, float]) -> Callable[[PaddleOp], str]:
    """Each of the operator's parameters is given as Paddle's names for it and its default."""
    return lambda call: call.emit(
        op, call.input(), **{key: _parameter(call, *each) for key, each in parameters.items()}
    )


def _aligned(call: PaddleOp) -> list[str]:
    """X and Y. The axes of the one of lower rank start at `axis` of the other, or else end where those end."""
    operands, axis = [call.input("X"), call.input("Y")], call.integer("axis", -1)
    rank = max(call.emit.type(each).rank for each in operands)

    def placed(x: str) -> str:
        shape = list(call.emit.type(x).shape)
        if axis == -1 or len(shape) in (0, rank):
            return x
        while axis + len(shape) > rank and shape[-1:] == [1]:
            shape.pop()
        if not 0 <= axis <= rank - len(shape):
            call.malformed(f"cannot place {call.emit.type(x)} at axis {axis} of {rank}")
        return call.emit.reshape(x, shape + [1] * (rank - axis - len(shape)))

    return list(map(placed, operands))


def _binary(op: str | _Binary) -> Callable[[PaddleOp], str]:
    return lambda call: call.emit(op, *_aligned(call)) if isinstance(op, str) else op(call.emit, *_aligned(call))


def _floor_divide(call: PaddleOp) -> str:
    emit, (a, b) = call.emit, _aligned(call)
    if not _dtype(call).is_integer:
        call.unsupported("operands that are not integers")
    return emit("div", emit("sub", a, emit("mod", a, b)), b)


def _logical(op: str) -> _Binary:
    return lambda emit, a, b: emit(op, emit.cast(a, DType.BOOL), emit.cast(b, DType.BOOL))


def _scale(call: PaddleOp) -> str:
    emit, dtype = call.emit, _dtype(call)
    x = emit.cast(call.input(), DType.INT32) if dtype is DType.BOOL else emit.widen(call.input())
    steps = [("mul", "ScaleTensor scale", 1), ("add", "bias", 0)]
    for op, names, neutral in steps if call.flag("bias_after_scale", True) else steps[::-1]:
        tensor = call.optional(names)
        number = call.number(names, neutral) if tensor is None or emit.is_constant(tensor) else math.nan
        if not dtype.is_float and not float(number).is_integer():
            call.unsupported("integers with a scale or a bias that may not be whole")
        if number != neutral:
            x = emit(op, x, call.scalar(names, emit.type(x).dtype))
    return emit.cast(x, dtype)


def _clip(low: str, high: str, defaults: tuple[float, float]) -> Callable[[PaddleOp], str]:
    def convert(call: PaddleOp) -> str:
        bounds = (call.scalar(names, _dtype(call), each) for names, each in zip((low, high), defaults, strict=True))
        return compound.clip(call.emit, call.input(), *bounds)

    return convert


def _relu6(call: PaddleOp) -> str:
    x = call.input()
    return compound.clip(call.emit, x, call.emit.scalar(0, x), call.scalar("threshold", _dtype(call), 6))


def _hard_swish(call: PaddleOp) -> str:
    emit, x = call.emit, call.input()
    threshold, scale, offset = call.number("threshold", 6), call.number("scale", 6), call.number("offset", 3)
    if (threshold, scale, offset) == (6, 6, 3):
        return emit("hard_swish", x)
    ramp = compound.clip(emit, emit("add", x, emit.scalar(offset, x)), emit.scalar(0, x), emit.scalar(threshold, x))
    return emit("div", emit("mul", x, ramp), emit.scalar(scale, x))


def _swish(call: PaddleOp) -> str:
    emit, x, beta = call.emit, call.input(), call.number("beta", 1)
    return emit("silu", x) if beta == 1 else emit("mul", x, emit("sigmoid", emit("mul", x, emit.scalar(beta, x))))


def _softplus(call: PaddleOp) -> str:
    emit, x, beta, threshold = call.emit, call.input(), call.number("beta", 1), call.number("threshold", 20)
    if beta == 1 and threshold >= _SOFTPLUS_IS_LINEAR:
        return emit("softplus", x)
    scaled = emit("mul", x, emit.scalar(beta, x))
    smooth = emit("div", emit("softplus", scaled), emit.scalar(beta, x))
    return emit("select", emit("greater", scaled, emit.scalar(threshold, x)), x, smooth)


def _mish(call: PaddleOp) -> str:
    if call.number("lambda threshold", 20) < _SOFTPLUS_IS_LINEAR:
        call.unsupported(f"a threshold below {_SOFTPLUS_IS_LINEAR}")
    return call.emit("mish", call.input())


def _elu(call: PaddleOp, alpha: float = 1.0, gamma: float = 1.0, rate: float = 1.0) -> str:
    return call.emit("elu", call.input(), alpha=_parameter(call, "alpha", alpha), gamma=gamma, rate=rate)


def _prelu(call: PaddleOp) -> str:
    rank, slope, is_last = len(call.shape()), call.input("Alpha"), call.is_channels_last()
    shapes = {"all": (1,), "channel": (-1, *[1] * (0 if is_last else rank - 2)), "element": call.shape()[1:]}
    return call.emit("prelu", call.input(), compound.reshape(call.emit, slope, call.choice("mode", shapes, "all")))


_SAME_UNARY = (
    *("relu", "sigmoid", "silu", "softsign", "abs", "sign", "floor", "ceil", "reciprocal", "sqrt", "rsqrt", "exp"),
    *("expm1", "log", "log2", "log10", "log1p", "erf", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh"),
    "tanh",
)
# The protobuf format's name, JSON's, and ours.
_BINARY: tuple[tuple[str, str, str | _Binary], ...] = (
    ("elementwise_add", "add", "add"),
    ("elementwise_sub", "subtract", "sub"),
    ("elementwise_mul", "multiply", "mul"),
    ("elementwise_div", "divide", "div"),
    ("elementwise_max", "maximum", "maximum"),
    ("elementwise_min", "minimum", "minimum"),
    ("elementwise_mod", "remainder", "mod"),
    ("elementwise_pow", "elementwise_pow", "pow"),
    *((name, name, name.removesuffix("_than")) for name in ("less_than", "greater_than")),
    *((name, name, name) for name in ("equal", "not_equal", "less_equal", "greater_equal")),
    *((f"logical_{name}", f"logical_{name}", _logical(f"bitwise_{name}")) for name in ("and", "or", "xor")),
    *((f"bitwise_{name}",) * 3 for name in ("and", "or", "xor")),
)

CONVERTERS = (
    *(Converter(name, name, _unary(name)) for name in (*_SAME_UNARY, "bitwise_not")),
    *(Converter(protobuf, json, _binary(op), "X Y") for protobuf, json, op in _BINARY),
    Converter("elementwise_floordiv", "floor_divide", _floor_divide, "X Y"),
    Converter("logical_not", "logical_not", lambda c: c.emit("bitwise_not", c.emit.cast(c.input(), DType.BOOL))),
    Converter("where", "where", lambda c: c.emit("select", *map(c.input, ("Condition", "X", "Y"))), "Condition X Y"),
    Converter("sum", "add_n", lambda c: functools.reduce(functools.partial(c.emit, "add"), c.inputs())),
    Converter(
        "cast", "cast", lambda c: c.emit.cast(c.input(), c.dtype("out_dtype dtype", _dtype(c))), harmless="in_dtype"
    ),
    Converter("scale", "scale", _scale, "X scale"),
    Converter("square", "square", lambda c: c.emit("mul", c.input(), c.input())),
    Converter("pow", "pow", lambda c: c.emit("pow", c.input(), c.scalar("FactorTensor y factor", _dtype(c), 1))),
    Converter("clip", "clip", _clip("Min min", "Max max", (-math.inf, math.inf)), "X min max"),
    Converter("brelu", "hardtanh", _clip("t_min", "t_max", (0, 24))),
    Converter("relu6", "relu6", _relu6),
    Converter("leaky_relu", "leaky_relu", _unary("leaky_relu", alpha=("negative_slope alpha", 0.02))),
    Converter("hard_sigmoid", "hardsigmoid", _unary("hard_sigmoid", alpha=("slope", 0.2), beta=("offset", 0.5))),
    Converter("hard_swish", "hardswish", _hard_swish),
    Converter("swish", "swish", _swish),
    Converter("mish", "mish", _mish),
    Converter("softplus", "softplus", _softplus),
    Converter("logsigmoid", "logsigmoid", lambda c: c.emit("neg", c.emit("softplus", c.emit("neg", c.input())))),
    Converter("gelu", "gelu", lambda c: c.emit("gelu_tanh" if c.flag("approximate") else "erf_gelu", c.input())),
    Converter("elu", "elu", _elu),
    Converter("selu", "selu", lambda c: _elu(c, compound.SELU_ALPHA, _parameter(c, "scale", compound.SELU_GAMMA))),
    Converter("celu", "celu", lambda c: _elu(c, rate=1 / _parameter(c, "alpha", 1))),
    Converter("prelu", "prelu", _prelu, "X Alpha"),
)
