"""Convolution.

Weights are `(outputs, inputs of a group, *kernel)`, or with `channels_last` `(*kernel, inputs of a group, outputs)`.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from stages.ir.dtypes import Array
from stages.ir.graph import Shape, TensorType
from stages.ir.operators.operator import (
    Contraction,
    Operand,
    Operator,
    Window,
    narrowed_to,
    product_dtype,
    require,
    widened_to,
)
from stages.ir.operators.sliding import Sliding, T
from stages.ir.scalar.expr import Expr, fma
from stages.ir.scalar.index import ZERO, Position
from stages.ir.sizes import is_open, same, surely

_WINOGRAD_CHANNELS = 16  # with fewer, its transforms cost more than its products save
_WINOGRAD_TERMS = 128  # likewise, for one axis
_WINOGRAD_TAPS = 11  # a longer window is a filter bank, whose small outputs matter


def filter_sizes(w: Shape, groups: int, channels_last: bool) -> tuple[int, int, Shape]:
    """The number of filters, the channels that each reads, and the kernel."""
    filters, inputs, kernel = (w[-1], w[-2], w[:-2]) if channels_last else (w[0], w[1], w[2:])
    require(groups > 0 and filters % groups == 0, f"{filters} filters do not divide into {groups} groups")
    return filters, inputs, kernel


@dataclass(frozen=True)
class Convolution:
    sliding: Sliding
    groups: int
    inputs: int  # channels of one group
    outputs: int
    direct: bool = False  # it must be summed term by term

    @staticmethod
    def of(x: Shape, w: Shape, groups: int, channels_last: bool, direct: bool = False, **geometry: Any) -> Convolution:
        geometry = {key: each for key, each in geometry.items() if key != "into"}
        require(len(x) == len(w) >= 3, "input and weights must have the same rank, at least 3")
        filters, inputs, kernel = filter_sizes(w, groups, channels_last)
        sliding = Sliding.of(x, kernel, channels_last=channels_last, **geometry)
        require(
            same(inputs * groups, sliding.channels),
            f"the weights expect {inputs * groups} input channels, and the input has {sliding.channels}",
        )
        return Convolution(sliding, groups, inputs, filters // groups, direct)

    @property
    def suits_winograd(self) -> bool:
        geometry = [(slide.kernel, slide.stride, slide.dilation) for slide in self.sliding.slides]
        is_wide = self.groups == 1 and all(surely(each >= _WINOGRAD_CHANNELS) for each in (self.inputs, self.outputs))
        return geometry == [(3, 1, 1)] * 2 and is_wide and not self.direct

    @property
    def suits_winograd_1d(self) -> bool:
        """Along its last axis, where the algorithm for two axes does not serve it."""
        *outer, last = self.sliding.slides
        if self.direct or self.groups > 1 or len(outer) > 1 or is_open((self.inputs, self.outputs)):
            return False
        is_plain = 3 <= last.kernel <= _WINOGRAD_TAPS and (last.stride == 1 or (last.stride, last.dilation) == (2, 1))
        terms = math.prod(slide.kernel for slide in self.sliding.slides) * self.inputs
        return is_plain and terms >= _WINOGRAD_TERMS and self.outputs >= _WINOGRAD_CHANNELS and not self.suits_winograd

    @property
    def is_depthwise(self) -> bool:
        return self.inputs == 1 and self.groups > 1

    @property
    def shape(self) -> Shape:
        return self.sliding.join(self.sliding.batch, self.groups * self.outputs, self.sliding.outputs)

    def weight(self, output: T, channel: T, taps: Sequence[T]) -> tuple[T, ...]:
        return (*taps, channel, output) if self.sliding.channels_last else (output, channel, *taps)

    def by_tap(self, w: Array) -> Array:
        """Weights as `(*kernel, inputs, group, outputs)`."""
        w = w if self.sliding.channels_last else np.moveaxis(w, (0, 1), (-1, -2))
        return w.reshape(*w.shape[:-1], self.groups, self.outputs)

    def by_group(self, image: Array, channels: int) -> Array:
        """A channels-last image as `(group, pixel, channels)`."""
        return image.reshape(math.prod(image.shape[:-1]), self.groups, channels).swapaxes(0, 1)


def _conv_type(x: TensorType, w: TensorType, **attrs: Any) -> TensorType:
    return TensorType(Convolution.of(x.shape, w.shape, **attrs).shape, product_dtype(x, w, attrs.get("into")))


def _conv(x: Array, w: Array, **attrs: Any) -> Array:
    conv, (x, w) = Convolution.of(x.shape, w.shape, **attrs), widened_to(attrs.get("into"), x, w)
    sliding, filters, product = conv.sliding, conv.by_tap(w), np.multiply if conv.inputs == 1 else np.matmul
    terms = (product(conv.by_group(view, conv.inputs), filters[tap].swapaxes(0, 1)) for tap, view in sliding.taps(x, 0))
    total = narrowed_to(attrs.get("into"), functools.reduce(np.add, terms)).swapaxes(0, 1)
    return sliding.restore(total.reshape(sliding.batch, *sliding.outputs, conv.groups * conv.outputs))


def _conv_contraction(x: TensorType, w: TensorType, **attrs: Any) -> Contraction | None:
    conv = Convolution.of(x.shape, w.shape, **attrs)
    if conv.is_depthwise:
        return None
    sliding = conv.sliding
    return Contraction(
        batch=(conv.groups,),
        m=(sliding.batch, *sliding.outputs),
        n=conv.outputs,
        k=(*(slide.kernel for slide in sliding.slides), conv.inputs),
        lhs=lambda b, m, k: sliding.join(m[0], b[0] * conv.inputs + k[-1], sliding.sources(m[1:], k[:-1])),
        rhs=lambda b, k, n: conv.weight(b[0] * conv.outputs + n, k[-1], k[:-1]),
        out=lambda b, m, n: sliding.join(m[0], b[0] * conv.outputs + n, m[1:]),
    )


def _conv_window(x: TensorType, w: TensorType, **attrs: Any) -> Window | None:
    conv = Convolution.of(x.shape, w.shape, **attrs)
    if not conv.is_depthwise:
        return None
    sliding = conv.sliding

    def step(total: Expr, position: Position, taps: Position, operands: Sequence[Operand]) -> Expr:
        batch, channel, outputs = sliding.split(position)
        seen = operands[0](sliding.join(batch, channel // conv.outputs, sliding.sources(outputs, taps)))
        return fma(seen.cast(total.dtype), operands[1](conv.weight(channel, ZERO, taps)).cast(total.dtype), total)

    return Window(sliding.axes, 0, step)


OPERATORS = (Operator("conv", _conv_type, _conv, window=_conv_window, contraction=_conv_contraction, weights=1),)
