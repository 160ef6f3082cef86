import numpy as np
import pytest

import pipeline
from tests.support.control_models import assert_as_onnxruntime, floats
from tests.support.onnx_models import OnnxBuilder, onnxruntime_outputs, single_node


@pytest.mark.slow
@pytest.mark.parametrize(
    ("groups", "offset_groups", "is_masked", "stride", "dilation"), [(1, 1, False, 1, 1), (2, 3, True, 2, 2)]
)
def test_any_batch_and_image_agree_with_onnxruntime(groups, offset_groups, is_masked, stride, dilation):
    b, taps = OnnxBuilder(22), offset_groups * 6
    x, offsets = b.input("x", ("n", 6, "h", "w")), b.input("offsets", ("n", 2 * taps, "rows", "columns"))
    rest = [floats(4), b.input("mask", ("n", taps, "rows", "columns"))] if is_masked else []
    geometry = {"strides": [stride, 1], "dilations": [1, dilation], "pads": [1, 0, 2, 1]}
    y = b(
        "DeformConv",
        x,
        floats(4, 6 // groups, 3, 2),
        offsets,
        *rest,
        group=groups,
        offset_group=offset_groups,
        **geometry,
    )

    def feed(batch, height, width):
        outputs = height // stride + 1, width + 1 - dilation
        feeds = {"x": floats(batch, 6, height, width), "offsets": 2 * floats(batch, 2 * taps, *outputs, seed=1)}
        return feeds | ({"mask": floats(batch, taps, *outputs, seed=2)} if is_masked else {})

    assert_as_onnxruntime(b.model(y), feed(2, 7, 9), feed(1, 1, 2), feed(3, 4, 18))


@pytest.mark.parametrize("extents", [(9,), (4, 5, 4)])
def test_whole_offsets_shift_a_convolution_of_any_rank(extents):
    rank, x = len(extents), floats(2, 3, *extents)
    weights, offsets = floats(4, 3, *[2] * rank), np.ones((2, rank * 2**rank, *(each - 1 for each in extents)), "f")
    shifted = np.pad(x[(..., *[slice(1, None)] * rank)], [(0, 0)] * 2 + [(0, 1)] * rank)
    expected = onnxruntime_outputs(single_node("Conv", x.shape, weights), {"x0": shifted})["t0"]
    compiled = pipeline.compile(single_node("DeformConv", x.shape, weights, offsets, opset=22))
    np.testing.assert_allclose(compiled.run({"x0": x})["t0"], expected, 1e-5, 1e-5)


def test_wild_offsets_see_zeros():
    compiled = pipeline.compile(single_node("DeformConv", (1, 1, 1, 2), floats(1, 1, 1, 1), (1, 2, 1, 2), opset=22))
    inputs = {
        "x0": np.full((1, 1, 1, 2), np.inf, "f"),
        "x2": np.float32([np.nan, 1e30, 0, -np.inf]).reshape(1, 2, 1, 2),
    }
    assert not compiled.run(inputs)["t0"].any()


def test_offsets_of_the_wrong_shape_are_refused():
    with pytest.raises(pipeline.PipelineError, match=r"its offsets must have the shape \(1, 8, 2, 2\)"):
        pipeline.compile(single_node("DeformConv", (1, 1, 3, 3), (1, 1, 2, 2), (1, 4, 2, 2), opset=22))
