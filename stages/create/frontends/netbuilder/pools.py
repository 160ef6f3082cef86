"""NetBuilder's pools and their gradients."""

from __future__ import annotations

from typing import Any

from stages.create.frontends.decompositions import pooling
from stages.create.frontends.netbuilder.convolutions import geometry_of
from stages.create.frontends.netbuilder.tensors import Sizes, Tensor, Tensors, Value, per_axis


class Pools(Tensors):
    def max_pool(
        self,
        x: Value,
        kernel: Sizes,
        *,
        strides: Sizes | None = None,
        pads: Sizes = 0,
        dilations: Sizes = 1,
        ceil_mode: bool = False,
    ) -> Tensor:
        """The strides default to the kernel's size."""
        x = self._operand(x)
        return self._apply("max_pool", x, **_pooling(x, kernel, strides, pads, dilations, ceil_mode))

    def average_pool(
        self,
        x: Value,
        kernel: Sizes,
        *,
        strides: Sizes | None = None,
        pads: Sizes = 0,
        dilations: Sizes = 1,
        ceil_mode: bool = False,
        count_pads: bool = False,
    ) -> Tensor:
        x = self._operand(x)
        attrs = _pooling(x, kernel, strides, pads, dilations, ceil_mode)
        return self._apply("average_pool", x, count_pads=bool(count_pads), **attrs)

    def global_average_pool(self, x: Value) -> Tensor:
        return self.adaptive_average_pool(x, 1)

    def global_max_pool(self, x: Value) -> Tensor:
        return self.adaptive_max_pool(x, 1)

    def adaptive_average_pool(self, x: Value, sizes: Sizes) -> Tensor:
        """To these spatial sizes, with the windows that PyTorch and Paddle use."""
        return self._adaptive_pool(x, sizes, average=True)

    def adaptive_max_pool(self, x: Value, sizes: Sizes) -> Tensor:
        return self._adaptive_pool(x, sizes, average=False)

    def _adaptive_pool(self, x: Value, sizes: Sizes, average: bool) -> Tensor:
        x = self._operand(x)
        sizes = per_axis(sizes, len(x.shape) - 2, "sizes", may_be_open=True)
        return self._result(pooling.adaptive_pool(self._emit, x.name, sizes, average))

    def max_pool_grad(
        self,
        x: Value,
        dy: Value,
        kernel: Sizes,
        *,
        strides: Sizes | None = None,
        pads: Sizes = 0,
        dilations: Sizes = 1,
        ceil_mode: bool = False,
    ) -> Tensor:
        """The gradient for `x`. Among equal maxima of a window, the first gets it."""
        x, dy = self._operands(x, dy)
        geometry = _pooling(x, kernel, strides, pads, dilations, ceil_mode)
        return self._result(pooling.max_pool_gradient(self._emit, x.name, dy.name, geometry))

    def average_pool_grad(
        self,
        x: Value,
        dy: Value,
        kernel: Sizes,
        *,
        strides: Sizes | None = None,
        pads: Sizes = 0,
        dilations: Sizes = 1,
        ceil_mode: bool = False,
        count_pads: bool = False,
    ) -> Tensor:
        """The gradient for `x`, of which only the shape counts."""
        x, dy = self._operands(x, dy)
        geometry = _pooling(x, kernel, strides, pads, dilations, ceil_mode)
        return self._result(pooling.average_pool_gradient(self._emit, x.shape, dy.name, geometry, count_pads))


def _pooling(
    x: Tensor, kernel: Sizes, strides: Sizes | None, pads: Sizes, dilations: Sizes, ceil_mode: bool
) -> dict[str, Any]:
    attrs = {
        "kernel": per_axis(kernel, len(x.shape) - 2, "kernel"),
        "ceil_mode": bool(ceil_mode),
        "channels_last": False,
    }
    return attrs | geometry_of(x, kernel if strides is None else strides, pads, dilations)
