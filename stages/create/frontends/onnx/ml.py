"""Converters for the operators of `ai.onnx.ml` that work on tensors of numbers, and advice on the others."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
import onnx

from stages.create.frontends.decompositions import compound
from stages.create.frontends.onnx.files import NO_STRINGS
from stages.create.frontends.onnx.op import Converter, OnnxOp
from stages.create.reading import require_true
from stages.errors import quoted
from stages.ir.dtypes import Array, DType, converted
from stages.ir.sizes import same

DOMAIN = "ai.onnx.ml"
_TRANSFORMS = ("NONE", "LOGISTIC", "SOFTMAX", "SOFTMAX_ZERO", "PROBIT")
_NEARLY_ZERO = 1e-7  # a score that SOFTMAX_ZERO leaves out
_WINITZKI = 0.147  # of the approximation to the inverse error function by which runtimes define PROBIT


def needs_strings(node: onnx.NodeProto, needed: Collection[str]) -> bool:
    """A classifier's scores can be had without its labels."""
    if node.domain != DOMAIN or (node.op_type == "LinearClassifier" and not any(x in needed for x in node.output[:1])):
        return False
    return any(each.strings or each.t.data_type == onnx.TensorProto.STRING for each in node.attribute)


def advice(nodes: Sequence[onnx.NodeProto], needed: Collection[str]) -> Iterator[str]:
    """What to do about those that have no converter."""
    for node in nodes:
        name = node.op_type if node.domain == DOMAIN else ""
        if name == "ZipMap" and node.input:
            yield (
                "ZipMap only puts a tensor into dictionaries: export the model with zipmap=False, "
                f"or ask for the tensor {quoted(node.input[0])} with --outputs (in Python, outputs=)."
            )
        elif name.startswith(("TreeEnsemble", "SVM")):
            yield (
                "Trees and support vector machines must be written as tensor operators first, "
                "as Hummingbird does. Or run this model with ONNX Runtime."
            )
        elif name in ("DictVectorizer", "CastMap"):
            yield "Dictionaries are not supported: export the model with a tensor of features as its input."
        elif needs_strings(node, needed) or node.op_type.startswith(("String", "Regex")):
            yield NO_STRINGS


def _floats(call: OnnxOp, number: int = 0) -> str:
    return call.emit.cast(call.input(number), DType.FLOAT32)


def _table(call: OnnxOp, values: Sequence[float], like: str) -> str:
    return call.emit.constant(converted(np.array(values), call.emit.type(like).dtype))


def _per_feature(call: OnnxOp, name: str, like: str, *default: Sequence[float]) -> str:
    if len(values := call.attr(name, *default)) == 1:
        return call.emit.reshape(_table(call, values, like), ())
    call.emit.require(same(call.shape()[-1], len(values)), f"needs one {name}, or one for each feature")
    return _table(call, values, like)


def _rows(call: OnnxOp, x: str) -> str:
    """A vector is one row of features."""
    return compound.flatten(call.emit, x, int(call.emit.type(x).rank > 1))


def _array_feature_extractor(call: OnnxOp) -> str:
    emit, x = call.emit, call.input() if len(call.shape()) > 1 else _rows(call, call.input())
    return emit("gather", x, emit.reshape(call.input(1), (math.prod(call.shape(1)),)), axis=emit.type(x).rank - 1)


def _scaler(call: OnnxOp) -> str:
    emit = call.emit
    x = call.input() if emit.type(call.input()).dtype is DType.FLOAT64 else _floats(call)
    centred = emit("sub", x, _per_feature(call, "offset", x, [0.0]))
    return emit.cast(emit("mul", centred, _per_feature(call, "scale", x, [1.0])), DType.FLOAT32)


def _normalizer(call: OnnxOp) -> str:
    emit, x, kind, axes = call.emit, _floats(call), call.attr("norm", "MAX"), (call.axis(-1),)
    if kind == "MAX":
        norm = emit("reduce_max", x, axes=axes)
    elif kind == "L1":
        norm = emit("reduce_sum", emit("abs", x), axes=axes)
    elif kind == "L2":
        norm = emit("sqrt", emit("reduce_sum", emit("mul", x, x), axes=axes))
    else:
        call.malformed(f"has {kind!r} as its norm")
    return emit("div", x, emit("select", emit("equal", norm, emit.scalar(0, x)), emit.scalar(1, x), norm))


