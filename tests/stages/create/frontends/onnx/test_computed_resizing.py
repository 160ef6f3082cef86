"""Resize with scales, sizes and regions that are known only as the model runs. Each model is compiled once."""

import itertools

import numpy as np
import pytest

import pipeline
from stages.create.frontends.blueprint import sized_graph
from stages.create.frontends.onnx import OnnxBlueprint, Source
from tests.support.control_models import assert_as_onnxruntime, assert_same, compiled_once, floats, ints, parsed
from tests.support.onnx_models import OnnxBuilder, onnxruntime_outputs

pytestmark = pytest.mark.slow

COORDINATES = ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric")
IMAGE = (2, 3, "h", "w")


def scaled(op="Resize", opset=19, dtype="float32", **keywords):
    b = OnnxBuilder(opset)
    x, scales = b.input("x", IMAGE, dtype), b("Concat", np.float32([1, 1]), b.input("scales", (2,)), axis=0)
    return b.model(b(op, x, *[np.float32([])] * (opset > 10), scales, **keywords))


def drawn_scales(count=12, least=0.2):
    dice = np.random.default_rng(0)
    plain = [((8, 6), (2, 1.5)), ((5, 1), (1, 3))] + [((12, 10), (0.5, 0.1))] * (least < 1)
    drawn = [(dice.integers(6, 20, 2), dice.uniform(least, 3, 2)) for _ in range(count)]
    return [{"x": floats(2, 3, *size), "scales": np.float32(scales)} for size, scales in plain + drawn]


@pytest.mark.parametrize(
    "keywords",
    [
        *({"mode": "linear", "coordinate_transformation_mode": each} for each in COORDINATES),
        {"nearest_mode": "floor", "coordinate_transformation_mode": "tf_half_pixel_for_nn", "opset": 11},
        {"nearest_mode": "ceil", "coordinate_transformation_mode": "align_corners"},
        {"nearest_mode": "round_prefer_ceil", "coordinate_transformation_mode": "asymmetric"},
        {},
        {"mode": "cubic", "cubic_coeff_a": -0.5, "exclude_outside": 1},
        {"mode": "linear", "antialias": 1},
        {"mode": "cubic", "antialias": 1, "exclude_outside": 1},
        {"opset": 10},
    ],
    ids=str,
)
def test_scales_come_from_data(keywords):
    assert_as_onnxruntime(scaled(**keywords), *drawn_scales())


def test_the_constants_among_the_scales_keep_their_axes_fixed():
    graph = sized_graph(OnnxBlueprint(Source.read(scaled())), {"x": (2, 3, 4, 5), "scales": (2,)}, {})
    assert graph.types["t1"].shape[:2] == (2, 3)
    assert [node.attrs["axis"] for node in graph.nodes if node.op == "gather"] == [2, 3]


def test_upsample_takes_scales_from_data():
    assert_as_onnxruntime(scaled("Upsample", 9, mode="linear"), *drawn_scales(least=1))


def test_integers_are_rounded_after_blending():
    x, scales = np.uint8([0, 255, 7, 90]).reshape(1, 1, 1, 4).repeat(2, 0).repeat(3, 1), np.float32([1, 2.3])
    exact = onnxruntime_outputs(scaled(mode="cubic"), {"x": np.float32(x), "scales": scales})["t1"]
    result = compiled_once(scaled(mode="cubic", dtype="uint8"))({"x": x, "scales": scales})["t1"]
    np.testing.assert_array_equal(result, np.rint(exact).clip(0, 255).astype(np.uint8), strict=True)


def test_a_nan_stays_in_its_channel_when_all_scales_are_data():
    model = parsed(
        'g (float[1, 2, 2, 2] x, float[4] s) => (float[?, ?, ?, ?] y) { y = Resize<mode = "linear">(x, "", s) }'
    )
    x = floats(1, 2, 2, 2)
    x[0, 1] = np.nan
    assert_as_onnxruntime(model, {"x": x, "s": np.float32([1, 1, 2, 1.5])})


def test_a_wrong_scale_is_an_error_and_the_model_stays_usable():
    model, x = scaled(mode="linear", antialias=1), floats(2, 3, 4, 4)
    run = compiled_once(model)
    for wrong in 0, -1, np.nan, np.inf, 1e30:
        with pytest.raises(pipeline.PipelineError, match="Resize"):
            run({"x": x, "scales": np.float32([1, wrong])})
    assert run({"x": x, "scales": np.float32([1e-30, 2])})["t1"].shape == (2, 3, 0, 8)
    assert_same(run(feed := {"x": x, "scales": np.float32([0.5, 2])}), onnxruntime_outputs(model, feed))


