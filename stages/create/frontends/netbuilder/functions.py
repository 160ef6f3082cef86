"""NetBuilder's roots and transcendental functions."""

from __future__ import annotations

from stages.create.frontends.netbuilder.tensors import Tensor, Tensors, Value


class Functions(Tensors):
    """Each is within a few units in the last place for every argument, and has C's special values."""

    def sqrt(self, x: Value) -> Tensor:
        return self._apply("sqrt", x)

    def rsqrt(self, x: Value) -> Tensor:
        return self._apply("rsqrt", x)

    def cbrt(self, x: Value) -> Tensor:
        return self._apply("cbrt", x)

    def exp(self, x: Value) -> Tensor:
        return self._apply("exp", x)

    def expm1(self, x: Value) -> Tensor:
        return self._apply("expm1", x)

    def log(self, x: Value) -> Tensor:
        return self._apply("log", x)

    def log2(self, x: Value) -> Tensor:
        return self._apply("log2", x)

    def log10(self, x: Value) -> Tensor:
        return self._apply("log10", x)

    def log1p(self, x: Value) -> Tensor:
        return self._apply("log1p", x)

    def erf(self, x: Value) -> Tensor:
        return self._apply("erf", x)

    def sin(self, x: Value) -> Tensor:
        return self._apply("sin", x)

    def cos(self, x: Value) -> Tensor:
        return self._apply("cos", x)

    def tan(self, x: Value) -> Tensor:
        return self._apply("tan", x)

    def asin(self, x: Value) -> Tensor:
        return self._apply("asin", x)

    def acos(self, x: Value) -> Tensor:
        return self._apply("acos", x)

    def atan(self, x: Value) -> Tensor:
        return self._apply("atan", x)

    def atan2(self, y: Value, x: Value) -> Tensor:
        return self._apply("atan2", y, x)

    def sinh(self, x: Value) -> Tensor:
        return self._apply("sinh", x)

    def cosh(self, x: Value) -> Tensor:
        return self._apply("cosh", x)

    def tanh(self, x: Value) -> Tensor:
        return self._apply("tanh", x)

    def asinh(self, x: Value) -> Tensor:
        return self._apply("asinh", x)

    def acosh(self, x: Value) -> Tensor:
        return self._apply("acosh", x)

    def atanh(self, x: Value) -> Tensor:
        return self._apply("atanh", x)
