"""NetBuilder's comparisons, selection and operators on bits."""

from __future__ import annotations

import math

from stages.create.frontends.netbuilder.tensors import Tensor, Tensors, Value, real_number
from stages.errors import PipelineError
from stages.ir.dtypes import DType


class Logic(Tensors):
    def is_nan(self, x: Value) -> Tensor:
        return self._apply("is_nan", x)

    def is_inf(self, x: Value) -> Tensor:
        return self._apply("is_inf", x)

    def is_finite(self, x: Value) -> Tensor:
        return self._apply("is_finite", x)

    def equal(self, a: Value, b: Value) -> Tensor:
        return self._apply("equal", a, b)

    def not_equal(self, a: Value, b: Value) -> Tensor:
        return self._apply("not_equal", a, b)

    def less(self, a: Value, b: Value) -> Tensor:
        return self._apply("less", a, b)

    def less_equal(self, a: Value, b: Value) -> Tensor:
        return self._apply("less_equal", a, b)

    def greater(self, a: Value, b: Value) -> Tensor:
        return self._apply("greater", a, b)

    def greater_equal(self, a: Value, b: Value) -> Tensor:
        return self._apply("greater_equal", a, b)

    def isclose(self, a: Value, b: Value, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Tensor:
        """`abs(a - b) <= atol + rtol * abs(b)`, as in NumPy."""
        rtol, atol = real_number(rtol, "rtol"), real_number(atol, "atol")
        if not (0 <= rtol < math.inf and 0 <= atol < math.inf):
            raise PipelineError(f"rtol and atol must be finite and not negative, not {rtol} and {atol}.")
        return self._apply("isclose", a, b, rtol=rtol, atol=atol, equal_nan=bool(equal_nan))

    def select(self, condition: Value, then: Value, otherwise: Value) -> Tensor:
        """NumPy's `where`."""
        return self._result(self._emit("select", *self._names(condition), *self._names(then, otherwise)))

    def bitwise_and(self, a: Value, b: Value) -> Tensor:
        return self._apply("bitwise_and", a, b)

    def bitwise_or(self, a: Value, b: Value) -> Tensor:
        return self._apply("bitwise_or", a, b)

    def bitwise_xor(self, a: Value, b: Value) -> Tensor:
        return self._apply("bitwise_xor", a, b)

    def bitwise_not(self, x: Value) -> Tensor:
        return self._apply("bitwise_not", x)

    def logical_and(self, a: Value, b: Value) -> Tensor:
        return self.bitwise_and(self._truth(a), self._truth(b))

    def logical_or(self, a: Value, b: Value) -> Tensor:
        return self.bitwise_or(self._truth(a), self._truth(b))

    def logical_xor(self, a: Value, b: Value) -> Tensor:
        return self.bitwise_xor(self._truth(a), self._truth(b))

    def logical_not(self, x: Value) -> Tensor:
        return self.bitwise_not(self._truth(x))

    def _truth(self, x: Value) -> Tensor:
        """Every number but 0 is true."""
        return self._tensor(self._emit.cast(self._operand(x).name, DType.BOOL))

    def shift_left(self, x: Value, count: Value) -> Tensor:
        """A count that is negative, or the width or more, gives 0."""
        return self._apply("shift_left", x, count)

    def shift_right(self, x: Value, count: Value) -> Tensor:
        """Signed integers keep their sign. A count that is negative, or the width or more, gives 0 or -1."""
        return self._apply("shift_right", x, count)

    def popcount(self, x: Value) -> Tensor:
        """How many bits are set."""
        return self._apply("popcount", x)

    def clz(self, x: Value) -> Tensor:
        """How many bits are clear above the highest that is set."""
        return self._apply("clz", x)
