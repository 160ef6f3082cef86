"""The rows of "Differences from ONNX Runtime" in docs/operators.md, with results worked out from the specification."""

import numpy as np
import pytest
from onnx import TensorProto, helper

import pipeline
from tests.support.onnx_models import OnnxBuilder

NAN, INF = np.nan, np.inf
ROW, IMAGE = np.float32([1, 2, 3, 4]), np.float32([[[1, 2, 3, 4]]])
ONE = np.ones((1, 1, 1), np.float32)


def case(name, expected, op, x, *constants, **attributes):
    b = OnnxBuilder(19)
    return pytest.param(b.model(b(op, b.input("x", x.shape, x.dtype), *constants, **attributes)), x, expected, id=name)


def backwards(end):
    return map(np.int64, ([-1], [end], [0], [-1]))


CASES = [
    case("squeeze of no axes", [[[1, 2, 3, 4]]], "Squeeze", IMAGE, np.int64([])),
    case("slice back to the largest int64", [], "Slice", ROW, *backwards(2**63 - 1)),
    case("slice back to the largest int32", [], "Slice", ROW, *backwards(2**31 - 1)),
    case("mean of nothing", [NAN, NAN], "ReduceMean", np.zeros((2, 0), np.float32), np.int64([1]), keepdims=0),
    case(
        "sparse transpose",
        [[[1, 0, 2, 0, 3, 0, 4, 0]]],
        "ConvTranspose",
        IMAGE,
        ONE,
        strides=[2],
        auto_pad="SAME_UPPER",
    ),
    case("sparse convolution", [[[1]]], "Conv", IMAGE, ONE, strides=[4], auto_pad="SAME_UPPER"),
    case("sparse pool", [[[1]]], "AveragePool", IMAGE, kernel_shape=[1], strides=[4], auto_pad="SAME_UPPER"),
    case("dilated pool", [[[2, 3, 4, 3]]], "MaxPool", IMAGE, kernel_shape=[2], dilations=[2], auto_pad="SAME_UPPER"),
    case("pool of padding", [[[-INF]]], "MaxPool", IMAGE, kernel_shape=[2], dilations=[5], pads=[1, 1]),
    case("pool of minus infinity", [[[-INF]]], "MaxPool", ONE * -INF, kernel_shape=[1]),
    case("pool of NaN", [[[NAN]]], "MaxPool", np.float32([[[1, NAN]]]), kernel_shape=[2]),
    case("maximum of NaN", [NAN], "ReduceMax", np.float32([1, NAN, 3])),
    case("place of NaN", [1], "ArgMax", np.float32([1, NAN, 3])),
    case("clip of infinity", [-INF, 1], "Clip", np.float32([-INF, INF]), None, np.float32(1)),
    case("cast out of range", [255, 0, 0], "Cast", np.float32([300, -1, NAN]), to=TensorProto.UINT8),
    case("sum that overflows", [-(2**31)], "ReduceSum", np.int32([2**30, 2**30])),
    case("normalised constant", [[[0]]], "MeanVarianceNormalization", ONE, axes=[2]),
    case(
        "resize to the same shape",
        [[1, 1.8, 2.6, 3.4]],
        "Resize",
        ROW[None],
        np.float32([0, 0, 1, 0.8]),
        None,
        np.int64([1, 4]),
        mode="linear",
        coordinate_transformation_mode="tf_crop_and_resize",
    ),
    case(
        "resize onto the edge of a pixel",
        np.arange(64) * 5 // 12,
        "Resize",
        np.arange(27, dtype=np.float32),
        None,
        np.float32([2.4]),
        nearest_mode="floor",
        coordinate_transformation_mode="asymmetric",
    ),
    case("resize of integers", [[0, 1, 2, 3]], "Resize", np.uint8([[0, 3]]), None, np.float32([1, 2]), mode="linear"),
]


def outputs(model, **inputs):
    return list(pipeline.compile(model).run(inputs).values())


@pytest.mark.parametrize(("model", "x", "expected"), CASES)
def test_one_operator_has_the_documented_result(model, x, expected):
    (result,) = outputs(model, x=x)
    np.testing.assert_allclose(result, np.asarray(expected, result.dtype), rtol=1e-6, strict=True)


def test_a_loop_with_no_condition_ignores_that_of_its_body():
    kinds = {"i": TensorProto.INT64, "go": TensorProto.BOOL, "stop": TensorProto.BOOL}

    def declared(*names):
        return [helper.make_tensor_value_info(name, kinds.get(name, TensorProto.FLOAT), ()) for name in names]

    nodes = [helper.make_node("Less", ["i", "i"], ["stop"]), helper.make_node("Add", ["a", "a"], ["twice"])]
    body, b = helper.make_graph(nodes, "body", declared("i", "go", "a"), declared("stop", "twice")), OnnxBuilder()
    assert outputs(b.model(b("Loop", np.int64(3), None, b.input("x", ()), body=body)), x=np.float32(1)) == [8]


@pytest.mark.parametrize(("op", "gates"), [("RNN", 1), ("GRU", 3), ("LSTM", 4)])
def test_a_sequence_of_length_0_keeps_its_initial_state(op, gates):
    b, weights = OnnxBuilder(), np.ones((1, gates, 1), np.float32)
    y = b(op, b.input("x", (1, 1, 1)), weights, weights, None, np.int32([0]), ONE / 2, hidden_size=1)
    b.nodes[-1].output.append("state")
    assert [each.item() for each in outputs(b.model(y, "state"), x=ONE)] == [0, 0.5]


def test_top_k_is_sorted_even_if_it_need_not_be():
    b = OnnxBuilder()
    y = b("TopK", b.input("x", (4,)), np.int64([3]), sorted=0)
    b.nodes[-1].output.append("indices")
    assert [each.tolist() for each in outputs(b.model(y, "indices"), x=ROW)] == [[4, 3, 2], [3, 2, 1]]


def test_a_range_of_floats_does_not_drift():
    b = OnnxBuilder()
    (result,) = outputs(b.model(b("Range", *np.float32([1000, 1099.995, 0.01]))))
    assert result[-1] == np.float32(1099.99)
