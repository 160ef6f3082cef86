import numpy as np
import pytest

from tests.support.kernels import computed, normal
from tests.support.onnx_models import OnnxBuilder, assert_agrees_with_onnxruntime, single_node


@pytest.mark.parametrize(
    ("x", "w", "attributes"),
    [
        ((1, 8, 5, 6), (8, 20, 4, 4), {"strides": [2, 2], "pads": [1, 1, 1, 1]}),
        ((2, 6, 5, 4), (6, 2, 3, 2), {"strides": [3, 2], "pads": [0, 1, 2, 0], "output_padding": [2, 1], "group": 3}),
        ((1, 18, 7, 7), (18, 1, 4, 4), {"strides": [2, 2], "pads": [1, 1, 1, 1], "group": 18}),
        ((1, 3, 9), (3, 5, 3), {"strides": [2], "dilations": [2]}),
        ((1, 2, 4, 4), (2, 3, 3, 3), {"strides": [2, 2], "auto_pad": "SAME_UPPER"}),
        ((1, 2, 4, 4), (2, 3, 3, 3), {"strides": [2, 2], "auto_pad": "SAME_LOWER"}),
        ((1, 2, 4, 4), (2, 3, 3, 3), {"strides": [2, 2], "output_shape": [8, 6]}),
    ],
)
def test_transposed_convolution(x, w, attributes):
    bias = normal(w[1] * attributes.get("group", 1))
    assert_agrees_with_onnxruntime(single_node("ConvTranspose", x, normal(*w), bias, **attributes))


@pytest.mark.parametrize("order", [0, 1])
def test_max_pool_indices(order):
    b = OnnxBuilder()
    y = b(
        "MaxPool",
        b.input("x", (2, 3, 7, 6)),
        kernel_shape=[3, 2],
        strides=[2, 2],
        pads=[1, 0, 1, 1],
        storage_order=order,
    )
    b.nodes[-1].output.append("indices")
    assert_agrees_with_onnxruntime(b.model(y, "indices"))


def test_lp_pools():
    assert_agrees_with_onnxruntime(single_node("LpPool", (1, 5, 7, 6), kernel_shape=[3, 2], pads=[1, 0, 1, 1], p=3))
    assert_agrees_with_onnxruntime(single_node("GlobalLpPool", (2, 5, 7, 6)))


@pytest.mark.parametrize(
    ("op", "gates", "attributes"),
    [
        ("RNN", 1, {"activations": ["Relu", "Tanh"]}),
        ("GRU", 3, {}),
        ("GRU", 3, {"linear_before_reset": 1}),
        ("LSTM", 4, {}),
        ("LSTM", 4, {"clip": 0.5, "input_forget": 1}),
    ],
)
def test_recurrent_layers_in_both_directions_over_sequences_of_unequal_length(op, gates, attributes):
    b, hidden = OnnxBuilder(), 6
    weights = [b.normal(2, gates * hidden, size, spread=0.4) for size in (5, hidden)]
    rest = [b.normal(2, 2 * gates * hidden, spread=0.2), np.array([4, 1, 3], np.int32), b.input("h", (2, 3, hidden))]
    rest += [b.input("c", (2, 3, hidden)), b.normal(2, 3 * hidden, spread=0.3)] if op == "LSTM" else []
    y = b(op, b.input("x", (4, 3, 5)), *weights, *rest, hidden_size=hidden, direction="bidirectional", **attributes)
    finals = ["last_h", "last_c"] if op == "LSTM" else ["last_h"]
    b.nodes[-1].output.extend(finals)
    assert_agrees_with_onnxruntime(b.model(y, *finals))


def test_integer_products_are_exact():
    random = np.random.default_rng(0)
    a, w = random.integers(0, 256, (7, 600), np.uint8), random.integers(-128, 128, (600, 19), np.int8)
    result = computed(lambda b, a: b.matmul_integer(a, w, 3, np.arange(19, dtype=np.int8)), a)
    np.testing.assert_array_equal(result, (a.astype(np.int32) - 3) @ (w - np.arange(19, dtype=np.int32)), strict=True)


@pytest.mark.parametrize("groups", [1, 18])
def test_quantised_convolutions(groups):
    def model(op, *parameters):
        b = OnnxBuilder()
        return b.model(b(op, b.input("x", (1, 18, 6, 7), "uint8"), *parameters, pads=[1] * 4, group=groups))

    w = np.random.default_rng(0).integers(0, 256, (18, 18 // groups, 3, 3), np.uint8)
    assert_agrees_with_onnxruntime(model("ConvInteger", w, np.uint8(4), np.uint8(120)))
    scales, bias = 2.0 ** -(np.arange(18, dtype=np.float32) % 3), np.arange(18, dtype=np.int32) * 7
    quantised = np.float32(0.5), np.uint8(4), w, scales, np.uint8(120), np.float32(8), np.uint8(100), bias
    assert_agrees_with_onnxruntime(model("QLinearConv", *quantised))
