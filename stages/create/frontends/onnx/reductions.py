"""Converters for reductions, normalisations and losses."""

from __future__ import annotations

from collections.abc import Mapping

from stages.create.frontends.decompositions import compound, statistics
from stages.create.frontends.onnx.files import dtype_of
from stages.create.frontends.onnx.op import Converter, OnnxOp
from stages.ir.dtypes import DType
from stages.ir.graph import Shape

_REDUCTIONS = {
    "ReduceL1": "reduce_l1",
    "ReduceL2": "reduce_l2",
    "ReduceLogSum": "reduce_log_sum",
    "ReduceLogSumExp": "reduce_log_sum_exp",
    "ReduceMax": "reduce_max",
    "ReduceMean": "reduce_mean",
    "ReduceMin": "reduce_min",
    "ReduceProd": "reduce_prod",
    "ReduceSum": "reduce_sum",
    "ReduceSumSquare": "reduce_sum_square",
}


def _reduction(op: str) -> Converter:
    def convert(call: OnnxOp) -> str:
        axes, keepdims = [call.axis(axis) for axis in call.ints("axes", 1, ())], bool(call.attr("keepdims", 1))
        # Over no axes nothing is summed, but the square or the logarithm is still taken.
        over_none = call.attr("noop_with_empty_axes", 0)
        return statistics.reduce(call.emit, op, call.input(), axes if axes or over_none else None, keepdims)

    return convert


def _place_of(op: str) -> Converter:
    def convert(call: OnnxOp) -> str:
        keepdims, last = bool(call.attr("keepdims", 1)), bool(call.attr("select_last_index", 0))
        return statistics.place_of(call.emit, op, call.input(), call.axis(call.attr("axis", 0)), keepdims, last)

    return convert


def _softmax_axes(call: OnnxOp) -> Shape:
    # Before opset 13 these work on the input flattened to a matrix at the axis.
    axis = call.axis(call.attr("axis", -1 if call.opset >= 13 else 1))
    return (axis,) if call.opset >= 13 else tuple(range(axis, len(call.shape())))


def _hardmax(call: OnnxOp) -> str:
    emit, axes = call.emit, _softmax_axes(call)
    if len(axes) == 1:
        return statistics.hardmax(emit, call.input(), axes[0])
    return emit.reshape(statistics.hardmax(emit, compound.flatten(emit, call.input(), axes[0]), 1), call.shape())


def _batch_norm(call: OnnxOp) -> list[str]:
    emit, momentum, epsilon = call.emit, call.attr("momentum", 0.9), call.attr("epsilon", 1e-5)
    x, scale, bias, *running = (call.input(number) for number in range(5))
    if call.opset < 14 and call.output_count > 1:
        call.unsupported("training mode before opset 14")
    if call.opset < 9 and not call.attr("spatial", 1) and len(shape := call.shape(1)) > 1:
        # Each element of an item has statistics of its own, as if it were a channel.
        if not emit.agree(call.shape()[1:], shape):
            call.malformed("needs statistics for each element of an item")
        flat = (emit.reshape(each, (emit.type(scale).size,)) for each in (scale, bias, *running))
        return [emit.reshape(emit("batch_norm", compound.flatten(emit, x, 1), *flat, epsilon=epsilon), call.shape())]
    if not call.attr("training_mode", 0):
        return [emit("batch_norm", x, scale, bias, *running, epsilon=epsilon)]

    def updated(old: str, new: str) -> str:
        wide = emit.widen(old)
        kept = emit("mul", wide, emit.scalar(momentum, wide))
        added = emit("mul", emit.cast(new, emit.type(wide).dtype), emit.scalar(1 - momentum, wide))
        return emit.cast(emit("add", kept, added), emit.type(old).dtype)

    moments = statistics.batch_moments(emit, x)
    running = list(map(updated, running, moments))
    return [emit("batch_norm", x, scale, bias, *moments, epsilon=epsilon), *running]


def stashed(call: OnnxOp) -> tuple[str, DType]:
    """The input, at least as precise as the attribute `stash_type` asks, and that type."""
    stash = dtype_of(call.attr("stash_type", 1), f"the attribute stash_type of {call.label}")
    return call.emit.cast(call.input(), stash) if stash is DType.FLOAT64 else call.input(), stash


