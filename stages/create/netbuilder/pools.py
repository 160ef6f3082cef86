"""NetBuilder's pools and their gradients."""

from __future__ import annotations

from typing import Any

from stages.create import pooling
from stages.create.netbuilder.convolutions import geometry_of
from stages.create.netbuilder.tensors import Sizes, Tensor, Tensors, Value, per_axis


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

    def global_average_pool(self, x: Tensor) -> Tensor:
        return self.adaptive_average_pool(x, 1)

    def global_max_pool(self, x: Tensor) -> Tensor:
        return self.adaptive_max_pool(x, 1)

    def adaptive_average_pool(self, x: Tensor, sizes: Sizes) -> Tensor:
        """To these spatial sizes, with the windows that PyTorch and Paddle use."""
        return self._adaptive_pool(x, sizes, average=True)

    def adaptive_max_pool(self, x: Tensor, sizes: Sizes) -> Tensor:
        return self._adaptive_pool(x, sizes, average=False)

    def _adaptive_pool(self, x: Tensor, sizes: Sizes, average: bool) -> Tensor:
        sizes = per_axis(sizes, len(x.shape) - 2, "sizes")
        return self._result(pooling.adaptive_pool(self._emit, self._names(x)[0], sizes, average))

    def max_pool_grad(
        self,
        x: Tensor,
        dy: Value,
        kernel: Sizes,
        *,
        strides: Sizes | None = None,
        pads: Sizes = 0,
        dilations: Sizes = 1,
        ceil_mode: bool = False,
    ) -> Tensor:
        """The gradient for `x`. Among equal maxima of a window, the first gets it."""
        image, gradient = self._names(x, dy)
        geometry = _pooling(x, kernel, strides, pads, dilations, ceil_mode)
        return self._result(pooling.max_pool_gradient(self._emit, image, gradient, geometry))

    def average_pool_grad(
        self,
        x: Tensor,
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
        geometry = _pooling(x, kernel, strides, pads, dilations, ceil_mode)
        return self._result(
            pooling.average_pool_gradient(self._emit, x.shape, self._names(x, dy)[1], geometry, count_pads)
        )


def _pooling(
    x: Tensor, kernel: Sizes, strides: Sizes | None, pads: Sizes, dilations: Sizes, ceil_mode: bool
) -> dict[str, Any]:
    attrs = {
        "kernel": per_axis(kernel, len(x.shape) - 2, "kernel"),
        "ceil_mode": bool(ceil_mode),
        "channels_last": False,
    }
    return attrs | geometry_of(x, kernel if strides is None else strides, pads, dilations)
