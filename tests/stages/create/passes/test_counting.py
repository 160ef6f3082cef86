import numpy as np
import pytest

import pipeline
from stages.build import space_of
from stages.create.partition.tasks import plan_of
from stages.create.passes import Passes
from stages.ir import Target, Task
from tests.support.inline import tune
from tests.support.kernels import fixed_target, graph_of, normal
from tests.support.onnx_models import OnnxBuilder, onnxruntime_outputs

SHAPE = (16, 16, 3, 3)
SOBEL = np.outer([1, 2, 1], [-1, 0, 1])
DESIGNED = {
    "ones": np.ones(SHAPE),
    "box": np.full(SHAPE, 1 / 144),
    "whole numbers": np.random.default_rng(0).integers(-99, 99, SHAPE),
    "edges of each channel": np.eye(16)[:, :, None, None] * SOBEL / 8,
    "blur": np.broadcast_to(np.outer(*[np.exp([-0.7, 0, -0.7])] * 2), SHAPE),
    "one among trained ones": np.concatenate([normal(15, 16, 3, 3), np.ones((1, 16, 3, 3))]),
}


def templates(graph, **passes):
    tasks = plan_of(graph, Passes(**passes)).tasks.values()
    return {each.template for task in tasks for each in space_of(Task.from_json(task.to_json()), fixed_target())}


def convolution(weights, size=28):
    return graph_of(lambda b, x: b.conv(x, np.float32(weights), pads=(1, 1, 1, 1)), (1, weights.shape[1], size, size))


@pytest.mark.parametrize("name", DESIGNED)
def test_no_schedule_of_a_designed_filter_is_winograd_s(name):
    assert "winograd" not in templates(convolution(DESIGNED[name]))


def test_trained_weights_keep_winograd_also_when_pruned_or_dead():
    weights = normal(*SHAPE) * (normal(*SHAPE, seed=1) > 0.5)
    weights[3] = 0
    assert "winograd" in templates(convolution(weights))
    assert "winograd" not in templates(convolution(weights), direct=True)


def test_weights_that_are_an_input_may_count():
    assert "winograd" not in templates(graph_of(lambda b, x, w: b.conv(x, w), (1, 16, 28, 28), SHAPE))


@pytest.mark.parametrize("scale", [1, 1 / 9, 0.3])
def test_a_mask_s_hole_is_counted_exactly(scale):
    b, mask = OnnxBuilder(), np.ones((1, 16, 8, 8), np.float32)
    mask[..., 1:6, 2:7] = 0
    sums = b("Mul", b("Conv", b.input("x", mask.shape), np.ones(SHAPE, np.float32), pads=[1] * 4), np.float32(scale))
    model = b.model(b("Equal", sums, np.float32(0)), b("Identity", sums))
    outputs = pipeline.compile(model).run({"x": mask})
    assert next(iter(outputs.values())).sum() == 144
    np.testing.assert_equal(outputs, onnxruntime_outputs(model, {"x": mask}))


@pytest.mark.slow
async def test_a_log_that_was_tuned_on_other_weights_brings_no_winograd_back(log):
    await tune(convolution(normal(64, 64, 3, 3)), log, trials=1)
    with pytest.warns(pipeline.TuningWarning):
        counting = pipeline.compile(convolution(np.ones((64, 64, 3, 3))), log=log, threads=1)
    with pytest.warns(pipeline.TuningWarning):
        direct = pipeline.compile(convolution(normal(64, 64, 3, 3)), log=log, threads=1, direct=True)
    assert "winograd" not in {each.template for model in (counting, direct) for each in model.schedules.values()}


def test_weights_that_are_set_to_count_later_count_exactly():
    b = pipeline.NetBuilder()
    weights = b.constant(normal(64, 64, 3, 3), "w")
    model = pipeline.compile(b.build({"y": b.conv(b.input("x", (1, 64, 28, 28)), weights)}))
    model.set("w", np.ones((64, 64, 3, 3)))
    mask = (normal(1, 64, 28, 28) > 0).astype(np.float32)
    expected = np.lib.stride_tricks.sliding_window_view(mask[0], (64, 3, 3)).sum(axis=(3, 4, 5))
    assert (model.run({"x": mask})["y"] == expected).all()


@pytest.mark.parametrize("pixel", [-1e9, np.nan])
def test_with_direct_a_pixel_spoils_only_the_windows_that_hold_it(pixel):
    model, x = pipeline.compile(convolution(normal(64, 64, 3, 3)), direct=True), normal(1, 64, 28, 28)
    clean = model.run({"x0": x})["y"]
    x[0, 5, 13, 14] = pixel
    differs = (model.run({"x0": x})["y"] != clean).any(axis=(0, 1))
    assert np.argwhere(differs).tolist() == [[row, column] for row in (12, 13, 14) for column in (13, 14, 15)]


def test_direct_keeps_the_keys_of_tasks_that_have_no_other_way():
    graph = convolution(normal(8, 3, 3, 3))
    assert plan_of(graph, Passes(direct=True), Target.parse()).key == plan_of(graph).key


@pytest.fixture
def log(tmp_path):
    return tmp_path / "tuning.db"
