"""NetBuilder's matrix products, convolution and pooling."""

from __future__ import annotations

from typing import Any

from stages.create import compound
from stages.create.netbuilder.tensors import Sizes, Tensor, Tensors, Value, per_axis, whole_numbers


class Layers(Tensors):
    def matmul(self, a: Value, b: Value) -> Tensor:
        return self._result(compound.matmul(self._emit, *self._names(a, b)))

    def conv(
        self,
        x: Value,
        weights: Value,
        bias: Value | None = None,
        *,
        strides: Sizes = 1,
        pads: Sizes = 0,
        dilations: Sizes = 1,
        groups: int = 1,
    ) -> Tensor:
        """Weights are `(outputs, inputs of a group, *kernel)`. Uneven `pads` list all starts, then all ends."""
        image, filters, *rest = self._names(x, weights, *([] if bias is None else [bias]))
        attrs = _geometry(self._tensor(image), strides, pads, dilations)
        attrs["groups"] = whole_numbers([groups], "groups")[0]
        return self._result(compound.conv(self._emit, image, filters, rest[0] if rest else None, **attrs))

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
        x = self._operand(x)
        return self._apply("reduce_mean", x, axes=tuple(range(2, len(x.shape))))


def _geometry(x: Tensor, strides: Sizes, pads: Sizes, dilations: Sizes) -> dict[str, Any]:
    rank = len(x.shape) - 2
    amounts = per_axis(pads, rank, "pads")
    return {
        "strides": per_axis(strides, rank, "strides"),
        "dilations": per_axis(dilations, rank, "dilations"),
        "pads": amounts * 2 if len(amounts) == rank else amounts,
    }


def _pooling(
    x: Tensor, kernel: Sizes, strides: Sizes | None, pads: Sizes, dilations: Sizes, ceil_mode: bool
) -> dict[str, Any]:
    attrs = {
        "kernel": per_axis(kernel, len(x.shape) - 2, "kernel"),
        "ceil_mode": bool(ceil_mode),
        "channels_last": False,
    }
    return attrs | _geometry(x, kernel if strides is None else strides, pads, dilations)
