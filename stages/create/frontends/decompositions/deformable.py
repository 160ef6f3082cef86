"""A deformable convolution: what each tap of each window sees is sampled, and then multiplied by the weights.

Channels come last, so that a sample's place and weights are worked out once for a whole vector of them.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.frontends.decompositions import arranging, compound
from stages.ir.dtypes import DType
from stages.ir.graph import Shape
from stages.ir.operators.operator import Slide
from stages.ir.operators.sliding import slides_of, window_count
from stages.ir.sizes import same


class _Neighbour(NamedTuple):
    """A pixel beside each sample, along one axis."""

    pixel: str
    weight: str
    is_inside: str


def _neighbours(emit: GraphBuilder, at: str, extent: int) -> list[_Neighbour]:
    zero, one, last = (emit.scalar(each, at) for each in (0, 1, extent - 1))
    before = emit("floor", at)
    beyond, found = emit("sub", at, before), []
    for pixel, weight in (before, emit("sub", one, beyond)), (emit("add", before, one), beyond):
        is_inside = emit("bitwise_and", emit("greater_equal", pixel, zero), emit("less_equal", pixel, last))
        found.append(_Neighbour(emit.cast(emit("select", is_inside, pixel, zero), DType.INT64), weight, is_inside))
    return found


def _undeformed(emit: GraphBuilder, slides: Sequence[Slide], axis: int) -> str:
    """Where the taps lie along one axis, in a shape that broadcasts to `(*outputs, taps, offset groups)`."""
    slide, rank = slides[axis], len(slides)
    starts = emit.positions(window_count(slide, False), axis, rank + 2)
    taps = np.indices([each.kernel for each in slides])[axis].reshape(-1, 1) * slide.dilation
    starts = emit("sub", emit("mul", starts, emit.scalar(slide.stride, starts)), emit.scalar(slide.before, starts))
    return emit("add", starts, emit.constant(taps.astype(np.int64)))


def _sampled(emit: GraphBuilder, x: str, offsets: str, mask: str | None, slides: Sequence[Slide], groups: int) -> str:
    """As `(batch, *outputs, taps, offset groups, channels of one)`."""
    (batch, channels, *extents), rank = emit.type(x).shape, len(slides)
    outputs, taps = emit.type(offsets).shape[2:], math.prod(each.kernel for each in slides)
    shape, dtype = (batch, *outputs, taps, groups), emit.type(x).dtype

    def per_sample(values: str, count: int) -> list[str]:
        values = emit.reshape(emit.cast(values, dtype), (batch, groups, taps, count, *outputs))
        values = emit.transpose(values, (0, *range(4, 4 + rank), 2, 1, 3))
        return [emit.reshape(each, shape) for each in arranging.split(emit, values, [1] * count, rank + 3)]

    def column(values: str) -> str:
        return emit.reshape(values, (*shape, 1))

    axes = [
        _neighbours(emit, emit("add", emit.cast(_undeformed(emit, slides, axis), dtype), shift), extents[axis])
        for axis, shift in enumerate(per_sample(offsets, rank))
    ]
    pixels = emit.transpose(x, (0, *range(2, 2 + rank), 1))
    pixels = emit.reshape(pixels, (batch * math.prod(extents) * groups, channels // groups))
    factors, terms = per_sample(mask, 1) if mask else [], []
    for corner in itertools.product(*axes):
        row = emit.positions(batch, 0, len(shape))
        for index, extent in (
            *zip((each.pixel for each in corner), extents, strict=True),
            (emit.positions(groups), groups),
        ):
            row = emit("add", emit("mul", row, emit.scalar(extent, row)), index)
        weight = functools.reduce(functools.partial(emit, "mul"), [*(each.weight for each in corner), *factors])
        is_inside = functools.reduce(functools.partial(emit, "bitwise_and"), (each.is_inside for each in corner))
        term = emit("mul", emit("gather", pixels, row, axis=0), column(weight))
        terms.append(emit("select", column(is_inside), term, emit.scalar(0, x)))
    return functools.reduce(functools.partial(emit, "add"), terms)


def deform_conv(
    emit: GraphBuilder,
    x: str,
    weights: str,
    offsets: str,
    bias: str | None,
    mask: str | None,
    groups: int,
    offset_groups: int,
    **geometry: Shape,
) -> str:
    """The operands are ONNX's. Beyond the image lie zeros."""
    (batch, channels, *extents), (filters, own, *kernel) = emit.type(x).shape, emit.type(weights).shape
    dtype, taps, rank = emit.type(x).dtype, math.prod(kernel), len(kernel)
    if not (dtype.is_float and rank == len(extents) > 0 and min(groups, offset_groups) > 0):
        raise emit.refusal("deform_conv", "it needs images of floats, filters of their rank, and groups", x, weights)
    for fits in same(channels, own * groups), same(filters % groups, 0), same(channels % offset_groups, 0):
        arranging.check(emit, "deform_conv", x, fits, "the channels do not divide into its groups")
    slides, channels = slides_of(tuple(extents), kernel=tuple(kernel), **geometry), own * groups
    outputs = [window_count(each, False) for each in slides]
    for count in outputs:
        arranging.check(emit, "deform_conv", x, count > 0, "the kernel is larger than the padded input")
    for operand, count, role in (offsets, rank, "offsets"), (mask, 1, "mask"):
        if operand and not emit.agree(
            emit.type(operand).shape, shape := (batch, offset_groups * taps * count, *outputs)
        ):
            raise emit.refusal("deform_conv", f"its {role} must have the shape {shape}", x, weights, operand)
    samples = _sampled(emit, emit.widen(x), offsets, mask, slides, offset_groups)
    samples = emit.reshape(samples, (batch, *outputs, taps, groups, own))
    rows = emit.transpose(samples, (rank + 2, *range(rank + 2), rank + 3))
    matrices = emit.transpose(emit.reshape(emit.widen(weights), (groups, filters // groups, own, taps)), (0, 3, 2, 1))
    y = compound.matmul(
        emit,
        emit.reshape(rows, (groups, batch * math.prod(outputs), taps * own)),
        emit.reshape(matrices, (groups, taps * own, filters // groups)),
    )
    y = emit.reshape(emit.transpose(y, (1, 0, 2)), (batch, *outputs, filters))
    y = emit("add", y, emit.reshape(emit.widen(bias), (filters,))) if bias else y
    return emit.cast(emit.transpose(y, (0, rank + 1, *range(1, rank + 1))), dtype)
