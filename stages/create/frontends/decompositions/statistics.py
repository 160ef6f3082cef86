"""Reductions, normalisations and losses that front ends offer as one, and that are several nodes of a graph."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence

from stages.create.builder import GraphBuilder
from stages.create.frontends.decompositions import compound
from stages.ir.dtypes import DType
from stages.ir.graph import Shape, TensorType
from stages.ir.sizes import is_open

_Step = Callable[[GraphBuilder, str], str]

# What is done to each element before a sum, and to the sum after it.
_SUMS: Mapping[str, tuple[_Step, str | None]] = {
    "reduce_l1": (lambda emit, x: emit("abs", x), None),
    "reduce_l2": (lambda emit, x: emit("mul", x, x), "sqrt"),
    "reduce_sum_square": (lambda emit, x: emit("mul", x, x), None),
    "reduce_log_sum": (lambda emit, x: x, "log"),
}
_THROUGH_FLOATS = ("reduce_l2", "reduce_log_sum", "reduce_log_sum_exp")


def reduce(emit: GraphBuilder, op: str, x: str, axes: Sequence[int] | None, keepdims: bool) -> str:
    """Any reduction of ONNX's. One of integers whose exact result is no integer is truncated."""
    type = emit.type(x)
    wide = DType.FLOAT64 if type.dtype.is_integer and op in _THROUGH_FLOATS else type.dtype.compute
    if op == "reduce_mean" and type.dtype.is_integer:
        wide = DType.INT64 if type.dtype.is_signed else DType.UINT64
        y = compound.reduce(emit, "reduce_sum", emit.cast(x, wide), axes, True)
        y = emit(
            "div",
            y,
            emit.scalar(math.prod(a for a, b in zip(type.shape, emit.type(y).shape, strict=True) if a != b), y),
        )
    elif op in _SUMS:
        term, finish = _SUMS[op]
        y = compound.reduce(emit, "reduce_sum", term(emit, emit.cast(x, wide)), axes, True)
        y = emit(finish, y) if finish else y
    else:
        y = compound.reduce(emit, op, emit.cast(x, wide) if op in _THROUGH_FLOATS else x, axes, True)
    y = emit.cast(y, type.dtype)
    return y if keepdims else compound.without_axes(emit, y, range(type.rank) if axes is None else axes)


def place_of(emit: GraphBuilder, op: str, x: str, axis: int, keepdims: bool, last: bool) -> str:
    y = emit(op, x, axes=(axis,), last=last)
    return y if keepdims else compound.without_axes(emit, y, [axis])


def hardmax(emit: GraphBuilder, x: str, axis: int) -> str:
    type = emit.type(x)
    if not type.size:
        return x
    places = emit.positions(type.shape[axis], axis, type.rank)
    return emit.cast(emit("equal", places, emit("argmax", x, axes=(axis,), last=False)), type.dtype)


def moments(emit: GraphBuilder, x: str, axes: Shape) -> tuple[str, str]:
    """The mean and the population's variance, in the dtype in which `x` is computed."""
    x = emit.widen(x)
    mean = emit("reduce_mean", x, axes=axes)
    centred = emit("sub", x, mean)
    return mean, emit("reduce_mean", emit("mul", centred, centred), axes=axes)


def inverse_deviation(emit: GraphBuilder, variance: str, epsilon: float) -> str:
    return emit("div", emit.scalar(1, variance), emit("sqrt", emit("add", variance, emit.scalar(epsilon, variance))))


def _per_channel(emit: GraphBuilder, op: str, x: str, *vectors: str) -> list[str]:
    """Vectors with a value for each channel, shaped to broadcast against `x`."""
    shape = emit.type(x).shape
    if len(shape) < 2 or not all(emit.agree(emit.type(each).shape, shape[1:2]) for each in vectors):
        raise emit.refusal(op, "it needs a batch and a channel axis, and one value for each channel", x, *vectors)
    return [compound.per_channel(emit, each, len(shape)) for each in vectors]


def _all_but_channels(type: TensorType) -> Shape:
    return (0, *range(2, type.rank))


def instance_norm(emit: GraphBuilder, x: str, *affine: str, epsilon: float) -> str:
    shaped = _per_channel(emit, "instance_norm", x, *affine)
    return emit("layer_norm", x, *shaped, axes=tuple(range(2, emit.type(x).rank)), epsilon=epsilon)


