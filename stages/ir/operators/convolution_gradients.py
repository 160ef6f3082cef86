"""The gradients of a convolution. That for its input is also what is known as a transposed convolution.

Weights and their gradient have the forward convolution's layout.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from stages.ir.dtypes import Array
from stages.ir.graph import Shape, TensorType
from stages.ir.operators.convolution import Convolution, filter_sizes
from stages.ir.operators.operator import Contraction, Operand, Operator, Slide, Window, float_dtype, require
from stages.ir.operators.sliding import Spreading
from stages.ir.scalar.expr import Expr, fma, guarded
from stages.ir.scalar.index import ZERO, Index, Position, ceil_div


def _spreading(dy: Shape, w: Shape, groups: int, channels_last: bool, **geometry: Any) -> tuple[Spreading, Convolution]:
    require(len(dy) == len(w) >= 3, "input and weights must have the same rank, at least 3")
    filters, inputs, kernel = filter_sizes(w, groups, channels_last)
    spreading = Spreading.of(dy, inputs * groups, kernel=kernel, channels_last=channels_last, **geometry)
    channels = spreading.forward.split(dy)[1]
    require(channels == filters, f"the weights expect {filters} channels, and the input has {channels}")
    return spreading, Convolution(spreading.forward, groups, inputs, filters // groups)


def _data_type(dy: TensorType, w: TensorType, **attrs: Any) -> TensorType:
    return TensorType(_spreading(dy.shape, w.shape, **attrs)[0].shape, float_dtype(dy, w))


def _data(dy: Array, w: Array, **attrs: Any) -> Array:
    spreading, conv = _spreading(dy.shape, w.shape, **attrs)
    sliding, filters = conv.sliding, conv.by_tap(w)
    grouped = conv.by_group(sliding.last(dy), conv.outputs)

    def share(tap: Shape) -> Array:
        products = grouped @ filters[tap].transpose(1, 2, 0)
        return np.asarray(products.swapaxes(0, 1).reshape(sliding.batch, *sliding.outputs, sliding.channels))

    return spreading.total(dy.dtype, share)


def _taps_of_a_phase(slide: Slide) -> int:
    return slide.kernel if slide.stride == 1 else ceil_div(slide.span, slide.stride)


def _window_and_tap(slide: Slide, phase: Index, block: Index, step: Index) -> tuple[Index, Index]:
    """What reaches position `block * stride + phase`. The tap is outside the kernel if nothing does."""
    if slide.stride == 1:
        return block + slide.before - step * slide.dilation, step
    shift, offset = divmod(phase + slide.before, slide.stride)
    tap, between = divmod(offset + step * slide.stride, slide.dilation)
    return block + shift - step, tap + between * slide.kernel


def _data_contraction(dy: TensorType, w: TensorType, **attrs: Any) -> Contraction | None:
    """Positions that are equal modulo the stride meet the same taps, so each such phase is a product of its own.

    That saves multiplying by the zeros that the textbook form puts between the elements.
    """
    _, conv = _spreading(dy.shape, w.shape, **attrs)
    if conv.is_depthwise and conv.outputs == 1:
        return None
    sliding, slides = conv.sliding, conv.sliding.slides

    def lhs(b: Position, m: Position, k: Position) -> Position:
        windows = [window for window, _ in map(_window_and_tap, slides, b[1:], m[1:], k[:-1])]
        return sliding.join(m[0], b[0] * conv.outputs + k[-1], windows)

    def rhs(b: Position, k: Position, n: Index) -> Position:
        taps = tuple(tap for _, tap in map(_window_and_tap, slides, b[1:], [ZERO] * len(slides), k[:-1]))
        return conv.weight(b[0] * conv.outputs + k[-1], n, taps)

    def out(b: Position, m: Position, n: Index) -> Position:
        spatial = [block * slide.stride + phase for slide, phase, block in zip(slides, b[1:], m[1:], strict=True)]
        return sliding.join(m[0], b[0] * conv.inputs + n, spatial)

    return Contraction(
        batch=(conv.groups, *(slide.stride for slide in slides)),
        m=(sliding.batch, *(ceil_div(slide.extent, slide.stride) for slide in slides)),
        n=conv.inputs,
        k=(*map(_taps_of_a_phase, slides), conv.outputs),
        lhs=lhs,
        rhs=rhs,
        out=out,
    )


def _data_window(dy: TensorType, w: TensorType, **attrs: Any) -> Window | None:
    spreading, conv = _spreading(dy.shape, w.shape, **attrs)
    if not (conv.is_depthwise and conv.outputs == 1):
        return None

    def step(total: Expr, position: Position, taps: Position, operands: Sequence[Operand]) -> Expr:
        batch, channel, spatial = conv.sliding.split(position)
        hits, windows, taps = spreading.source(spatial, taps)
        value = operands[0](conv.sliding.join(batch, channel, windows))
        return guarded(hits, fma(value, operands[1](conv.weight(channel, ZERO, taps)), total), total)

    return Window(spreading.axes, 0, step)


def _forward(x: Shape, dy: Shape, kernel: Shape, groups: int, channels_last: bool, **geometry: Any) -> Convolution:
    require(len(x) == len(dy) == len(kernel) + 2, "input and gradient need the same rank, 2 more than the kernel")
    channel = -1 if channels_last else 1
    require(groups > 0 and x[channel] % groups == 0, f"{x[channel]} channels do not divide into {groups} groups")
    inputs = x[channel] // groups
    w = (*kernel, inputs, dy[channel]) if channels_last else (dy[channel], inputs, *kernel)
    conv = Convolution.of(x, w, groups, channels_last, **geometry)
    require(conv.shape == dy, f"the convolution's output has the shape {conv.shape}, and so must its gradient")
    return conv


def _filter_type(x: TensorType, dy: TensorType, **attrs: Any) -> TensorType:
    conv = _forward(x.shape, dy.shape, **attrs)
    return TensorType(conv.weight(conv.groups * conv.outputs, conv.inputs, attrs["kernel"]), float_dtype(x, dy))


def _filter(x: Array, dy: Array, **attrs: Any) -> Array:
    conv = _forward(x.shape, dy.shape, **attrs)
    grouped = conv.by_group(conv.sliding.last(dy), conv.outputs)
    result = np.zeros((*attrs["kernel"], conv.inputs, conv.groups, conv.outputs), x.dtype)
    for tap, view in conv.sliding.taps(x, 0):
        result[tap] = (conv.by_group(view, conv.inputs).swapaxes(1, 2) @ grouped).swapaxes(0, 1)
    result = result.reshape(*result.shape[:-2], math.prod(result.shape[-2:]))
    return result if conv.sliding.channels_last else np.moveaxis(result, (-1, -2), (0, 1))


def _filter_contraction(x: TensorType, dy: TensorType, **attrs: Any) -> Contraction:
    conv = _forward(x.shape, dy.shape, **attrs)
    sliding = conv.sliding
    return Contraction(
        batch=(conv.groups,),
        m=(*attrs["kernel"], conv.inputs),
        n=conv.outputs,
        k=(sliding.batch, *sliding.outputs),
        lhs=lambda b, m, k: sliding.join(k[0], b[0] * conv.inputs + m[-1], sliding.sources(k[1:], m[:-1])),
        rhs=lambda b, k, n: sliding.join(k[0], b[0] * conv.outputs + n, k[1:]),
        out=lambda b, m, n: conv.weight(b[0] * conv.outputs + n, m[-1], m[:-1]),
    )


OPERATORS = (
    Operator("conv_backward_data", _data_type, _data, window=_data_window, contraction=_data_contraction, weights=1),
    Operator("conv_backward_filter", _filter_type, _filter, contraction=_filter_contraction, weights=2),
)