def _binarizer(call: OnnxOp) -> str:
    emit, dtype = call.emit, call.emit.type(call.input()).dtype
    x = emit.cast(call.input(), dtype.compute if dtype.is_float else DType.FLOAT64)
    return emit.cast(emit("greater", x, emit.scalar(call.attr("threshold", 0.0), x)), dtype)


def _imputer(call: OnnxOp) -> str:
    emit, x = call.emit, call.input()
    kind, other = ("float", "int64") if emit.type(x).dtype.is_float else ("int64", "float")
    call.attr(f"replaced_value_{other}", None), call.attr(f"imputed_value_{other}s", None)
    replaced = call.attr(f"replaced_value_{kind}", 0)
    is_missing = emit("is_nan", x) if math.isnan(replaced) else emit("equal", x, emit.scalar(replaced, x))
    return emit("select", is_missing, _per_feature(call, f"imputed_value_{kind}s", x), x)


def _feature_vectorizer(call: OnnxOp) -> str:
    """Each input is cut, or filled with zeros, to its number of features."""
    emit, parts = call.emit, []
    for number, count in zip(range(len(call.inputs)), call.attr("inputdimensions"), strict=True):
        x = _rows(call, _floats(call, number))
        parts.append(emit("pad", x, emit.scalar(0, x), before=(0, 0), after=(0, count - emit.type(x).shape[1])))
    return emit("concat", *parts, axis=1)


def _matches(call: OnnxOp, x: str, keys: Sequence[float]) -> str:
    """Along a new last axis, whether an element is each key."""
    emit, table = call.emit, _table(call, keys, x)
    column = emit.reshape(x, (*call.shape(), 1))
    matches = emit("equal", column, table)
    if any(map(math.isnan, keys)):
        return emit("bitwise_or", matches, emit("bitwise_and", emit("is_nan", column), emit("is_nan", table)))
    return matches


def _one_hot_encoder(call: OnnxOp) -> str:
    emit, rank = call.emit, len(call.shape())
    matches = _matches(call, emit.cast(call.input(), DType.INT64), call.attr("cats_int64s"))
    if not call.attr("zeros", 1):
        are_known = emit("reduce_all", emit("reduce_any", matches, axes=(rank,)), axes=tuple(range(rank + 1)))
        require_true(emit, are_known, "was given a category that it does not know")
    return emit.cast(matches, DType.FLOAT32)


def _label_encoder(call: OnnxOp) -> str:
    """Of equal keys, the last counts."""
    emit, rank = call.emit, len(call.shape())

    def listed(role: str) -> Array:
        forms = {"tensor": None, "int64s": np.int64, "floats": np.float32}
        given = [
            np.asarray(each, forms[form]) for form in forms if (each := call.attr(f"{role}_{form}", None)) is not None
        ]
        return given[0].ravel() if len(given) == 1 else call.malformed(f"needs one list of {role}")

    keys, values = listed("keys"), listed("values")
    if len(keys) != len(values) or keys.dtype != emit.type(call.input()).dtype.numpy:
        call.malformed("needs keys of its input's dtype, and a value for each")
    call.attr("default_string", None)
    defaults = call.attr("default_int64", -1), call.attr("default_float", -0.0)
    default = np.asarray(call.attr("default_tensor", defaults[values.dtype.kind == "f"])).astype(values.dtype)
    numbers = emit.constant(np.arange(1, len(keys) + 1, dtype=np.int32))
    found = emit("select", _matches(call, call.input(), keys.tolist()), numbers, emit.scalar(0, numbers))
    last = compound.reduce(emit, "reduce_max", found, [rank], keepdims=False)
    return emit("gather", emit.constant(np.concatenate([default.reshape(1), values])), last, axis=0)


