import numpy as np
import pytest

import pipeline
from stages.errors import PipelineError
from tests.support.microsoft_models import Case, Given, full_range, integers, whole

CALLS = {"b": 2, "s": 9}, {"b": 1, "s": 3}
SCALES = np.float32([0.0371, 0.0523, 0.0617])


def cases(dtype):
    x, image, last = (full_range(shape, dtype) for shape in (("b", "s", 12), ("b", 4, "s", 7), ("b", "s", 7, 4)))
    a, b, c = zip(SCALES, (np.array([131, 90, 117]) + np.iinfo(dtype).min).astype(dtype), strict=True)
    probabilities = np.float32(1 / 256), np.array(np.iinfo(dtype).min, dtype)
    window = {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 0, 1, 1]}
    # Weights of 7 bits, since ONNX Runtime saturates with larger ones on some processors.
    filters = integers(6, 2, 3, 2, most=63), np.float32([1, 2, 3, 4, 5, 6]) / 997, np.zeros(6, np.int8)
    convolution = *a, *filters, *c, integers(6, dtype="int32", most=3000)
    return {
        "Add": Case("QLinearAdd", x, *a, full_range(("s", 1), dtype), *b, *c),
        "Add a constant": Case("QLinearAdd", x, *a, integers(12, dtype=dtype), *b, *c),
        "Mul": Case("QLinearMul", x, *a, x, *b, *c),
        "Sigmoid": Case("QLinearSigmoid", x, *a, *probabilities),
        "LeakyRelu": Case("QLinearLeakyRelu", x, *a, *c, alpha=0.3),
        "LeakyRelu with no zero points": Case("QLinearLeakyRelu", x, a[0], None, c[0], None),
        "Softmax": Case("QLinearSoftmax", x, *a, *probabilities, attributes={"opset": 13}, axis=1),
        "Softmax of a matrix": Case("QLinearSoftmax", x, *a, *probabilities, attributes={"opset": 11}, axis=1),
        "Softmax by default": Case("QLinearSoftmax", x, *a, *probabilities, attributes={"opset": 11}),
        "Where": Case("QLinearWhere", whole(("s", 12), 0, 1, "bool"), x, *a, x, *b, *c),
        "Concat": Case("QLinearConcat", *c, x, *a, x, *c, full_range(("b", 2, 12), dtype), *b, axis=-2),
        "AveragePool": Case("QLinearAveragePool", image, *a, *c, **window, count_include_pad=1),
        "AveragePool last": Case("QLinearAveragePool", last, *a, *c, **window, channels_last=1, ceil_mode=1),
        "GlobalAveragePool": Case("QLinearGlobalAveragePool", image, *c, *a),
        "GlobalAveragePool last": Case("QLinearGlobalAveragePool", last, *c, *a, channels_last=1),
        "MaxPool": Case("NhwcMaxPool", last, **window),
        "Conv": Case("QLinearConv", image, *convolution, group=2, **window),
        "Conv last": Case("QLinearConv", last, *convolution, group=2, channels_last=1, **window),
    }


CASES = {dtype: cases(dtype) for dtype in ("uint8", "int8")}


@pytest.mark.parametrize("name", CASES["uint8"])
@pytest.mark.parametrize("dtype", CASES)
def test_operators_agree_with_onnxruntime_at_any_size(dtype, name):
    CASES[dtype][name].check(*CALLS)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint16"])
def test_the_domains_own_conversions_agree_with_onnxruntime(dtype):
    zeros = np.array([3, 100, 250], dtype)
    Case("QuantizeLinear", ("b", "s", 3), SCALES / 9, zeros, axis=2).check(*CALLS)
    Case("DequantizeLinear", full_range(("b", 3, "s"), dtype), SCALES, zeros).check(*CALLS)


def test_a_mean_is_that_of_the_floats():
    def mean(x):
        floats = (x.astype(float) - 131) * SCALES[2]
        return [np.clip(np.rint(floats.mean((0, 2)) / SCALES[0]) + 90, 0, 255)]

    operands = full_range(("b", "s", 12)), SCALES[2], np.uint8(131), SCALES[0], np.uint8(90)
    Case("QLinearReduceMean", *operands, axes=[0, -1], keepdims=0).check(*CALLS, truth=mean)


def test_scales_may_come_with_the_call():
    scale, zero = (
        Given((), draw=lambda random, shape, sizes: random.uniform(0.03, 0.05, shape)),
        whole((), 9, 99, "uint8"),
    )
    x = full_range(("b", "s"))
    Case("QLinearAdd", x, scale, zero, x, scale, zero, scale, zero).check(*CALLS)


X, ONE = full_range((2, 3)), (SCALES[0], np.uint8(1))


@pytest.mark.parametrize(
    ("case", "words"),
    [
        (Case("QLinearSigmoid", X, SCALES, None, *ONE), "needs one element in input 1"),
        (Case("QLinearConcat", *ONE, X, SCALES[0], axis=0), "a zero point for its result, and for each tensor"),
        (Case("QLinearSoftmax", X, *ONE, *ONE), "lacks the attribute opset"),
        (Case("NhwcMaxPool", X, kernel_shape=[2]), "at least 3 axes"),
    ],
)
def test_a_malformed_node_is_refused(case, words):
    with pytest.raises(PipelineError, match=words):
        pipeline.compile(case.model)
