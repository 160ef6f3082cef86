"""Roots, exponentials, logarithms, the circular and hyperbolic functions, and erf."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from stages.ir.dtypes import Array
from stages.ir.operators.operator import Domain, Operator, float_dtype
from stages.ir.operators.pointwise import pointwise
from stages.ir.scalar import maths, trigonometry
from stages.ir.scalar.expr import Expr


def elementwise(function: Callable[[float], float], x: Array) -> Array:
    """For what Python has and NumPy lacks. The result is float64."""
    return np.fromiter(map(function, x.ravel().tolist()), np.float64, x.size).reshape(x.shape)


def _function(
    name: str, evaluate: Callable[[Array], Array], scalar: Callable[[Expr], Expr], domain: Domain | None = None
) -> Operator:
    return pointwise(name, evaluate, scalar, float_dtype, {0: domain} if domain else None)


OPERATORS = (
    _function("sqrt", np.sqrt, maths.sqrt, Domain.POSITIVE),
    _function("rsqrt", lambda x: 1 / np.sqrt(x), lambda x: 1 / maths.sqrt(x), Domain.POSITIVE),
    pointwise("cbrt", np.cbrt, maths.cbrt, float_dtype, abrupt=True),
    _function("exp", np.exp, maths.exp),
    _function("expm1", np.expm1, maths.expm1),
    _function("log", np.log, maths.log, Domain.POSITIVE),
    _function("log2", np.log2, maths.log2, Domain.POSITIVE),
    _function("log10", np.log10, maths.log10, Domain.POSITIVE),
    _function("log1p", np.log1p, maths.log1p, Domain.POSITIVE),
    _function("erf", lambda x: elementwise(math.erf, x), maths.erf),
    _function("sin", np.sin, trigonometry.sin),
    _function("cos", np.cos, trigonometry.cos),
    _function("tan", np.tan, trigonometry.tan, Domain.UNIT),
    _function("asin", np.arcsin, trigonometry.asin, Domain.UNIT),
    _function("acos", np.arccos, trigonometry.acos, Domain.UNIT),
    _function("atan", np.arctan, trigonometry.atan),
    pointwise("atan2", np.arctan2, trigonometry.atan2, float_dtype, abrupt=True),
    _function("sinh", np.sinh, maths.sinh),
    _function("cosh", np.cosh, maths.cosh),
    _function("tanh", np.tanh, maths.tanh),
    _function("asinh", np.arcsinh, maths.asinh),
    _function("acosh", np.arccosh, maths.acosh, Domain.ABOVE_ONE),
    _function("atanh", np.arctanh, maths.atanh, Domain.UNIT),
)