def _scores(call: OnnxOp, count: int) -> str:
    emit, x = call.emit, _rows(call, _floats(call))
    weights, intercepts = np.array(call.attr("coefficients"), np.float32), call.attr("intercepts", ())
    if count < 1 or weights.size % count or len(intercepts) not in (0, count) or len(call.shape()) > 2:
        call.malformed(f"needs rows of features, and coefficients and intercepts for {count} scores")
    scores = compound.matmul(emit, x, emit.constant(np.ascontiguousarray(weights.reshape(count, -1).T)))
    return emit("add", scores, _table(call, intercepts, x)) if intercepts else scores


def _transform(call: OnnxOp) -> str:
    name: str = call.attr("post_transform", "NONE")
    return name if name in _TRANSFORMS else call.malformed(f"has {name!r} as its post_transform")


def _probit(call: OnnxOp, chance: str) -> str:
    emit = call.emit

    def apply(op: str, x: str, value: float) -> str:
        return emit(op, x, emit.scalar(value, x))

    x = apply("sub", apply("mul", chance, 2), 1)
    log = emit("log", emit("mul", emit("sub", emit.scalar(1, x), x), apply("add", x, 1)))
    middle = apply("add", apply("mul", log, 0.5), 2 / (math.pi * _WINITZKI))
    root = emit("sqrt", emit("sub", emit("mul", middle, middle), apply("div", log, _WINITZKI)))
    return emit("mul", emit("sign", x), emit("sqrt", apply("mul", apply("maximum", emit("sub", root, middle), 0), 2)))


def _transformed(call: OnnxOp, scores: str, transform: str) -> str:
    emit = call.emit
    if transform == "SOFTMAX_ZERO":
        is_zero = emit("less_equal", emit("abs", scores), emit.scalar(_NEARLY_ZERO, scores))
        scores = emit("select", is_zero, emit.scalar(-math.inf, scores), scores)
    if transform.startswith("SOFTMAX"):
        return emit("softmax", scores, axes=(1,))
    if transform == "LOGISTIC":
        return emit("sigmoid", scores)
    return _probit(call, scores) if transform == "PROBIT" else scores


def _linear_regressor(call: OnnxOp) -> str:
    """As in ONNX Runtime, only PROBIT changes a lone target."""
    targets, transform = call.attr("targets", 1), _transform(call)
    return _transformed(call, _scores(call, targets), transform if targets > 1 or transform == "PROBIT" else "NONE")


def _linear_classifier(call: OnnxOp) -> list[str]:
    """With one score for two classes, that is the second's, and the first gets the rest of 1."""
    emit, transform, labels = call.emit, _transform(call), call.attr("classlabels_ints", ())
    call.attr("multi_class", 0)  # it says how the model was trained
    classes = len(call.attr("classlabels_strings", ()) or labels)
    count = len(call.attr("intercepts", ())) or len(call.attr("coefficients")) // call.shape()[-1]
    if classes != max(count, 2):
        call.malformed(f"has {classes} labels for {count} scores")
    scores = _scores(call, count)
    if count > 1:
        best = emit("argmax", scores, axes=(1,), last=False)
    else:
        best = emit.cast(emit("greater", scores, emit.scalar(0, scores)), DType.INT64)
        first = emit("neg", scores) if transform == "LOGISTIC" else emit("sub", emit.scalar(1, scores), scores)
        scores = emit("concat", first, scores, axis=1)
        transform = "NONE" if transform.startswith("SOFTMAX") else transform
    # Where the labels are strings, nothing needs this output.
    table = emit.constant(np.array(labels or range(classes), np.int64))
    return [
        emit("gather", table, compound.without_axes(emit, best, [1]), axis=0),
        _transformed(call, scores, transform),
    ]


CONVERTERS: Mapping[str, Converter] = {
    f"{DOMAIN}.{name}": converter
    for name, converter in {
        "ArrayFeatureExtractor": _array_feature_extractor,
        "Binarizer": _binarizer,
        "FeatureVectorizer": _feature_vectorizer,
        "Imputer": _imputer,
        "LabelEncoder": _label_encoder,
        "LinearClassifier": _linear_classifier,
        "LinearRegressor": _linear_regressor,
        "Normalizer": _normalizer,
        "OneHotEncoder": _one_hot_encoder,
        "Scaler": _scaler,
    }.items()
}
