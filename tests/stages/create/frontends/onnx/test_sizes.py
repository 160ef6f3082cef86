"""Output sizes are those on which ONNX's shape inference and ONNX Runtime agree."""

import random

import numpy as np
import onnx
import pytest
from onnxruntime.capi import onnxruntime_pybind11_state as ort

from stages.check.comparison import MODEL_TOLERANCE, mismatch
from stages.create.frontends import load_graph
from stages.errors import PipelineError
from stages.ir.reference import reference
from stages.run.random_inputs import fill_arguments
from tests.support.kernels import graph_of, normal
from tests.support.onnx_models import OnnxBuilder, assert_agrees_with_onnxruntime, onnxruntime_outputs, single_node

DRAWS = 60
SAME = ("SAME_UPPER", "SAME_LOWER")


def our_shape(model):
    graph = load_graph(model)
    (result,) = reference(graph, fill_arguments(graph, 0)).values()
    return result.shape


def agreed_outputs(model):
    """Inputs, and ONNX Runtime's outputs for them. None if it refuses, or if shape inference has another shape."""
    (x,), (y,) = model.graph.input, onnx.shape_inference.infer_shapes(model).graph.output
    given, inferred = (tuple(dim.dim_value for dim in each.type.tensor_type.shape.dim) for each in (x, y))
    inputs = {x.name: normal(*given)}
    try:
        outputs = onnxruntime_outputs(model, inputs)
    except (ort.Fail, ort.InvalidArgument, ort.RuntimeException):
        return None
    return (inputs, outputs) if outputs[y.name].shape == inferred else None


def assert_follows_both(cases):
    """Each case is a model, and whether its values count too."""
    agreed = [(model, by_value, *found) for model, by_value in cases if (found := agreed_outputs(model))]
    assert len(agreed) > len(cases) / 3
    for model, by_value, inputs, expected in agreed:
        results, story = reference(load_graph(model), inputs), onnx.printer.to_text(model)
        assert [each.shape for each in results.values()] == [each.shape for each in expected.values()], story
        assert not by_value or mismatch(results, expected, MODEL_TOLERANCE) is None, story


def scaled(width, scale, opset, mode="linear"):
    op, roi = "Upsample" if opset == 9 else "Resize", [np.float32([])] * (opset > 10)
    return single_node(op, (1, 1, 2, width), *roi, np.float32([1, 1, 1, scale]), opset=opset, mode=mode)


def fitted(shape, sizes, policy):
    attributes = {"axes": [2, 3], "keep_aspect_ratio_policy": policy}
    return single_node("Resize", (1, 1, *shape), None, None, np.array(sizes), opset=19, **attributes)


@pytest.mark.parametrize(
    ("width", "scale", "opset", "size"),
    [(11, 13 / 11, 9, 12), (11, 13 / 11, 10, 12), (11, 13 / 11, 19, 12), (706, 224 / 706, 13, 223), (10, 0.7, 13, 7)],
)
def test_a_scale_gives_the_size_in_float32(width, scale, opset, size):
    model = scaled(width, scale, opset)
    assert our_shape(model) == (1, 1, 2, size)
    assert_agrees_with_onnxruntime(model)


def test_an_axis_too_long_for_float32_keeps_its_size():
    graph = load_graph(scaled(2**24 + 1, 1, 13))
    assert [graph.types[name].shape for name in graph.outputs] == [(1, 1, 2, 2**24 + 1)]


def test_a_scale_of_netbuilder_is_the_ratio_that_was_meant():
    graph = graph_of(lambda b, x: b.resize(x, scale=13 / 11), (1, 1, 11))
    assert [each.shape for each in reference(graph, fill_arguments(graph, 0)).values()] == [(1, 1, 13)]


def drawn_resize(draw):
    width, size = draw.choice([draw.randint(1, 40), draw.randint(41, 900)]), draw.randint(1, 300)
    if draw.random() < 0.3:
        policy = draw.choice(["stretch", "not_larger", "not_smaller"])
        # Twice the height in the width makes ties, which is where roundings part.
        height = draw.randint(1, 40)
        return fitted((height, height * 2), (draw.randint(1, 40), draw.randint(1, 80)), policy), False
    return scaled(width, size / width, draw.choice([9, 10, 11, 13, 19][size < width :])), False