def trailing_axes(call: OnnxOp) -> Shape:
    rank, axis = len(call.shape()), call.attr("axis", -1)
    return () if axis == rank else tuple(range(call.axis(axis), rank))


def _layer_norm(call: OnnxOp) -> list[str]:
    emit, axes, epsilon = call.emit, trailing_axes(call), call.attr("epsilon", 1e-5)
    x, stash = stashed(call)
    saved = []
    if call.output_count > 1:
        mean, variance = statistics.moments(emit, x, axes)
        saved = [emit.cast(each, stash) for each in (mean, statistics.inverse_deviation(emit, variance, epsilon))]
    y = emit("layer_norm", x, call.input(1), *filter(None, [call.optional(2)]), axes=axes, epsilon=epsilon)
    return [emit.cast(y, emit.type(call.input()).dtype), *saved]


def rms_norm(call: OnnxOp) -> str:
    emit, scale = call.emit, call.input(1)
    x, result = stashed(call)[0], emit.type(scale).dtype
    x = emit.cast(x, result) if result.itemsize > emit.type(x).dtype.itemsize else x
    return emit.cast(emit("rms_norm", x, scale, axes=trailing_axes(call), epsilon=call.attr("epsilon", 1e-5)), result)


def _group_norm(call: OnnxOp) -> str:
    groups, epsilon = call.attr("num_groups"), call.attr("epsilon", 1e-5)
    y = statistics.group_norm(call.emit, stashed(call)[0], call.input(1), call.input(2), groups=groups, epsilon=epsilon)
    return call.emit.cast(y, call.emit.type(call.input()).dtype)


def _instance_norm(call: OnnxOp) -> str:
    return statistics.instance_norm(call.emit, *map(call.input, range(3)), epsilon=call.attr("epsilon", 1e-5))


def _mean_variance_norm(call: OnnxOp) -> str:
    emit, x = call.emit, call.emit.widen(call.input())
    axes = tuple(sorted({call.axis(axis) for axis in call.attr("axes", (0, 2, 3))} or range(len(call.shape()))))
    mean, variance = statistics.moments(emit, x, axes)
    deviation = emit("add", emit("sqrt", variance), emit.scalar(call.attr("epsilon", 1e-9), x))
    return emit.cast(emit("div", emit("sub", x, mean), deviation), emit.type(call.input()).dtype)


def _lp_norm(call: OnnxOp) -> str:
    return call.emit("lp_norm", call.input(), axes=(call.axis(call.attr("axis", -1)),), p=call.attr("p", 2))


def _lrn(call: OnnxOp) -> str:
    attrs = {name: call.attr(name, default) for name, default in (("alpha", 1e-4), ("beta", 0.75), ("bias", 1.0))}
    return call.emit("lrn", call.input(), size=call.attr("size"), **attrs)


def _nll_loss(call: OnnxOp, scores: str) -> str:
    reduction, ignore_index = call.attr("reduction", "mean"), call.attr("ignore_index", None)
    return statistics.nll_loss(call.emit, scores, call.input(1), call.optional(2), reduction, ignore_index)


def _cross_entropy_loss(call: OnnxOp) -> list[str]:
    scores = call.emit("log_softmax", call.input(), axes=(call.axis(1),))
    return [_nll_loss(call, scores), scores]


CONVERTERS: Mapping[str, Converter] = {
    **{name: _reduction(op) for name, op in _REDUCTIONS.items()},
    "ArgMax": _place_of("argmax"),
    "ArgMin": _place_of("argmin"),
    "BatchNormalization": _batch_norm,
    "GroupNormalization": _group_norm,
    "Hardmax": _hardmax,
    "InstanceNormalization": _instance_norm,
    "LRN": _lrn,
    "LayerNormalization": _layer_norm,
    "LogSoftmax": lambda call: call.emit("log_softmax", call.input(), axes=_softmax_axes(call)),
    "LpNormalization": _lp_norm,
    "MeanVarianceNormalization": _mean_variance_norm,
    "NegativeLogLikelihoodLoss": lambda call: _nll_loss(call, call.input()),
    "RMSNormalization": rms_norm,
    "Softmax": lambda call: call.emit("softmax", call.input(), axes=_softmax_axes(call)),
    "SoftmaxCrossEntropyLoss": _cross_entropy_loss,
}
