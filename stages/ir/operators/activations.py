"""Activation functions. Their parameters are attributes, so a half type does not round them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from stages.ir.dtypes import Array, DType
from stages.ir.graph import TensorType
from stages.ir.operators.operator import Operator, float_dtype, require
from stages.ir.operators.pointwise import pointwise
from stages.ir.operators.transcendental import elementwise
from stages.ir.scalar import maths, quick
from stages.ir.scalar.expr import Expr, fma, maximum, minimum, select

_GELU_SLOPE, _GELU_CUBIC = math.sqrt(8 / math.pi), 0.044715


def _activation(name: str, evaluate: Callable[..., Array], scalar: Callable[..., Expr], **options: Any) -> Operator:
    def result(x: TensorType, **attrs: float) -> DType:
        require(all(map(math.isfinite, attrs.values())), f"its parameters must be finite, not {attrs}")
        return float_dtype(x)

    return pointwise(name, evaluate, scalar, result, **options)


def _gelu(x: Array) -> Array:
    chance = elementwise(math.erfc, x.astype(np.float64) / -math.sqrt(2)) / 2
    return np.where(chance == 0, -0.0, x * chance)


def _silu(x: Array) -> Array:
    return np.asarray(x / (1 + np.exp(-x)))


def _mish(x: Expr) -> Expr:
    """tanh(log(1 + e)) is a ratio of polynomials in e."""
    e = maths.exp(minimum(x, 20))
    grown = e * (e + 2)
    return x * (grown / (grown + 2))


def _ramp(x: Expr, alpha: float, beta: float) -> Expr:
    return minimum(maximum(fma(x, alpha, beta), 0), 1)


OPERATORS = (
    pointwise("relu", lambda x: np.maximum(x, 0), lambda x: maximum(x, 0)),
    pointwise("relu_grad", lambda dy, y: np.where(y > 0, dy, 0), lambda dy, y: select(y > 0, dy, 0), abrupt=True),
    pointwise("prelu", lambda x, slope: np.where(x < 0, x * slope, x), lambda x, slope: select(x < 0, x * slope, x)),
    _activation(
        "leaky_relu", lambda x, alpha: np.where(x < 0, x * alpha, x), lambda x, alpha: select(x < 0, x * alpha, x)
    ),
    _activation(
        "thresholded_relu",
        lambda x, alpha: np.where(x > alpha, x, 0),
        lambda x, alpha: select(x > alpha, x, 0),
        abrupt=True,
    ),
    # ELU, SELU and CELU are all this one.
    _activation(
        "elu",
        lambda x, alpha, gamma, rate: gamma * np.where(x < 0, alpha * np.expm1(x * rate), x),
        lambda x, alpha, gamma, rate: gamma * select(x < 0, alpha * maths.expm1(x * rate), x),
    ),
    _activation("sigmoid", lambda x: 1 / (1 + np.exp(-x)), maths.sigmoid),
    _activation("hard_sigmoid", lambda x, alpha, beta: np.clip(x * alpha + beta, 0, 1), _ramp),
    _activation("hard_swish", lambda x: x * np.clip(x / 6 + 0.5, 0, 1), lambda x: x * _ramp(x, 1 / 6, 0.5)),
    _activation("silu", _silu, lambda x: x / (1 + maths.exp(-x))),
    _activation("gelu", _gelu, maths.gelu),
    # The passes put these three in place of longer spellings.
    _activation("erf_gelu", _gelu, lambda x: (quick.gelu if x.dtype is DType.FLOAT32 else maths.gelu)(x)),
    _activation("quick_silu", _silu, quick.silu),
    _activation("decay", lambda x: np.exp(np.minimum(x, 0)), maths.decay),
    _activation(
        "gelu_tanh",
        lambda x: x / (1 + np.exp(-_GELU_SLOPE * (x + _GELU_CUBIC * x**3))),
        lambda x: x / (1 + maths.exp(x * fma(x * x, -_GELU_SLOPE * _GELU_CUBIC, -_GELU_SLOPE))),
    ),
    _activation("softplus", lambda x: np.logaddexp(x, 0), maths.softplus),
    _activation("softsign", lambda x: x / (1 + np.abs(x)), lambda x: x / (1 + abs(x))),
    _activation("mish", lambda x: x * np.tanh(np.logaddexp(x, 0)), _mish),
)
