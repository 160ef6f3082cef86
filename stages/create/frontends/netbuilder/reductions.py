"""NetBuilder's reductions, normalisations and losses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from stages.create.frontends.decompositions import statistics
from stages.create.frontends.netbuilder.tensors import (
    Tensor,
    Tensors,
    Value,
    axis_of,
    per_axis,
    real_number,
    whole_numbers,
)
from stages.ir.graph import Shape

Axes: TypeAlias = int | Sequence[int] | None  # None for all


def _axes_of(axes: Axes, x: Tensor) -> Shape:
    chosen = range(len(x.shape)) if axes is None else per_axis(axes, 1, "axes")
    return tuple(sorted({axis_of(axis, x) for axis in chosen}))


class Reductions(Tensors):
    def _reduce(self, op: str, x: Value, axes: Axes, keepdims: bool) -> Tensor:
        x = self._operand(x)
        return self._result(statistics.reduce(self._emit, op, x.name, _axes_of(axes, x), keepdims))

    def reduce_sum(self, x: Value, axes: Axes = None, keepdims: bool = False) -> Tensor:
        """Like every reduction it keeps the dtype, so integers wrap. Half types are summed in float32."""
        return self._reduce("reduce_sum", x, axes, keepdims)

    def reduce_mean(self, x: Value, axes: Axes = None, keepdims: bool = False) -> Tensor:
        """The mean of integers is truncated."""
        return self._reduce("reduce_mean", x, axes, keepdims)

    def reduce_prod(self, x: Value, axes: Axes = None, keepdims: bool = False) -> Tensor:
        return self._reduce("reduce_prod", x, axes, keepdims)

    def reduce_max(self, x: Value, axes: Axes = None, keepdims: bool = False) -> Tensor:
        return self._reduce("reduce_max", x, axes, keepdims)

    def reduce_min(self, x: Value, axes: Axes = None, keepdims: bool = False) -> Tensor:
        return self._reduce("reduce_min", x, axes, keepdims)

    def reduce_all(self, x: Value, axes: Axes = None, keepdims: bool = False) -> Tensor:
        return self._reduce("reduce_all", x, axes, keepdims)

    def reduce_any(self, x: Value, axes: Axes = None, keepdims: bool = False) -> Tensor:
        return self._reduce("reduce_any", x, axes, keepdims)

    def reduce_l1(self, x: Value, axes: Axes = None, keepdims: bool = False) -> Tensor:
        return self._reduce("reduce_l1", x, axes, keepdims)

    def reduce_l2(self, x: Value, axes: Axes = None, keepdims: bool = False) -> Tensor:
        return self._reduce("reduce_l2", x, axes, keepdims)

    def reduce_sum_square(self, x: Value, axes: Axes = None, keepdims: bool = False) -> Tensor:
        return self._reduce("reduce_sum_square", x, axes, keepdims)

    def reduce_log_sum(self, x: Value, axes: Axes = None, keepdims: bool = False) -> Tensor:
        return self._reduce("reduce_log_sum", x, axes, keepdims)

    def reduce_log_sum_exp(self, x: Value, axes: Axes = None, keepdims: bool = False) -> Tensor:
        """`log(sum(exp(x)))`, with no overflow on the way."""
        return self._reduce("reduce_log_sum_exp", x, axes, keepdims)

    def _place_of(self, op: str, x: Value, axis: int | None, keepdims: bool, last: bool) -> Tensor:
        x = self._operand(x)
        emit, name = self._emit, x.name
        if axis is not None:
            return self._result(statistics.place_of(emit, op, name, axis_of(axis, x), keepdims, bool(last)))
        place = statistics.place_of(emit, op, emit.reshape(name, (emit.type(name).size,)), 0, True, bool(last))
        return self._result(emit.reshape(place, (1,) * len(x.shape) * bool(keepdims)))

    def argmax(self, x: Value, axis: int | None = None, keepdims: bool = False, last: bool = False) -> Tensor:
        """As NumPy's: int64, into the flattened tensor if there is no axis. NaN wins, and of equals the first does."""
        return self._place_of("argmax", x, axis, keepdims, last)

    def argmin(self, x: Value, axis: int | None = None, keepdims: bool = False, last: bool = False) -> Tensor:
        """See `argmax`."""
        return self._place_of("argmin", x, axis, keepdims, last)

    def hardmax(self, x: Value, axis: int = -1) -> Tensor:
        """1 where `argmax` points, and 0 elsewhere."""
        x = self._operand(x)
        return self._result(statistics.hardmax(self._emit, x.name, axis_of(axis, x)))

    def softmax(self, x: Value, axis: int = -1) -> Tensor:
        x = self._operand(x)
        return self._apply("softmax", x, axes=(axis_of(axis, x),))

    def log_softmax(self, x: Value, axis: int = -1) -> Tensor:
        x = self._operand(x)
        return self._apply("log_softmax", x, axes=(axis_of(axis, x),))

    def _affine(self, x: Value, scale: Value | None, bias: Value | None) -> list[str]:
        if bias is None:
            return self._names(x) if scale is None else self._names(x, scale)
        if scale is None:
            scale = np.ones(self._emit.type(self._names(x, bias)[1]).shape, np.int8)
        return self._names(x, scale, bias)

    def layer_norm(
        self, x: Value, scale: Value | None = None, bias: Value | None = None, axes: Axes = -1, epsilon: float = 1e-5
    ) -> Tensor:
        """`(x - mean) / sqrt(variance + epsilon) * scale + bias` over `axes`. The scale and the bias broadcast."""
        operands = self._affine(x := self._operand(x), scale, bias)
        return self._result(
            self._emit("layer_norm", *operands, axes=_axes_of(axes, x), epsilon=real_number(epsilon, "epsilon"))
        )

    def rms_norm(self, x: Value, scale: Value | None = None, axes: Axes = -1, epsilon: float = 1e-5) -> Tensor:
        """`x / sqrt(mean(x * x) + epsilon) * scale` over `axes`."""
        operands = self._affine(x := self._operand(x), scale, None)
        return self._result(
            self._emit("rms_norm", *operands, axes=_axes_of(axes, x), epsilon=real_number(epsilon, "epsilon"))
        )

    def instance_norm(
        self, x: Value, scale: Value | None = None, bias: Value | None = None, epsilon: float = 1e-5
    ) -> Tensor:
        """Over the spatial axes. The scale and the bias have a value for each channel."""
        operands = self._affine(x, scale, bias)
        return self._result(statistics.instance_norm(self._emit, *operands, epsilon=real_number(epsilon, "epsilon")))

    def group_norm(
        self, x: Value, groups: int, scale: Value | None = None, bias: Value | None = None, epsilon: float = 1e-5
    ) -> Tensor:
        """Over the spatial axes and the channels of a group. The scale and the bias have a value for each channel."""
        operands, (groups,) = self._affine(x, scale, bias), whole_numbers([groups], "groups")
        return self._result(
            statistics.group_norm(self._emit, *operands, groups=groups, epsilon=real_number(epsilon, "epsilon"))
        )

    def lp_norm(self, x: Value, p: int = 2, axes: Axes = -1) -> Tensor:
        """`x` over its L1 or L2 norm, and 0 where that is 0."""
        x = self._operand(x)
        return self._apply("lp_norm", x, axes=_axes_of(axes, x), p=whole_numbers([p], "p")[0])

    def lrn(self, x: Value, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0) -> Tensor:
        """ONNX's local response normalisation, over `size` neighbouring channels."""
        (size,) = whole_numbers([size], "sizes")
        return self._apply(
            "lrn",
            x,
            size=size,
            alpha=real_number(alpha, "alpha"),
            beta=real_number(beta, "beta"),
            bias=real_number(bias, "bias"),
        )

    def batch_norm(
        self, x: Value, scale: Value, bias: Value, mean: Value, variance: Value, epsilon: float = 1e-5
    ) -> Tensor:
        return self._apply("batch_norm", x, scale, bias, mean, variance, epsilon=real_number(epsilon, "epsilon"))

    def batch_norm_training(
        self, x: Value, scale: Value, bias: Value, epsilon: float = 1e-5
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Normalises with the batch's own mean and (biased) variance, and gives those two after the result."""
        mean, variance = map(self._tensor, statistics.batch_moments(self._emit, *self._names(x)))
        return self.batch_norm(x, scale, bias, mean, variance, epsilon), mean, variance

    def batch_norm_grad(
        self,
        grad: Value,
        x: Value,
        scale: Value,
        mean: Value,
        variance: Value,
        epsilon: float = 1e-5,
        training: bool = True,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The gradients of `x`, the scale and the bias, given that of the result.

        `mean` and `variance` are what `x` was normalised with: the batch's own if `training`, and else constants.
        """
        grad_, x_, scale_, mean_, variance_ = self._names(grad, x, scale, mean, variance)
        of_x, of_scale, of_bias = statistics.batch_norm_grad(
            self._emit, grad_, x_, scale_, mean_, variance_, real_number(epsilon, "epsilon"), training
        )
        return self._result(of_x), self._tensor(of_scale), self._tensor(of_bias)

    def nll_loss(
        self,
        scores: Value,
        labels: Value,
        weights: Value | None = None,
        reduction: str = "mean",
        ignore_index: int | None = None,
    ) -> Tensor:
        """As PyTorch's: log-probabilities with the classes along axis 1, and a reduction "none", "sum" or "mean"."""
        name, *weighted = self._names(scores) if weights is None else self._names(scores, weights)
        (indices,) = self._names(labels)
        ignored = None if ignore_index is None else whole_numbers([ignore_index], "indices")[0]
        loss = statistics.nll_loss(self._emit, name, indices, next(iter(weighted), None), reduction, ignored)
        return self._result(loss)

    def cross_entropy_loss(
        self,
        scores: Value,
        labels: Value,
        weights: Value | None = None,
        reduction: str = "mean",
        ignore_index: int | None = None,
    ) -> Tensor:
        """`nll_loss` of the log-softmax along axis 1."""
        return self.nll_loss(self.log_softmax(scores, 1), labels, weights, reduction, ignore_index)