@pytest.mark.parametrize("seed", range(6))
def test_drawn_resizes_have_the_agreed_sizes(seed):
    draw = random.Random(seed)
    assert_follows_both([drawn_resize(draw) for _ in range(DRAWS)])


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool", "LpPool"])
def test_ceil_mode_counts_with_valid_padding(op):
    model = single_node(op, (1, 2, 5, 5), kernel_shape=[2, 2], strides=[2, 2], auto_pad="VALID", ceil_mode=1, opset=19)
    assert our_shape(model) == (1, 2, 3, 3)
    assert_agrees_with_onnxruntime(model)


@pytest.mark.parametrize(("auto_pad", "extent"), [("VALID", 6), ("SAME_UPPER", 5), ("SAME_LOWER", 8)])
def test_a_ceil_mode_that_changes_nothing_makes_the_same_node(auto_pad, extent):
    attributes = {"kernel_shape": [2], "strides": [2], "auto_pad": auto_pad}
    graphs = [load_graph(single_node("MaxPool", (1, 2, extent), ceil_mode=each, **attributes)) for each in (0, 1)]
    assert graphs[0].nodes == graphs[1].nodes


@pytest.mark.parametrize(("height", "windows"), [(3, 1), (2, 0), (1, 0)])
def test_a_kernel_somewhat_larger_than_the_image_has_one_window_or_none(height, windows):
    b = OnnxBuilder()
    y = b("MaxPool", b.input("x", (1, 2, height, 7)), kernel_shape=[4, 2], strides=[2, 2])
    b.nodes[-1].output.append("indices")
    assert_agrees_with_onnxruntime(b.model(y, "indices"))
    assert our_shape(b.model(y)) == (1, 2, windows, 3)


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"kernel_shape": [5]}, "larger than the padded input"),
        ({"kernel_shape": [2], "strides": [0]}, "must be above 0"),
        ({"kernel_shape": [2, 2]}, "for 1 spatial axes"),
    ],
)
def test_a_pool_that_has_no_size_is_named(attributes, message):
    with pytest.raises(PipelineError, match=f"MaxPool.*{message}"):
        load_graph(single_node("MaxPool", (1, 2, 3), **attributes))


def drawn_window(draw):
    """Of the differences in docs/operators.md, those in size are not drawn, and those in value do not count."""
    op, opset = draw.choice(["MaxPool", "AveragePool", "LpPool", "Conv", "ConvTranspose"]), draw.choice([11, 19, 22])
    auto_pad = draw.choice(["NOTSET", "VALID", *SAME])
    extents, kernel, strides = ([draw.randint(1, most) for _ in range(2)] for most in (9, 4, 3))
    attributes, dilation = {"auto_pad": auto_pad, "kernel_shape": kernel}, 1
    if (opset > 11 or op not in ("AveragePool", "LpPool")) and draw.random() < 0.4:
        dilation = draw.randint(2, 3)
        attributes["dilations"] = [dilation] * 2
    if auto_pad == "NOTSET":
        attributes["pads"] = [draw.randrange(size) for size in kernel * 2]
    if op.endswith("Pool") and (op, opset) != ("LpPool", 11):
        attributes["ceil_mode"] = draw.randint(0, 1)
    if op == "AveragePool" and dilation == 1:
        attributes["count_include_pad"] = draw.randint(0, 1)
    if op == "ConvTranspose":
        strides = list(map(min, strides, kernel)) if auto_pad in SAME else strides
        attributes["output_padding"] = [draw.randrange(stride) for stride in strides]
    weights = [normal(2, 2, *kernel)] * op.startswith("Conv")
    pads_differ = auto_pad in SAME and (dilation > 1 or max(np.subtract(strides, kernel)) > 1)
    may_be_all_padding = op == "MaxPool" and dilation > min(extents)
    model = single_node(op, (1, 2, *extents), *weights, opset=opset, strides=strides, **attributes)
    return model, not (pads_differ or may_be_all_padding)


@pytest.mark.parametrize("seed", range(6))
def test_drawn_pools_and_convolutions_have_the_agreed_sizes_and_values(seed):
    draw = random.Random(seed)
    assert_follows_both([drawn_window(draw) for _ in range(DRAWS)])
