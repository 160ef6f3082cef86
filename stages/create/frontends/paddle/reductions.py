"""Converters for reductions, softmax and the normalisations."""

from __future__ import annotations

from collections.abc import Callable

from stages.create.frontends.decompositions import arranging, compound, serial, statistics
from stages.create.frontends.paddle.op import Converter, PaddleOp
from stages.ir.dtypes import DType
from stages.ir.graph import Shape


def _reduction(op: str) -> Callable[[PaddleOp], str]:
    def convert(call: PaddleOp) -> str:
        emit, type = call.emit, call.emit.type(call.input())
        axes, everything = call.ints("axis dim", (0,)), call.flag("reduce_all")
        # Sums of small integers would soon overflow.
        widens = op == "reduce_sum" and type.dtype in (DType.BOOL, DType.INT32)
        usual = DType.BOOL if op in ("reduce_all", "reduce_any") else DType.INT64 if widens else type.dtype
        x = emit.cast(call.input(), call.dtype("out_dtype dtype", usual))
        chosen = None if everything or not axes or not type.rank else list(map(call.axis, axes))
        return statistics.reduce(emit, op, x, chosen, call.flag("keepdim keep_dim"))

    return convert


def _p_norm(call: PaddleOp) -> str:
    order, axis = call.number("porder", 2), call.axis(call.integer("axis", -1))
    if order not in (1, 2):
        call.unsupported(f"a norm of order {order}")
    axes = None if call.flag("asvector") else [axis]
    return statistics.reduce(call.emit, f"reduce_l{order:.0f}", call.input(), axes, call.flag("keepdim"))


def _flat_or_along(call: PaddleOp) -> tuple[str, int]:
    """The operand and the axis to work along."""
    x, axis = call.input(), call.integer("axis", -1)
    if call.flag("flatten") or not call.shape():
        return call.emit.reshape(x, (call.emit.type(x).size,)), 0
    return x, call.axis(axis)


def _place_of(op: str) -> Callable[[PaddleOp], str]:
    def convert(call: PaddleOp) -> str:
        emit, keepdims = call.emit, call.flag("keepdims")
        places = statistics.place_of(emit, op, *_flat_or_along(call), keepdims, last=False)
        places = emit.reshape(places, (1,) * len(call.shape())) if keepdims and call.flag("flatten") else places
        return emit.cast(places, call.dtype("dtype", DType.INT64))

    return convert


def _cumsum(call: PaddleOp) -> str:
    x, axis = _flat_or_along(call)
    return call.emit("cumsum", x, axis=axis, exclusive=call.flag("exclusive"), reverse=call.flag("reverse"))


def _top_k(call: PaddleOp) -> tuple[str, str]:
    count, axis = call.integer("K k", 1), call.axis(call.integer("axis", -1))
    return serial.top_k(call.emit, call.input(), count, axis, call.flag("largest", True))


def _softmax(op: str) -> Callable[[PaddleOp], str]:
    return lambda call: call.emit(op, call.input(), axes=(call.axis(call.integer("axis", -1)),))


def _affine(call: PaddleOp, shape: Shape) -> list[str]:
    """The scale and the bias in this shape. A bias that comes alone gets a scale of 1."""
    emit, scale, bias = call.emit, call.optional("Scale"), call.optional("Bias")
    if bias and not scale:
        scale = arranging.broadcast(emit, emit.scalar(1, bias), shape)
    return [emit.reshape(each, shape) for each in (scale, bias) if each]


def _batch_norm(call: PaddleOp) -> str:
    emit, mean = call.emit, call.input("Mean")
    is_test, trains = call.flag("is_test"), call.flag("trainable_statistics")
    if not call.flag("use_global_stats") and (trains or not is_test):
        call.unsupported("the statistics of its batch, as in training (call eval() before saving the model)")
    scale, bias = (
        call.optional(slot) or arranging.broadcast(emit, emit.scalar(neutral, mean), call.shape("Mean"))
        for slot, neutral in (("Scale", 1), ("Bias", 0))
    )
    operands, epsilon = (scale, bias, mean, call.input("Variance")), call.number("epsilon", 1e-5)
    return call.channels_first("X", lambda x: emit("batch_norm", x, *operands, epsilon=epsilon))


def _layer_norm(call: PaddleOp) -> str:
    first = call.axis(call.integer("begin_norm_axis", 1))
    axes, affine = tuple(range(first, len(call.shape()))), _affine(call, call.shape()[first:])
    return call.emit("layer_norm", call.input(), *affine, axes=axes, epsilon=call.number("epsilon", 1e-5))


def _by_channel(norm: Callable[..., str], *counts: str) -> Callable[[PaddleOp], str]:
    def convert(call: PaddleOp) -> str:
        keywords = {name: call.integer(name) for name in counts} | {"epsilon": call.number("epsilon", 1e-5)}
        emit = call.emit
        return call.channels_first("X", lambda x: norm(emit, x, *_affine(call, emit.type(x).shape[1:2]), **keywords))

    return convert


def _affine_channel(call: PaddleOp) -> str:
    emit = call.emit
    scale, bias = (compound.per_channel(emit, call.input(slot), len(call.shape())) for slot in ("Scale", "Bias"))
    return call.channels_first("X", lambda x: emit("add", emit("mul", x, scale), bias))


_AFFINE = "X Scale Bias"

CONVERTERS = (
    *(
        Converter(f"reduce_{name}", name, _reduction(f"reduce_{name}"), "X axis", harmless="in_dtype")
        for name in ("sum", "mean", "max", "min", "prod", "all", "any")
    ),
    Converter("mean", "mean_all", lambda c: statistics.reduce(c.emit, "reduce_mean", c.input(), None, False)),
    Converter("p_norm", "p_norm", _p_norm, harmless="epsilon"),  # only its gradient has one
    Converter("arg_max", "argmax", _place_of("argmax"), "X axis"),
    Converter("arg_min", "argmin", _place_of("argmin"), "X axis"),
    Converter("cumsum", "cumsum", _cumsum, "X axis"),
    Converter("top_k top_k_v2", "topk", _top_k, "X k", "Out Indices", harmless="sorted"),
    Converter("softmax", "softmax", _softmax("softmax"), harmless="data_format"),
    Converter("log_softmax", "log_softmax", _softmax("log_softmax")),
    Converter(
        "batch_norm sync_batch_norm",
        "batch_norm sync_batch_norm",
        _batch_norm,
        "X Mean Variance Scale Bias",
        "Y",
        harmless="momentum MomentumTensor",
    ),
    Converter("layer_norm", "layer_norm", _layer_norm, _AFFINE, "Y"),
    Converter("group_norm", "group_norm", _by_channel(statistics.group_norm, "groups"), _AFFINE, "Y"),
    Converter("instance_norm", "instance_norm", _by_channel(statistics.instance_norm), _AFFINE, "Y"),
    Converter("affine_channel", "affine_channel", _affine_channel, _AFFINE),
)
