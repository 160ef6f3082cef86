"""Converters for convolution, pooling, matrix products, embeddings and dropout."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from stages.create.frontends.decompositions import compound, pooling
from stages.create.frontends.decompositions.einsum import einsum
from stages.create.frontends.paddle.op import Converter, PaddleOp
from stages.ir.dtypes import DType
from stages.ir.graph import Shape
from stages.ir.operators.sliding import Sliding
from stages.ir.scalar.index import ceil_div
from stages.ir.sizes import is_open, larger


def _geometry(call: PaddleOp, extents: Shape, kernel: Shape) -> dict[str, Any]:
    rank = len(kernel)
    strides, dilations = call.ints("strides", (1,) * rank), call.ints("dilations", (1,) * rank)
    pads = call.ints("paddings", (0,) * rank)
    pads = pads * 2 if len(pads) == rank else pads[::2] + pads[1::2]
    algorithm = call.choice("padding_algorithm", {each: each for each in ("EXPLICIT", "SAME", "VALID")}, "EXPLICIT")
    if algorithm == "VALID":
        pads = (0,) * 2 * rank
    elif algorithm == "SAME":
        sizes = zip(extents, kernel, strides, strict=True)
        totals = [larger((ceil_div(extent, stride) - 1) * stride + size - extent, 0) for extent, size, stride in sizes]
        pads = (*(total // 2 for total in totals), *(total - total // 2 for total in totals))
        dilations = (1,) * rank  # as Paddle does, whatever the attribute says
    return {"strides": strides, "dilations": dilations, "pads": pads}


def _conv(call: PaddleOp, x: str) -> str:
    geometry = _geometry(call, call.emit.type(x).shape[2:], call.shape("Filter")[2:])
    return compound.conv(call.emit, x, call.input("Filter"), None, groups=call.integer("groups", 1), **geometry)


def _conv_transpose(call: PaddleOp, x: str) -> str:
    extents, kernel = call.emit.type(x).shape[2:], call.shape("Filter")[2:]
    attrs, rank = _geometry(call, extents, kernel), len(kernel)
    pads, extra = attrs.pop("pads"), call.ints("output_padding", ()) or (0,) * rank
    reach = compound.spread_extents(extents, kernel, attrs["strides"], attrs["dilations"])
    sizes = zip(reach, pads[:rank], pads[rank:], extra, strict=True)
    attrs["extents"] = call.ints("output_size", ()) or tuple(
        size - lead - trail + more for size, lead, trail, more in sizes
    )
    attrs |= {"before": pads[:rank], "groups": call.integer("groups", 1)}
    return compound.conv(call.emit, x, call.input("Filter"), None, "conv_backward_data", **attrs)


def _pool(call: PaddleOp, x: str) -> str:
    emit, shape = call.emit, call.emit.type(x).shape
    average = call.choice("pooling_type", {"avg": True, "max": False}, "max")
    is_global, is_adaptive = call.flag("global_pooling"), call.flag("adaptive")
    kernel, exclusive, ceil_mode = call.ints("kernel_size ksize"), call.flag("exclusive", True), call.flag("ceil_mode")
    geometry = _geometry(call, shape[2:], kernel)
    geometry |= {"kernel": kernel, "channels_last": False}
    if is_global and is_adaptive and set(kernel) != {1}:
        call.unsupported("global_pooling together with adaptive")
    if is_adaptive and not is_global and call.text("pooling_type", "") == "max":
        # An adaptive maximum is written as max_pool2d_with_index. This one Paddle runs with fixed windows.
        call.unsupported("adaptive together with the pooling_type max")
    if is_global or is_adaptive:
        return pooling.adaptive_pool(emit, x, (1,) * (len(shape) - 2) if is_global else kernel, average)
    if set(geometry["dilations"]) != {1}:
        call.unsupported("dilations")
    before, after = geometry["pads"][: len(kernel)], geometry["pads"][len(kernel) :]
    grown = []
    for extent, size, stride, lead, trail in zip(shape[2:], kernel, geometry["strides"], before, after, strict=True):
        # Paddle's division rounds towards zero, so a kernel somewhat larger than the image still has one window.
        room = extent + lead + trail - size + (stride - 1) * ceil_mode
        if is_open(room):
            emit.require(room >= 0, "was compiled for inputs that hold its kernel")
        if emit.assume(lead >= size) or (
            (is_open(room) or room > 0) and emit.assume(room // stride * stride >= extent + lead)
        ):
            call.unsupported("a window that lies wholly in the padding")
        grown.append(size - extent - lead if not is_open(room) and -stride < room < 0 else trail)
    geometry |= {"pads": (*before, *grown), "ceil_mode": ceil_mode}
    if not average:
        return emit("max_pool", x, **geometry)
    y = emit("average_pool", x, count_pads=not exclusive and any(geometry["pads"]), **geometry)
    return y if exclusive or tuple(grown) == before else _recounted(call, y, Sliding.of(shape, **geometry))


def _recounted(call: PaddleOp, y: str, sliding: Sliding) -> str:
    """An average that counts the padding. Paddle takes that to be as wide after the image as it is before."""
    emit, slides = call.emit, tuple(dataclasses.replace(each, after=each.before) for each in sliding.slides)
    both = sliding, dataclasses.replace(sliding, slides=slides)
    factors = emit("div", *(pooling.tap_counts(emit, each, True, DType.FLOAT64) for each in both))
    return emit("mul", y, emit.cast(factors, emit.type(y).dtype))


def _on_image(convert: Callable[[PaddleOp, str], str], operand: str) -> Callable[[PaddleOp], str]:
    return lambda call: call.channels_first(operand, functools.partial(convert, call))


def _matmul(call: PaddleOp) -> str:
    emit = call.emit
    a, b = (
        compound.flipped(emit, call.input(slot)) if call.flag(names) else call.input(slot)
        for slot, names in (("X", "transpose_x trans_x transpose_X"), ("Y", "transpose_y trans_y transpose_Y"))
    )
    return compound.scaled_sum(emit, compound.matmul(emit, a, b), call.number("alpha", 1), None, 0)


def _mul(call: PaddleOp) -> str:
    """A product of operands that are first flattened to matrices."""
    emit, rows, depth = call.emit, call.integer("x_num_col_dims", 1), call.integer("y_num_col_dims", 1)
    leading, a = call.shape("X")[:rows], call.input("X")
    a = emit.reshape(a, (*leading, math.prod(call.shape("X")[rows:])))
    product = compound.matmul(emit, a, compound.flatten(emit, call.input("Y"), depth))
    return emit.reshape(product, (*leading, *call.shape("Y")[depth:]))


def _linear(call: PaddleOp) -> str:
    emit, weights = call.emit, call.input("Y")
    weights = compound.flipped(emit, weights) if call.flag("transpose_weight") else weights
    return emit("add", compound.matmul(emit, call.input(), weights), call.input("Bias"))


def _embedding(call: PaddleOp, ids: str) -> str:
    emit, table, padding = call.emit, call.input("W"), call.integer("padding_idx", -1)
    rows, _ = call.shape("W")
    if padding != -1:
        # Zeroed in the table, which is done once, so that the task is a plain lookup.
        is_padding = emit("equal", emit.positions(rows, 0, 2), emit.constant(np.array(padding, np.int64)))
        table = emit("select", is_padding, emit.scalar(0, table), table)
    return emit("gather", table, ids, axis=0)


def _dropout(call: PaddleOp) -> str:
    emit, x, chance = call.emit, call.input(), call.number("p dropout_prob", 0.5)
    modes = {"upscale_in_train": False, "downgrade_in_infer": True, "downscale_in_infer": True}
    scales = call.choice("mode dropout_implementation", modes, "downgrade_in_infer")
    if chance and not call.flag("is_test"):
        call.unsupported("training mode (call eval() before saving the model)")
    return emit("mul", x, emit.scalar(1 - chance, x)) if scales and chance else x


_CONV = "conv2d depthwise_conv2d conv3d"
_TRANSPOSED = "conv2d_transpose depthwise_conv2d_transpose conv3d_transpose"
_POOL = "pool2d pool3d max_pool2d_with_index max_pool3d_with_index"
# How a table is trained, and where its parts are kept meanwhile.
_TABLE_TRAINING = (
    "sparse is_sparse is_distributed remote_prefetch grad_inplace trainer_id slot epmap height_sections table_names "
    "table_class entry entry_config"
)

CONVERTERS = (
    Converter(_CONV, _CONV, _on_image(_conv, "Input"), "Input Filter", "Output"),
    Converter(_TRANSPOSED, _TRANSPOSED, _on_image(_conv_transpose, "Input"), "Input Filter output_size", "Output"),
    Converter(_POOL, _POOL, _on_image(_pool, "X"), "X kernel_size"),
    Converter("matmul matmul_v2 bmm", "matmul bmm", _matmul, "X Y"),
    Converter("mul", "", _mul),
    Converter("", "linear_v2", _linear, "X Y Bias"),
    Converter("einsum", "einsum", lambda c: einsum(c.emit, c.text("equation"), c.inputs("Operands")), "Operands"),
    Converter(
        "lookup_table_v2", "embedding", lambda c: _embedding(c, c.input("Ids")), "Ids W", harmless=_TABLE_TRAINING
    ),
    Converter(
        "lookup_table",
        "",
        lambda c: _embedding(c, compound.without_axes(c.emit, c.input("Ids"), [-1])),
        harmless=_TABLE_TRAINING,
    ),
    Converter("dropout", "dropout", _dropout, "X Seed p", harmless="Seed seed fix_seed"),
)
