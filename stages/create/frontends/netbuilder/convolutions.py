"""NetBuilder's convolutions and their gradients."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from stages.create.builder import GraphBuilder
from stages.create.frontends.decompositions import compound
from stages.create.frontends.netbuilder.products import Products
from stages.create.frontends.netbuilder.tensors import Sizes, Tensor, Value, per_axis, whole_numbers
from stages.errors import PipelineError
from stages.ir.graph import TensorType


class Convolutions(Products):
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
        x = self._tensor(image)
        attrs = _convolution(x, strides, pads, dilations, groups)
        return self._result(compound.conv(self._emit, image, filters, rest[0] if rest else None, **attrs))

    def conv_transpose(
        self,
        x: Value,
        weights: Value,
        bias: Value | None = None,
        *,
        strides: Sizes = 1,
        pads: Sizes = 0,
        output_padding: Sizes = 0,
        dilations: Sizes = 1,
        groups: int = 1,
    ) -> Tensor:
        """Weights are `(inputs, outputs of a group, *kernel)`."""
        image, filters, *rest = self._names(x, weights, *([] if bias is None else [bias]))
        x = self._tensor(image)
        attrs, rank = _convolution(x, strides, pads, dilations, groups), len(x.shape) - 2
        reach = compound.spread_extents(
            x.shape[2:], self._emit.type(filters).shape[2:], attrs["strides"], attrs["dilations"]
        )
        amounts, extra = attrs.pop("pads"), per_axis(output_padding, rank, "output_padding")
        if len(amounts) != 2 * rank or len(extra) != rank:
            raise PipelineError(f"conv_transpose needs pads and output_padding for each of {rank} spatial axes.")
        extents = tuple(
            size - amounts[axis] - amounts[rank + axis] + extra[axis] for axis, size in enumerate(reach[:rank])
        )
        attrs |= {"extents": extents, "before": amounts[:rank]}
        return self._result(
            compound.conv(self._emit, image, filters, rest[0] if rest else None, "conv_backward_data", **attrs)
        )

    def conv_backward_data(
        self,
        dy: Value,
        weights: Value,
        input_shape: Sequence[int] | None = None,
        *,
        strides: Sizes = 1,
        pads: Sizes = 0,
        dilations: Sizes = 1,
        groups: int = 1,
    ) -> Tensor:
        """The gradient for a convolution's input, given that for its output.

        A stride above 1 lets several input sizes give the same output. Without `input_shape` it is the smallest.
        """
        if input_shape is None:
            return self.conv_transpose(dy, weights, strides=strides, pads=pads, dilations=dilations, groups=groups)
        dy, weights = self._operands(dy, weights)
        shape, attrs = (
            whole_numbers(input_shape, "sizes", may_be_open=True),
            _convolution(dy, strides, pads, dilations, groups),
        )
        gradient, filters = self._names(dy, weights)
        trial = GraphBuilder("forward")
        operands = trial.input("x", TensorType(shape, dy.dtype)), trial.input("w", self._emit.type(filters))
        if not self._emit.agree(output := trial.type(compound.conv(trial, *operands, None, **attrs)).shape, dy.shape):
            raise PipelineError(f"this convolution turns {shape} into {output}, and the gradient has {dy.shape}.")
        attrs |= {"extents": shape[2:], "before": attrs.pop("pads")[: len(shape) - 2]}
        return self._result(compound.conv(self._emit, gradient, filters, None, "conv_backward_data", **attrs))

    def conv_backward_filter(
        self,
        x: Value,
        dy: Value,
        kernel: Sizes | None = None,
        *,
        strides: Sizes = 1,
        pads: Sizes = 0,
        dilations: Sizes = 1,
        groups: int = 1,
    ) -> Tensor:
        """The gradient for a convolution's weights. With strides of 1, the kernel's size follows from the shapes."""
        x, gradient = self._operands(x, dy)
        attrs, rank = _convolution(x, strides, pads, dilations, groups), len(x.shape) - 2
        if kernel is None:
            if set(attrs["strides"]) != {1} or min(attrs["dilations"]) < 1:
                raise PipelineError("with these strides several kernel sizes fit the shapes. Pass kernel=.")
            sizes = zip(
                x.shape[2:], attrs["pads"], attrs["pads"][rank:], gradient.shape[2:], attrs["dilations"], strict=False
            )
            kernel = [
                (extent + before + after - count) // dilation + 1 for extent, before, after, count, dilation in sizes
            ]
        return self._apply(
            "conv_backward_filter", x, gradient, kernel=per_axis(kernel, rank, "kernel"), channels_last=False, **attrs
        )

    def conv_integer(
        self, x: Value, weights: Value, x_zero: Value = 0, weights_zero: Value = 0, **geometry: Any
    ) -> Tensor:
        """`conv(x - x_zero, weights - weights_zero)` in int32, with the keywords of `conv`."""
        return self.conv(self._centred(x, x_zero), self._centred(weights, weights_zero), **geometry)


def _convolution(x: Tensor, strides: Sizes, pads: Sizes, dilations: Sizes, groups: int) -> dict[str, Any]:
    return geometry_of(x, strides, pads, dilations) | {"groups": whole_numbers([groups], "groups")[0]}


def geometry_of(x: Tensor, strides: Sizes, pads: Sizes, dilations: Sizes) -> dict[str, Any]:
    rank = len(x.shape) - 2
    amounts = per_axis(pads, rank, "pads")
    return {
        "strides": per_axis(strides, rank, "strides"),
        "dilations": per_axis(dilations, rank, "dilations"),
        "pads": amounts * 2 if len(amounts) == rank else amounts,
    }
