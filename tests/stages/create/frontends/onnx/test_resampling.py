import itertools

import numpy as np
import pytest

from stages.errors import PipelineError
from tests.support.kernels import assert_compiles_to_the_reference, computed, graph_of, normal
from tests.support.onnx_models import assert_agrees_with_onnxruntime, single_node

IMAGE = (2, 3, 10, 13)
COORDINATES = ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric")


def scales(*spatial):
    return np.float32([1, 1, *spatial])


@pytest.mark.parametrize(("mode", "coordinates"), list(itertools.product(("nearest", "linear", "cubic"), COORDINATES)))
def test_resize_agrees_with_onnxruntime(mode, coordinates):
    keywords = {"mode": mode, "coordinate_transformation_mode": coordinates}
    assert_agrees_with_onnxruntime(single_node("Resize", IMAGE, None, scales(0.5, 2.75), opset=19, **keywords))


@pytest.mark.parametrize(
    "keywords",
    [
        *({"nearest_mode": each} for each in ("floor", "ceil", "round_prefer_floor", "round_prefer_ceil")),
        {"mode": "linear", "antialias": 1},
        {"mode": "cubic", "antialias": 1, "exclude_outside": 1},
        {"mode": "cubic", "cubic_coeff_a": -0.5, "exclude_outside": 1},
        {"mode": "linear", "keep_aspect_ratio_policy": "not_smaller"},
    ],
    ids=str,
)
def test_resize_to_sizes_agrees_with_onnxruntime(keywords):
    model = single_node("Resize", (1, 2, 8, 16), None, None, np.array([16, 4]), axes=[2, 3], opset=19, **keywords)
    assert_agrees_with_onnxruntime(model)


def test_a_region_that_leaves_the_image_is_filled():
    roi = np.float32([0, 0, -0.3, 1.2, 1, 1, 0.8, 0.1])
    keywords = {"mode": "linear", "coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 7.0}
    assert_agrees_with_onnxruntime(single_node("Resize", IMAGE, roi, None, np.array([2, 3, 7, 20]), **keywords))


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize(("op", "opset", "factors"), [("Upsample", 9, (2, 1.5)), ("Resize", 10, (0.6, 2.5))])
def test_old_opsets_agree_with_onnxruntime(op, opset, factors, mode):
    assert_agrees_with_onnxruntime(single_node(op, IMAGE, scales(*factors), opset=opset, mode=mode))


def test_a_scale_means_the_ratio_that_it_was_rounded_from():
    x = np.arange(10, dtype=np.int32).reshape(1, 1, 10)
    resized = computed(lambda b, x: b.resize(x, scale=0.6, coordinates="asymmetric", rounding="floor"), x)
    assert resized.ravel().tolist() == [output * 5 // 3 for output in range(6)]


def test_blended_integers_are_rounded_and_saturate():
    x = np.uint8([0, 0, 255, 255, 7, 90]).reshape(1, 1, 6)
    exact, rounded = (computed(lambda b, x: b.resize(x, 17, mode="cubic"), each) for each in (x.astype(float), x))
    np.testing.assert_array_equal(rounded, np.rint(exact).clip(0, 255).astype(np.uint8), strict=True)


@pytest.mark.parametrize(("shape", "size"), [((0, 2, 3), 5), ((1, 2, 3), 0), ((1, 2, 1), 4), ((1, 2, 3, 4, 5), 6)])
def test_empty_tiny_and_solid_images_resize(shape, size):
    assert_compiles_to_the_reference(graph_of(lambda b, x: b.resize(x, size, mode="linear"), shape))


@pytest.mark.parametrize("corners", [0, 1])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_grid_sample_agrees_with_onnxruntime(mode, padding, corners):
    keywords = {"mode": mode, "padding_mode": padding, "align_corners": corners}
    assert_agrees_with_onnxruntime(single_node("GridSample", IMAGE, (2, 5, 19, 2), opset=20, **keywords))


def test_grid_sample_stays_right_behind_a_convolution():
    graph = graph_of(lambda b, x, at: b.grid_sample(b.conv(x, normal(20, 3, 1, 1)), at), (2, 3, 1, 9), (2, 4, 5, 2))
    assert_compiles_to_the_reference(graph)


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
def test_a_wild_grid_reads_only_the_image(padding):
    grid = np.float32([np.nan, np.inf, -np.inf, 1e30, -1e30, 3]).reshape(1, 1, 3, 2)
    result = computed(
        lambda b, x, at: b.grid_sample(x, at, "nearest", padding), np.ones((1, 2, 3, 3), np.float32), grid
    )
    assert (result == (padding != "zeros")).all()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, "either a size or a scale"),
        ({"size": (2, 3, 4)}, "either a size or a scale"),
        ({"size": -1}, "cannot be negative"),
        ({"scale": 0}, "must be positive"),
        ({"scale": np.nan}, "finite"),
        ({"size": 4, "mode": "bilinear"}, "one of nearest, linear, cubic"),
    ],
)
def test_a_wrong_resize_says_what_is_wrong(keywords, message):
    with pytest.raises(PipelineError, match=message):
        graph_of(lambda b, x: b.resize(x, **keywords), IMAGE)
