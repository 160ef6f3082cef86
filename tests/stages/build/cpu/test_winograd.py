import random

import numpy as np
import pytest

from stages.build import build_function, space_of
from stages.check.comparison import task_mismatch
from stages.create.partition.tasks import plan_of
from stages.ir import Target
from tests.support.kernels import assert_drawn_schedules_are_right, fixed_target, graph_of, normal, run_fenced


def drawn_convolution(seed):
    dice = random.Random(seed)
    inputs, outputs = dice.choice((16, 17, 37, 80)), dice.choice((16, 19, 48, 101))
    pads = [dice.randint(0, 2) for _ in range(4)]
    shape = dice.randint(1, 2), inputs, dice.randint(3, 14), dice.randint(3, 14)
    residual = dice.random() < 0.5

    def make(b, x):
        y = b.conv(b.tanh(x) if residual else x, normal(outputs, inputs, 3, 3), normal(outputs), pads=pads)
        return b.relu(b.add(y, b.input("residual", y.shape)) if residual else y)

    return graph_of(make, shape)


@pytest.mark.parametrize("seed", range(24))
def test_drawn_schedules_of_drawn_convolutions_match_the_reference(seed):
    assert_drawn_schedules_are_right(drawn_convolution(seed), "winograd", seed)


def convolution_task(channels, extent, **keywords):
    def make(b, x):
        return b.conv(x, normal(channels, channels, 3, 3), **keywords)

    tasks = plan_of(graph_of(make, (1, channels, extent, extent))).tasks.values()
    return next(task for task in tasks if task.anchor)


def test_the_result_does_not_depend_on_the_number_of_threads():
    task, target = convolution_task(40, 13, pads=1), Target.parse(threads=3)
    function = build_function(
        task, target, next(each for each in space_of(task, target) if each.template == "winograd")
    )
    arrays = [normal(*type.shape) for type in function.inputs]
    np.testing.assert_array_equal(run_fenced(function, arrays, 1), run_fenced(function, arrays, 3))


def test_it_is_the_default_only_where_it_saves_more_than_its_larger_weights_cost():
    target = fixed_target()
    assert space_of(convolution_task(64, 56, pads=1), target).default.template == "winograd"
    assert space_of(convolution_task(512, 3, pads=1), target).default.template != "winograd"


@pytest.mark.parametrize("keywords", [{"strides": 2}, {"dilations": 2}])
def test_it_does_not_serve_strides_or_dilations(keywords):
    templates = {each.template for each in space_of(convolution_task(32, 12, **keywords), Target.parse())}
    assert templates - {"winograd_small"} == {"contraction", "winograd_1d"}


def test_threads_that_steal_panels_give_what_one_thread_does():
    task, target = convolution_task(144, 12, pads=1), Target.parse(threads=2)
    function = build_function(
        task, target, next(each for each in space_of(task, target) if each.template == "winograd")
    )
    assert len(function.kernels) == 2
    arrays = [normal(*type.shape) for type in function.inputs]
    alone = run_fenced(function, arrays, 1)
    assert task_mismatch(task.graph, dict(zip(task.graph.inputs, arrays, strict=True)), {task.output: alone}) is None
    for threads in (2, 3, 7):
        np.testing.assert_array_equal(run_fenced(function, arrays, threads), alone)
