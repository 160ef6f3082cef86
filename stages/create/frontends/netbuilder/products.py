"""NetBuilder's matrix products, and the gradient of the sum that follows one."""

from __future__ import annotations

import math

import numpy as np

from stages.create.frontends.decompositions import compound
from stages.create.frontends.decompositions.einsum import einsum
from stages.create.frontends.netbuilder.tensors import Tensor, Tensors, Value, real_number
from stages.errors import PipelineError
from stages.ir.sizes import same


class Products(Tensors):
    def matmul(self, a: Value, b: Value, *, transpose_a: bool = False, transpose_b: bool = False) -> Tensor:
        """As NumPy's, after swapping the last two axes of an operand if asked to. Integers wrap."""
        operands = map(self._flipped, self._names(a, b), (transpose_a, transpose_b))
        return self._result(compound.matmul(self._emit, *operands))

    def _flipped(self, x: str, flip: bool) -> str:
        return compound.flipped(self._emit, x) if flip else x

    def gemm(
        self,
        a: Tensor,
        b: Value,
        c: Value | None = None,
        *,
        alpha: float = 1,
        beta: float = 1,
        transpose_a: bool = False,
        transpose_b: bool = False,
    ) -> Tensor:
        """`alpha * a @ b + beta * c`, on matrices."""
        names = self._names(a, b, *([] if c is None else [c]))
        alpha, beta = real_number(alpha, "alpha"), real_number(beta, "beta")
        product = self._emit("matmul", *map(self._flipped, names[:2], (transpose_a, transpose_b)))
        return self._result(compound.scaled_sum(self._emit, product, alpha, None if c is None else names[2], beta))

    def einsum(self, equation: str, *operands: Value) -> Tensor:
        """As NumPy's."""
        if not isinstance(equation, str):
            raise PipelineError(f"einsum takes its equation first, as a string, and got {type(equation).__name__}.")
        return self._result(einsum(self._emit, equation, self._names(*operands)))

    def attention(
        self,
        q: Value,
        k: Value,
        v: Value,
        mask: Value | None = None,
        *,
        scale: float | None = None,
        causal: bool = False,
    ) -> Tensor:
        """`softmax(q @ k.T * scale + mask) @ v` over the last two axes; the scale defaults to `1 / sqrt(q.shape[-1])`.

        A bool mask says which keys count. With `causal`, query `i` sees keys `0..i`. One that sees none gives zeros.
        """
        if mask is not None and not isinstance(mask, Tensor) and np.asarray(mask).dtype == bool:
            mask = self.constant(mask)
        q, k, v = self._operands(q, k, v)
        scale = max(math.prod(q.shape[-1:]), 1) ** -0.5 if scale is None else real_number(scale, "scale")
        return self._apply("attention", q, k, v, *([] if mask is None else [mask]), scale=scale, causal=bool(causal))

    def matmul_integer(self, a: Tensor, b: Value, a_zero: Value = 0, b_zero: Value = 0) -> Tensor:
        """`(a - a_zero) @ (b - b_zero)` in int32."""
        return self.matmul(self._centred(a, a_zero), self._centred(b, b_zero))

    def _centred(self, x: Value, zero: Value) -> Tensor:
        return self._tensor(compound.centred(self._emit, self._names(x)[0], self._names(zero)[0]))

    def add_grad(self, dy: Value, a: Value, b: Value) -> tuple[Tensor, Tensor]:
        """The gradients for `a` and `b` of `a + b`: `dy`, summed over the axes along which each was broadcast."""
        dy, (a, b) = self._operand(dy), self._operands(a, b)
        if not self._emit.agree(self._emit.type(self._emit("add", a.name, b.name)).shape, dy.shape):
            raise PipelineError(f"the sum of {a.shape} and {b.shape} does not have its gradient's shape, {dy.shape}.")

        dy = self._operand(dy)

        def summed(operand: Tensor) -> Tensor:
            for own, whole in zip(self._operand(operand).shape[::-1], dy.shape[::-1], strict=False):
                self._emit.require(own == 1 or same(own, whole), "has a gradient along an open size that broadcasts")
            shape, result = self._operand(operand).shape, self._operand(dy).shape
            aligned = (*(1,) * (len(dy.shape) - len(shape)), *shape)
            axes = tuple(axis for axis, extent in enumerate(aligned) if extent == 1 != result[axis])
            total = self._apply("reduce_sum", dy, axes=axes) if axes else self._apply("identity", dy)
            return self._result(self._emit.reshape(total.name, shape))

        return summed(a), summed(b)
