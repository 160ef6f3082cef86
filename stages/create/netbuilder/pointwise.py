"""NetBuilder's elementwise operators."""

from __future__ import annotations

import numpy.typing as npt

from stages.create import compound
from stages.create.netbuilder.tensors import Tensor, Tensors, Value
from stages.ir.dtypes import DType


class Pointwise(Tensors):
    def identity(self, x: Value) -> Tensor:
        return self._apply("identity", x)

    def cast(self, x: Value, dtype: npt.DTypeLike) -> Tensor:
        """Floats become integers by truncation, saturating at the limits. NaN becomes 0."""
        return self._apply("cast", x, dtype=DType.of(dtype).value)

    def neg(self, x: Value) -> Tensor:
        return self._apply("neg", x)

    def abs(self, x: Value) -> Tensor:
        return self._apply("abs", x)

    def sqrt(self, x: Value) -> Tensor:
        return self._apply("sqrt", x)

    def exp(self, x: Value) -> Tensor:
        return self._apply("exp", x)

    def log(self, x: Value) -> Tensor:
        return self._apply("log", x)

    def tanh(self, x: Value) -> Tensor:
        return self._apply("tanh", x)

    def sigmoid(self, x: Value) -> Tensor:
        return self._apply("sigmoid", x)

    def relu(self, x: Value) -> Tensor:
        return self._apply("relu", x)

    def relu6(self, x: Value) -> Tensor:
        return self.clip(x, 0, 6)

    def clip(self, x: Value, low: Value | None = None, high: Value | None = None) -> Tensor:
        x = self._operand(x)
        bounds = (None if bound is None else self._names(x, bound)[1] for bound in (low, high))
        return self._result(compound.clip(self._emit, x.name, *bounds))

    def add(self, a: Value, b: Value) -> Tensor:
        return self._apply("add", a, b)

    def sub(self, a: Value, b: Value) -> Tensor:
        return self._apply("sub", a, b)

    def mul(self, a: Value, b: Value) -> Tensor:
        return self._apply("mul", a, b)

    def div(self, a: Value, b: Value) -> Tensor:
        """Integer division truncates towards zero, and gives 0 for a divisor of 0."""
        return self._apply("div", a, b)

    def pow(self, a: Value, b: Value) -> Tensor:
        return self._apply("pow", a, b)

    def maximum(self, a: Value, b: Value) -> Tensor:
        return self._apply("maximum", a, b)

    def minimum(self, a: Value, b: Value) -> Tensor:
        return self._apply("minimum", a, b)
