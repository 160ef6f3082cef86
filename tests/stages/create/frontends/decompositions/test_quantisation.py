import numpy as np
import pytest

import pipeline
from tests.support.kernels import computed, graph_of, normal
from tests.support.onnx_models import OnnxBuilder, onnxruntime_outputs

GROUPINGS = {
    "tensor": ((), {}),
    "axis": ((10,), {"axis": -2}),
    "blocks": ((3, 2, 19), {"axis": 1, "block_size": 5}),
    "ragged blocks": ((3, 10, 3), {"axis": 2, "block_size": 8}),
}


def assert_same_as_onnxruntime(model, inputs):
    results = pipeline.compile(model).run(inputs)
    for name, expected in onnxruntime_outputs(model, inputs).items():
        np.testing.assert_array_equal(results[name], expected, strict=True)


@pytest.mark.parametrize(("grouping", "dtype"), list(zip(GROUPINGS, ["int8", "uint8", "int16", "uint8"], strict=True)))
def test_quantising_and_restoring_agree_with_onnxruntime(grouping, dtype):
    (shape, attributes), b = GROUPINGS[grouping], OnnxBuilder(21)
    scale, zero = np.float32(b.random.uniform(0.005, 0.05, shape)), b.random.integers(0, 100, shape).astype(dtype)
    quantised = b("QuantizeLinear", b.input("x", (3, 10, 19)), scale, zero, **attributes)
    model = b.model(quantised, b("DequantizeLinear", quantised, scale, zero, **attributes))
    assert_same_as_onnxruntime(model, {"x": normal(3, 10, 19)})


@pytest.mark.parametrize("x", [normal(50), np.abs(normal(50)), -np.abs(normal(50)), np.zeros(50, np.float32)])
def test_dynamic_quantising_agrees_with_onnxruntime(x):
    b = OnnxBuilder()
    b("DynamicQuantizeLinear", b.input("x", (50,)))
    b.nodes[-1].output.extend(["scale", "zero"])
    assert_same_as_onnxruntime(b.model(*b.nodes[-1].output), {"x": x})


def test_dynamic_quantising_spans_the_whole_range_of_float16():
    assert computed(lambda b, x: b.dynamic_quantize(x)[0], np.float16([-40000, 0, 62000])).tolist() == [0, 100, 255]


def test_halves_go_to_even_and_the_rest_saturates():
    x = np.float32([1, 3, -1, -3, 1e9, -np.inf, np.nan])
    assert computed(lambda b, x: b.quantize(x, 2, 1, "int8"), x).tolist() == [1, 3, 1, -1, 127, -128, 0]
    assert computed(lambda b, x: b.dequantize(x, 2, 255), np.uint8([0, 255])).tolist() == [-510, 0]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda b, x: b.quantize(x, np.ones(2)), r"one element, or the shape \(6,\)"),
        (lambda b, x: b.quantize(x, np.ones((2, 3)), block_size=4), r"or the shape \(2, 2\)"),
        (lambda b, x: b.quantize(x, 1, dtype="int32"), "8 or 16 bits"),
        (lambda b, x: b.quantize(x, 1, 256), "do not fit uint8"),
        (lambda b, x: b.dequantize(x, 1), "must be integers"),
        (lambda b, x: b.dynamic_quantize(b.cast(x, "int8")), "must be floating point"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(make, message):
    with pytest.raises(pipeline.PipelineError, match=message):
        graph_of(make, (2, 6))
