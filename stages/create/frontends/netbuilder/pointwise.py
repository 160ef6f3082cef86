"""NetBuilder's elementwise arithmetic, rounding and conversions."""

from __future__ import annotations

import numpy.typing as npt

from stages.create.frontends.decompositions import compound
from stages.create.frontends.netbuilder.tensors import Tensor, Tensors, Value
from stages.ir.dtypes import DType


class Pointwise(Tensors):
    """Integers wrap. Half types are computed in float32, and denormal floats count as zero in arithmetic."""

    def identity(self, x: Value) -> Tensor:
        return self._apply("identity", x)

    def cast(self, x: Value, dtype: npt.DTypeLike) -> Tensor:
        """To the nearest float. Floats become integers by truncation, saturating at the limits; NaN becomes 0."""
        return self._apply("cast", x, dtype=DType.of(dtype).value)

    def bitcast(self, x: Value, dtype: npt.DTypeLike) -> Tensor:
        """The same bits as another dtype of the same width. As bool, every byte but 0 is true."""
        x = self._operand(x)
        return self._apply("bitcast", x, source=x.dtype.value, dtype=DType.of(dtype).value)

    def neg(self, x: Value) -> Tensor:
        return self._apply("neg", x)

    def abs(self, x: Value) -> Tensor:
        return self._apply("abs", x)

    def sign(self, x: Value) -> Tensor:
        return self._apply("sign", x)

    def reciprocal(self, x: Value) -> Tensor:
        return self._apply("reciprocal", x)

    def floor(self, x: Value) -> Tensor:
        return self._apply("floor", x)

    def ceil(self, x: Value) -> Tensor:
        return self._apply("ceil", x)

    def round(self, x: Value) -> Tensor:
        """Halves go to the even neighbour."""
        return self._apply("round", x)

    def trunc(self, x: Value) -> Tensor:
        return self._apply("trunc", x)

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
        """Integers truncate towards zero. Over 0 they give 0, and the least integer over -1 gives itself."""
        return self._apply("div", a, b)

    def rem(self, a: Value, b: Value) -> Tensor:
        """The remainder with the sign of `a`, as in C. For integers, a divisor of 0 gives 0."""
        return self._apply("rem", a, b)

    def mod(self, a: Value, b: Value) -> Tensor:
        """The remainder with the sign of `b`, as in Python. For integers, a divisor of 0 gives 0."""
        return self._apply("mod", a, b)

    def pow(self, a: Value, b: Value) -> Tensor:
        """For integers a negative exponent gives 0, unless the base is 1 or -1."""
        return self._apply("pow", a, b)

    def maximum(self, a: Value, b: Value) -> Tensor:
        """NaN if either is."""
        return self._apply("maximum", a, b)

    def minimum(self, a: Value, b: Value) -> Tensor:
        """NaN if either is."""
        return self._apply("minimum", a, b)