@pytest.mark.parametrize(
    "keywords",
    [
        {"mode": "linear"},
        {"nearest_mode": "floor", "coordinate_transformation_mode": "asymmetric"},
        {"mode": "cubic", "coordinate_transformation_mode": "align_corners"},
        {"mode": "linear", "antialias": 1},
        {"mode": "linear", "keep_aspect_ratio_policy": "not_larger"},
        {"keep_aspect_ratio_policy": "not_smaller"},
    ],
    ids=str,
)
def test_sizes_come_from_data(keywords):
    b = OnnxBuilder(19)
    model = b.model(b("Resize", b.input("x", IMAGE), None, None, b.input("s", (2,), "int64"), axes=[2, 3], **keywords))
    cases = itertools.product([(8, 16), (7, 5)], [(16, 4), (3, 11), (2, 2), (32, 64)])
    assert_as_onnxruntime(model, *({"x": floats(2, 3, *image), "s": ints(*sizes)} for image, sizes in cases))


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_a_region_comes_from_data(mode):
    b, keywords = OnnxBuilder(19), {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 7.0}
    roi = b("Concat", np.float32([0, 0]), b.input("from", (2,)), np.float32([1, 1]), b.input("to", (2,)), axis=0)
    model = b.model(b("Resize", b.input("x", IMAGE), roi, None, ints(2, 3, 1, 9), mode=mode, **keywords))
    corners = np.float32(np.random.default_rng(0).uniform(-0.3, 1.3, (12, 2, 2)))
    assert_as_onnxruntime(model, *({"x": floats(2, 3, 7, 12), "from": start, "to": stop} for start, stop in corners))


@pytest.mark.parametrize(
    "ending",
    [
        'scales = Concat<axis = 0>(ones, scale, scale) y = Resize<mode = "linear">(x, "", scales)',
        """exact = Mul(sides, scale) whole = Floor(exact) size = Cast<to = 7>(whole) head = Shape<end = 2>(x)
        sizes = Concat<axis = 0>(head, size) y = Resize<mode = "linear">(x, "", "", sizes)""",
        """exact = Mul(sides, scale) whole = Floor(exact) size = Cast<to = 7>(whole) head = Shape<end = 2>(x)
        sizes = Concat<axis = 0>(head, size) all = Shape(x) new = Cast<to = 1>(sizes) old = Cast<to = 1>(all)
        scales = Div(new, old) y = Resize<mode = "linear">(x, "", scales)""",
    ],
    ids=["scales", "sizes", "ratios"],
)
def test_a_detector_scales_its_image_by_its_sides(ending):
    model = parsed(f"""g (float[n, 3, h, w] x) => (float[?, 3, ?, ?] y)
            <float[1] least = {{20}}, float[1] most = {{33}}, float[2] ones = {{1, 1}}> {{
        shape = Shape<start = 2>(x)
        sides = Cast<to = 1>(shape)
        short = ReduceMin(sides)
        long = ReduceMax(sides)
        by_short = Div(least, short)
        by_long = Div(most, long)
        scale = Min(by_short, by_long)
        {ending}
    }}""")
    dice = np.random.default_rng(0)
    images = (dice.random((1 + at % 2, 3, *dice.integers(5, 60, 2)), np.float32) for at in range(20))
    assert_as_onnxruntime(model, *({"x": each} for each in images))


def test_a_size_from_data_is_scaled_by_a_number_that_float32_rounds():
    model = parsed("""g (float[1, 1, 2, 200] x, int64[1] n) => (float[1, 1, 2, ?] y)
            <int64[1] zero = {0}, int64[1] last = {3}, float[4] scales = {1, 1, 1, 0.7}> {
        part = Slice(x, zero, n, last)
        y = Resize<mode = "linear">(part, "", scales)
    }""")
    assert_as_onnxruntime(model, *({"x": floats(1, 1, 2, 200), "n": ints(n)} for n in range(2, 200, 4)))


@pytest.mark.parametrize("keywords", [{}, {"mode": "linear", "coordinate_transformation_mode": "pytorch_half_pixel"}])
def test_a_size_from_data_may_be_0_or_1_but_not_absurd(keywords):
    b, x = OnnxBuilder(19), floats(2, 3, 5, 7)
    model = b.model(b("Resize", b.input("x", IMAGE), None, None, b.input("s", (2,), "int64"), axes=[2, 3], **keywords))
    compiled = assert_as_onnxruntime(model, *({"x": x, "s": ints(*each)} for each in ((1, 1), (5, 7), (1, 21))))
    assert compiled.run({"x": x, "s": ints(0, 4)})["t0"].shape == (2, 3, 0, 4)
    assert compiled.run({"x": x, "s": ints(4, 0)})["t0"].shape == (2, 3, 4, 0)
    for wrong in (-1, 4), (2**40, 4), (2**30, 2**30):
        with pytest.raises(pipeline.PipelineError):
            compiled.run({"x": x, "s": ints(*wrong)})
