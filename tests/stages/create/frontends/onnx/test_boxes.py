import random

import numpy as np
import pytest

import pipeline
from stages.check.comparison import mismatch
from stages.create.frontends import load_graph
from stages.create.partition.tasks import plan_of
from stages.errors import UnsupportedError
from stages.ir import Target
from stages.ir.reference import reference
from tests.support.control_models import assert_as_onnxruntime, compiled_once, floats, ints, parsed
from tests.support.kernels import RUNNABLE
from tests.support.onnx_models import OnnxBuilder, onnxruntime_outputs
from tests.support.open_models import assert_tasks_are_right

LIMITS = {"most": "int64", "overlap": "float32", "least": "float32"}

DETECTOR = """detector (float[1, 4, 9, 9] x, float[n, 4] boxes, float[n] scores) => (float[?, 4, 2, 2] y)
        <float edge = {0.5}, int64[1] most = {9223372036854775807}, float[1] overlap = {0.3}, int64 last = {2},
         int64[1] first = {0}, int64[2] both = {0, 1}, int64 zero = {0}> {
    passes = Greater(scores, edge)
    few = Compress<axis = 0>(boxes, passes)
    high = Compress<axis = 0>(scores, passes)
    batch = Unsqueeze(few, first)
    classes = Unsqueeze(high, both)
    kept = NonMaxSuppression(batch, classes, most, overlap)
    numbers = Gather<axis = 1>(kept, last)
    images = Gather<axis = 1>(kept, zero)
    chosen = Gather(few, numbers)
    y = RoiAlign<output_height = 2, output_width = 2>(x, chosen, images)
}"""


def suppression(limits, shape=("b", "c", "n"), **attributes):
    """Each limit is an array, "" if it is absent, or None if it is an input."""
    b, (batch, _, length) = OnnxBuilder(), shape
    operands = b.input("boxes", (batch, length, 4)), b.input("scores", shape)
    given = [b.input(name, (1,), LIMITS[name]) if x is None else x for name, x in zip(LIMITS, limits, strict=False)]
    return b.model(b("NonMaxSuppression", *operands, *given, **attributes))


def detections(batch, classes, length, seed=0):
    """On a coarse grid, so that there are ties, flipped corners, empty boxes and overlaps right at a threshold."""
    dice = np.random.default_rng(seed)
    boxes, scores = dice.integers(-2, 9, (batch, length, 4)), dice.integers(-4, 5, (batch, classes, length))
    return {"boxes": np.float32(boxes * dice.choice([1, 0.1])), "scores": np.float32(scores / 4)}


@pytest.mark.parametrize("centred", [0, 1])
def test_suppression_agrees_with_onnxruntime_for_limits_that_are_inputs(centred):
    dice = random.Random(centred)

    def feed(seed):
        limits = (-1, 0, 1, 7, 2**63 - 1, 2**63 - 1), (0, 0.25, 0.5, 1), (-np.inf, 0, 0.75, 1)
        drawn = {name: np.array([dice.choice(x)], LIMITS[name]) for name, x in zip(LIMITS, limits, strict=True)}
        return detections(dice.randint(1, 2), dice.randint(1, 3), dice.choice((0, 1, 2, 33, 64, 300)), seed) | drawn

    assert_as_onnxruntime(suppression([None] * 3, center_point_box=centred), *map(feed, range(60)))


@pytest.mark.parametrize(
    "limits",
    [
        [],
        [ints(5)],
        [ints(2**63 - 1), np.float32([0.5])],
        [ints(2**31), "", np.float32([0.5])],
        [np.int64(20), np.float32(0.25), np.float32(0)],
    ],
)
@pytest.mark.parametrize("shape", [("b", "c", "n"), (2, 3, 70), (2, 3, 0)])
def test_suppression_agrees_with_onnxruntime_for_limits_that_are_constant_or_absent(limits, shape):
    sizes = [(2, 3, 70), (1, 1, 0), (1, 0, 4), (0, 2, 4)] if "n" in shape else [shape]
    assert_as_onnxruntime(suppression(limits, shape), *(detections(*each) for each in sizes))


def test_suppression_finds_the_best_among_more_boxes_than_a_tournament_has_levels_for():
    feed = {"boxes": floats(1, 270_000, 4), "scores": np.round(floats(1, 1, 270_000), 1)}
    assert_as_onnxruntime(suppression([ints(50), np.float32([0.5])]), feed)


def test_boxes_that_are_not_finite_suppress_nothing_and_a_score_of_nan_passes_no_threshold():
    feed = detections(1, 2, 60)
    feed["boxes"].flat[::7], feed["boxes"].flat[::11] = np.nan, np.inf
    feed["scores"].flat[::5], feed["scores"].flat[::9] = np.nan, -np.inf
    assert_as_onnxruntime(suppression([ints(60), np.float32([0.1]), np.float32([-9])]), feed)