def group_norm(emit: GraphBuilder, x: str, *affine: str, groups: int, epsilon: float) -> str:
    """The scale and the bias have a value for each channel or for each group."""
    shape = emit.type(x).shape
    if len(shape) < 2 or groups < 1 or not emit.agree([shape[1] % groups], [0]):
        raise emit.refusal("group_norm", f"its channels do not divide into {groups} groups", x)
    if not all((own := emit.type(each).shape) == (groups,) or emit.agree(own, shape[1:2]) for each in affine):
        raise emit.refusal("group_norm", "it needs one value for each channel", x, *affine)
    shape = emit.type(x).shape
    shaped = [emit.reshape(each, (groups, emit.type(each).size // groups, 1)) for each in affine]
    grouped = emit.reshape(x, (shape[0], groups, shape[1] // groups, math.prod(shape[2:])))
    return emit.reshape(emit("layer_norm", grouped, *shaped, axes=(2, 3), epsilon=epsilon), shape)


def batch_moments(emit: GraphBuilder, x: str) -> list[str]:
    """The mean and the variance of each channel."""
    _per_channel(emit, "batch_norm", x)
    type = emit.type(x)
    return [emit.reshape(each, type.shape[1:2]) for each in moments(emit, x, _all_but_channels(type))]


def batch_norm_grad(
    emit: GraphBuilder, grad: str, x: str, scale: str, mean: str, variance: str, epsilon: float, training: bool
) -> list[str]:
    """The gradients of the input, the scale and the bias."""
    type, parameters = emit.type(x), emit.type(scale)
    if (
        not emit.agree(emit.type(grad).shape, type.shape)
        or emit.type(grad).dtype is not type.dtype
        or not type.dtype.is_float
    ):
        raise emit.refusal("batch_norm_grad", "the gradient must be floating point and like the input", grad, x)
    vectors = _per_channel(emit, "batch_norm_grad", x, scale, mean, variance)
    grad, x, scale, mean, variance = (emit.cast(each, type.dtype.compute) for each in (grad, x, *vectors))
    inverse, axes = inverse_deviation(emit, variance, epsilon), _all_but_channels(type)

    def normalised() -> str:
        """Anew for each reader, so that it fuses with both and is never stored."""
        return emit("mul", emit("sub", x, mean), inverse)

    of_scale = emit("reduce_sum", emit("mul", grad, normalised()), axes=axes)
    of_bias = emit("reduce_sum", grad, axes=axes)
    if training:
        through_moments = emit("add", emit("mul", normalised(), of_scale), of_bias)
        if is_open(count := math.prod(type.shape[axis] for axis in axes)):
            share = emit("div", emit.scalar(1, x), emit.scalar(count, x))
        else:
            share = emit.scalar(1 / max(count, 1), x)
        grad = emit("sub", grad, emit("mul", through_moments, share))
    of_x = emit.cast(emit("mul", grad, emit("mul", scale, inverse)), type.dtype)
    return [of_x, *(emit.reshape(emit.cast(each, parameters.dtype), parameters.shape) for each in (of_scale, of_bias))]


def nll_loss(
    emit: GraphBuilder, scores: str, labels: str, weights: str | None, reduction: str, ignore_index: int | None
) -> str:
    """`scores` are logarithms of probabilities, with the classes along axis 1."""
    type, shape = emit.type(scores), emit.type(labels).shape
    if reduction not in ("none", "sum", "mean"):
        raise emit.refusal("nll_loss", f'the reduction must be "none", "sum" or "mean", not {reduction!r}', scores)
    if (
        type.rank < 2
        or not emit.agree(shape, type.shape[:1] + type.shape[2:])
        or not emit.type(labels).dtype.is_integer
    ):
        raise emit.refusal("nll_loss", "it needs an integer label for each position of all axes but 1", scores, labels)
    if weights:
        _per_channel(emit, "nll_loss", scores, weights)
    labels, ignored = emit.cast(labels, DType.INT64), None
    if ignore_index is not None:
        ignored = emit("equal", labels, emit.scalar(ignore_index, labels))
        labels = emit("select", ignored, emit.scalar(0, labels), labels)

    def total(x: str) -> str:
        return compound.reduce(emit, "reduce_sum", x, None, False)

    def counted(x: str) -> str:
        return emit("select", ignored, emit.scalar(0, x), x) if ignored else x

    picked = emit("gather_elements", scores, emit.reshape(labels, (shape[0], 1, *shape[1:])), axis=1)
    loss = emit("neg", emit.widen(emit.reshape(picked, shape)))
    if weights:
        weight = emit.cast(emit("gather", weights, labels, axis=0), type.dtype.compute)
        loss = emit("mul", loss, weight)
    else:
        weight = emit.scalar(1 if ignored else math.prod(shape), loss)
    loss = counted(loss) if reduction == "none" else total(counted(loss))
    return emit.cast(emit("div", loss, total(counted(weight))) if reduction == "mean" else loss, type.dtype)
