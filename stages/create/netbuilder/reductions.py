"""NetBuilder's reductions and normalisations."""

from __future__ import annotations

from collections.abc import Sequence

from stages.create import compound
from stages.create.netbuilder.tensors import Tensor, Tensors, Value, axis_of, per_axis


class Reductions(Tensors):
    def _reduce(self, op: str, x: Value, axes: int | Sequence[int] | None, keepdims: bool) -> Tensor:
        chosen = None if axes is None else per_axis(axes, 1, "axes")
        return self._result(compound.reduce(self._emit, op, self._names(x)[0], chosen, keepdims))

    def reduce_sum(self, x: Value, axes: int | Sequence[int] | None = None, keepdims: bool = False) -> Tensor:
        return self._reduce("reduce_sum", x, axes, keepdims)

    def reduce_mean(self, x: Value, axes: int | Sequence[int] | None = None, keepdims: bool = False) -> Tensor:
        return self._reduce("reduce_mean", x, axes, keepdims)

    def reduce_max(self, x: Value, axes: int | Sequence[int] | None = None, keepdims: bool = False) -> Tensor:
        return self._reduce("reduce_max", x, axes, keepdims)

    def reduce_min(self, x: Value, axes: int | Sequence[int] | None = None, keepdims: bool = False) -> Tensor:
        return self._reduce("reduce_min", x, axes, keepdims)

    def softmax(self, x: Value, axis: int = -1) -> Tensor:
        x = self._operand(x)
        return self._apply("softmax", x, axes=(axis_of(axis, x),))

    def batch_norm(
        self, x: Value, scale: Value, bias: Value, mean: Value, variance: Value, epsilon: float = 1e-5
    ) -> Tensor:
        return self._apply("batch_norm", x, scale, bias, mean, variance, epsilon=float(epsilon))