def test_an_iou_threshold_outside_0_to_1_is_refused():
    with pytest.raises(pipeline.PipelineError, match="iou_threshold from 0 to 1"):
        pipeline.compile(suppression([ints(5), np.float32([45])], (1, 1, 9)))
    with pytest.raises(pipeline.PipelineError, match="iou_threshold from 0 to 1"):
        compiled_once(suppression([ints(5), None]))(detections(1, 1, 9) | {"overlap": np.float32([-1])})


def pooling(op, shape=(2, "c", "h", "w"), opset=16, **attributes):
    b = OnnxBuilder(opset)
    operands = [b.input("x", shape), b.input("boxes", ("n" if "c" in shape else 9, 4 if op == "RoiAlign" else 5))]
    operands += [b.input("images", ("n" if "c" in shape else 9,), "int64")] if op == "RoiAlign" else []
    return b.model(b(op, *operands, spatial_scale=0.75, **attributes))


def regions(count, shape):
    """Some are flipped, and some lie partly or wholly off the image."""
    dice = np.random.default_rng(count)
    corners, sides = dice.integers(-20, 40, (2, count, 2)) / 2
    boxes = np.float32(np.hstack([corners, corners + sides + 8]))
    return {"x": floats(*shape) - 1, "boxes": boxes, "images": dice.integers(0, shape[0], count)}


@pytest.mark.parametrize(("mode", "opset", "ratio"), [("avg", 16, 0), ("avg", 11, 0), ("max", 16, 0), ("max", 11, 2)])
def test_roi_align_agrees_with_onnxruntime(mode, opset, ratio):
    model = pooling("RoiAlign", opset=opset, mode=mode, sampling_ratio=ratio, output_height=3, output_width=2)
    assert_as_onnxruntime(model, regions(90, (2, 3, 9, 14)), regions(1, (2, 70, 1, 1)), regions(0, (2, 3, 4, 4)))


def test_max_roi_pool_agrees_with_onnxruntime():
    feed = regions(90, (2, 11, 9, 14))
    feed["boxes"] = np.float32(np.hstack([feed.pop("images")[:, None], feed["boxes"]]))
    assert_as_onnxruntime(pooling("MaxRoiPool", pooled_shape=[3, 2]), feed)


def test_a_box_of_any_size_costs_no_more_than_the_image():
    run, feed = compiled_once(pooling("RoiAlign")), regions(5, (2, 1, 4, 4))
    sides = np.float32([4000, 1e12, 3e38, np.inf, np.nan])[:, None]
    result = run(feed | {"x": np.ones((2, 1, 4, 4), np.float32), "boxes": sides * np.float32([-1, -1, 1, 1])})
    np.testing.assert_allclose(result[next(iter(result))].ravel(), [6**2 / 6000**2, 0, 0, 0, 0], atol=1e-12, rtol=0.4)


def test_a_box_in_an_image_that_is_not_there_fails_the_run():
    with pytest.raises(pipeline.PipelineError, match=r"RoiAlign.*out of range"):
        compiled_once(pooling("RoiAlign"))(regions(1, (2, 1, 4, 4)) | {"images": ints(2)})


@pytest.mark.parametrize("mode", ["avg", "max"])
def test_a_gpu_gets_a_fixed_number_of_samples_as_gathers(mode):
    model = pooling("RoiAlign", (2, 3, 9, 14), mode=mode, sampling_ratio=2, output_height=3, output_width=2)
    graph, feed = load_graph(model, with_control=False), regions(9, (2, 3, 9, 14))
    assert plan_of(graph, target=Target.parse("cuda:sm_90")).tasks
    assert mismatch(onnxruntime_outputs(model, feed), reference(graph, feed), 1e-5) is None


@pytest.mark.parametrize(
    "model",
    [
        pooling("RoiAlign", (2, 3, 9, 14)),
        pooling("MaxRoiPool", (2, 3, 9, 14), pooled_shape=[2, 2]),
        suppression([ints(5)], (1, 1, 9)),
    ],
)
def test_a_gpu_refuses_what_boxes_decide(model):
    with pytest.raises(UnsupportedError, match="not supported on a GPU"):
        load_graph(model, with_control=False)


def test_a_detector_filters_suppresses_and_pools_any_number_of_boxes():
    def feed(count, shift):
        boxes = np.sort(4 + 3 * floats(count, 2, 2), 1).reshape(count, 4)
        return {"x": floats(1, 4, 9, 9), "boxes": boxes, "scores": floats(count) + shift}

    assert_as_onnxruntime(parsed(DETECTOR), feed(200, 0), feed(200, -9), feed(1, 9), feed(0, 0))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("model", [suppression([None] * 3), pooling("RoiAlign", mode="max")])
def test_drawn_schedules_are_right_at_drawn_sizes(model, seed):
    target, dice = Target.parse(RUNNABLE[seed % len(RUNNABLE)], threads=2), random.Random(seed)
    (code,) = compiled_once(model).model._specialisations.open_code
    sizes = [[dice.choice(choices) for _ in range(32)] for choices in ((1, 2), (1, 3, 9), (1, 17), (2, 3, 33))]
    assert_tasks_are_right(code, target, sizes, dice)
