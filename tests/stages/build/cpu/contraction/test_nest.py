import dataclasses
import random

import numpy as np
import pytest

import pipeline
from stages.build import build_function, space_of
from stages.check.comparison import task_mismatch
from stages.ir import DType, Target
from stages.run.random_inputs import fill_arguments
from tests.support.drawn_models import convolution_model, matmul_model
from tests.support.kernels import (
    RUNNABLE,
    assert_drawn_schedules_are_right,
    computed,
    fixed_target,
    graph_of,
    normal,
    only_task,
    run_fenced,
)
from tests.support.onnx_models import OnnxBuilder, assert_agrees_with_onnxruntime, single_node
from tests.support.open_models import compile_open


@pytest.mark.parametrize("seed", range(40))
def test_drawn_schedules_of_drawn_convolutions_match_the_reference(seed):
    assert_drawn_schedules_are_right(convolution_model(seed), "contraction", seed)


@pytest.mark.parametrize("seed", range(40))
def test_drawn_schedules_of_drawn_matmuls_match_the_reference(seed):
    assert_drawn_schedules_are_right(matmul_model(seed), "contraction", seed)


def test_one_value_can_be_both_operands():
    x = np.round(normal(19, 19) * 4)
    np.testing.assert_array_equal(computed(lambda b, x: b.matmul(x, x), x), x @ x)


def test_a_parameter_can_be_packed_and_read_by_the_epilogue():
    x, w = np.round(normal(19, 19) * 4), np.round(normal(19, 19, seed=1) * 4)
    result = computed(lambda b, x: b.add(b.matmul(x, weights := b.constant(w)), weights), x)
    np.testing.assert_array_equal(result, x @ w + w)


def test_a_sum_of_no_products_is_zero():
    result = computed(lambda b, x, y: b.matmul(x, y), normal(2, 0), normal(0, 3))
    assert result.tolist() == [[0, 0, 0]] * 2


def test_a_very_long_sum_stays_accurate():
    x = np.abs(normal(2, 1_000_000))
    np.testing.assert_allclose(computed(lambda b, x: b.matmul(x, b.transpose(x)), x), x @ x.T.astype(float), rtol=1e-5)


@pytest.mark.parametrize(("channels", "kernel"), [(1, (100,)), (2, (70,)), (1, (3, 65))])
def test_a_long_filter_over_few_channels_is_summed_in_long_passes(channels, kernel):
    x, w = (1, channels, *(size + 20 for size in kernel)), normal(20, channels, *kernel)
    model = single_node("Conv", x, w, strides=[3] * len(kernel), pads=[1] * 2 * len(kernel))
    assert_agrees_with_onnxruntime(model)
    schedules = pipeline.compile(model).schedules.values()
    (depth,) = (dict(each.knobs)["depth"] for each in schedules if each.template == "contraction")
    assert depth > channels


@pytest.mark.parametrize("rows", [1, 9, 700])
def test_threads_that_steal_from_each_other_give_what_one_thread_does(rows):
    b = OnnxBuilder()
    model = compile_open(b.model(b("MatMul", b.input("x", ("n", 500)), w := b.normal(500, 400, spread=1))), threads=2)
    model.run({"x": (x := normal(rows, 500))})
    (function,) = model.functions.values()
    assert len(function.kernels) == 2
    np.testing.assert_allclose(alone := run_fenced(function, [x, w], 1), x @ w.astype(float), atol=2e-4)
    for threads in (2, 3, 7):
        np.testing.assert_array_equal(run_fenced(function, [x, w], threads), alone)


@pytest.mark.parametrize(("rows", "depth", "columns", "by_rows"), [(196, 128, 256, True), (49, 1024, 1024, False)])
def test_threads_divide_the_rows_unless_the_weights_are_much_larger(rows, depth, columns, by_rows):
    task = only_task(lambda b, x: b.matmul(x, normal(depth, columns)), (rows, depth))
    knobs = dict(space_of(task, fixed_target()).default.knobs)
    assert (knobs["panels"] * knobs["vectors"] * 16 >= columns) is by_rows


@pytest.mark.parametrize("seed", range(8))
def test_a_narrower_last_panel_covers_the_remaining_columns(seed):
    dice = random.Random(seed)
    target = dataclasses.replace(Target.parse(dice.choice(RUNNABLE), threads=2), l1_bytes=2 << 10, l2_bytes=16 << 10)
    columns, activation = 13 * target.lanes(DType.FLOAT32) - dice.choice((0, 3)), dice.choice(("relu", "gelu"))
    shapes = (17, 40), (17, columns)
    task = only_task(lambda b, x, y: getattr(b, activation)(b.add(b.matmul(x, normal(40, columns)), y)), *shapes)
    schedule = dice.choice([each for each in space_of(task, target) if dict(each.knobs)["vectors"] > 1])
    inputs = fill_arguments(task.graph, seed)
    result = run_fenced(build_function(task, target, schedule), inputs.values(), 2)
    assert task_mismatch(task.graph, inputs, {task.output: result}) is None, f"{schedule} on {target}"


def test_one_channel_may_be_cut_out_of_padding():
    def make(b, x):
        x = b.slice(b.pad(x, [[0, 0]] * 3 + [[0, 2]], 2), np.s_[:, :, :, :1])
        return b.conv(b.transpose(x, (0, 3, 1, 2)), normal(8, 1, 2, 2))

    assert_drawn_schedules_are_right(graph_of(make, (1, 5, 6, 1)), "contraction", 0)
