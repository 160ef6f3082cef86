"""NEON code and the AArch64 thread pool, run under qemu-user."""

import functools
import random

import numpy as np
import pytest

from stages.build import build_function, cpu, space_of
from stages.build.compiler import default_of
from stages.check.comparison import task_mismatch
from stages.create.frontends import load_graph
from stages.create.partition.tasks import plan_of
from stages.ir import Target
from stages.run.random_inputs import fill_arguments
from tests.support import drawn_models
from tests.support.aarch64 import build_driver, emulated, needs_qemu
from tests.support.kernels import graph_of, normal
from tests.support.microsoft_models import quantised_lstm
from tests.support.narrow_models import drawn_product
from tests.support.onnx_models import OnnxBuilder
from tests.support.open_models import assert_is_right_at_drawn_sizes, drawn_model
from tests.support.recurrent_models import drawn_layer

pytestmark = needs_qemu

SIGNS = np.uint8, np.int8
SERIAL = (lambda b, x: b.cumsum(x, 1), lambda b, x: b.cumsum(x, 0), lambda b, x: b.argsort(x))


def quantised_convolution(seed, groups=1):
    """Requantised, with each combination of signs in turn."""
    b, rng, (left, right) = OnnxBuilder(), np.random.default_rng(seed), (SIGNS[seed % 2], SIGNS[seed // 2 % 2])
    x, w = b.input("x", (1, 20, 7 + seed, 9), left), rng.integers(0, 256, (20, 20 // groups, 3, 3)).astype(right)
    scales, middle = rng.uniform(0.01, 0.02, 20).astype(np.float32), right(np.iinfo(right).min + 128)
    operands = x, np.float32(0.1), left(7), w, scales, np.full(20, middle), np.float32(3), left(9)
    return load_graph(b.model(b("QLinearConv", *operands, group=groups, pads=[1] * 4)))


MODELS = {
    "integer_contraction": quantised_convolution,
    "depthwise": functools.partial(quantised_convolution, groups=20),
    "map": drawn_models.map_model,
    "rows": drawn_models.rows_model,
    "split": lambda seed: graph_of(lambda b, x: b.reduce_mean(x, 0), (190 + seed, 37)),
    "span": lambda seed: graph_of(lambda b, x: b.dynamic_quantize(x)[0], (1 + seed, 37)),
    "serial": lambda seed: graph_of(SERIAL[seed % len(SERIAL)], (5 + seed, 37)),
    "window": drawn_models.window_model,
    "planes": drawn_models.planes_model,
    "contraction": lambda seed: (drawn_models.matmul_model if seed % 2 else drawn_models.convolution_model)(seed),
    "winograd": lambda seed: graph_of(lambda b, x: b.conv(x, normal(19, 17, 3, 3), pads=1), (1, 17, 5 + seed, 9)),
    "winograd_1d": drawn_models.winograd_1d_model,
    "winograd_small": drawn_models.winograd_small_model,
    "wide_grouped": drawn_models.wide_grouped_model,
    "grouped": lambda seed: drawn_models.grouped_model(3 * seed),
    "bins": drawn_models.bins_model,
    "recurrent": lambda seed: load_graph(drawn_layer(seed + 1, 5, 1 + seed % 2)),
    "transpose": drawn_models.transpose_model,
    "attention": drawn_models.attention_model,
    "transposed_attention": drawn_models.attention_model,
    "lines": drawn_models.lines_model,
    "winograd_lines": drawn_models.stem_model,
    "parts": drawn_models.attention_model,
    "narrow": drawn_product,
}


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    return build_driver(tmp_path_factory.mktemp("neon"))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("template", "name"),
    [(each.name, "cpu:neon") for each in cpu.BACKEND.templates if each.name != "bfloat16_contraction"]
    + [(each, "cpu:neon+dot") for each in ("integer_contraction", "depthwise", "narrow")],
)
@pytest.mark.usefixtures("small_images_are_chained")
def test_drawn_schedules_match_the_reference(driver, tmp_path, template, name, seed):
    target, ran = Target.parse(name, threads=1 + (template == "split") + seed % 3), 0
    for task in plan_of(MODELS[template](seed)).tasks.values():
        if space := [each for each in space_of(task, target) if each.template == template]:
            schedule, inputs = random.Random(seed).choice(space), fill_arguments(task.graph, seed)
            result = emulated(driver, tmp_path, build_function(task, target, schedule), inputs.values(), target.threads)
            assert task_mismatch(task.graph, inputs, {task.output: result}) is None, schedule
            ran += 1
    assert ran


@pytest.mark.parametrize("length", [5, 300])
def test_bytes_are_looked_up_in_a_table(driver, tmp_path, length):
    graph = graph_of(lambda b, x: b.quantize(b.sigmoid(b.dequantize(x, 0.1, 3)), 0.01), (length,), dtype="uint8")
    (task,), target = plan_of(graph).tasks.values(), Target.parse("cpu:neon", threads=1)
    x, table = (np.arange(length) * 37).astype(np.uint8), np.random.default_rng(0).permutation(256).astype(np.uint8)
    np.testing.assert_array_equal(emulated(driver, tmp_path, build_function(task, target), [x, table], 1), table[x])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24, 28))
@pytest.mark.usefixtures("small_images_are_chained")
def test_a_drawn_graph_is_right_at_drawn_sizes(driver, tmp_path, seed):
    target, run = Target.parse("cpu:neon", threads=2), functools.partial(emulated, driver, tmp_path)
    assert_is_right_at_drawn_sizes(*drawn_model(seed), target, seed, 4, run)


def test_a_quantised_recurrence_matches_the_reference(driver, tmp_path):
    tasks = plan_of(load_graph(quantised_lstm(66, "uint8", steps=3, batch=5)[0].model)).tasks.values()
    (task,) = (each for each in tasks if each.anchor and each.anchor.op == "quantised_recurrence")
    target, inputs = Target.parse("cpu:neon", threads=1), fill_arguments(task.graph, 0)
    result = emulated(driver, tmp_path, build_function(task, target, default_of(task, target)), inputs.values(), 1)
    assert task_mismatch(task.graph, inputs, {task.output: result}) is None
