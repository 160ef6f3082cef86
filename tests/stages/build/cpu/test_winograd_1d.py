import random

import numpy as np
import pytest

import pipeline
from stages.build import build_function, space_of
from stages.create.partition.tasks import plan_of
from stages.create.passes import Passes
from stages.ir import Target
from stages.ir.reference import reference
from tests.support.drawn_models import winograd_1d_model
from tests.support.kernels import RUNNABLE, assert_drawn_schedules_are_right, fixed_target, graph_of, normal, run_fenced
from tests.support.onnx_models import OnnxBuilder
from tests.support.open_models import assert_is_right_at_drawn_sizes, compile_open


@pytest.mark.parametrize("seed", range(24))
def test_drawn_schedules_of_drawn_convolutions_match_the_reference(seed):
    assert_drawn_schedules_are_right(winograd_1d_model(seed), "winograd_1d", seed)


def task_of(image, weights, passes=None, **keywords):
    graph = graph_of(lambda b, x: b.conv(x, weights, **keywords), image)
    return next(task for task in plan_of(graph, passes).tasks.values() if task.anchor)


def own_schedules(task, target):
    return [each for each in space_of(task, target) if each.template == "winograd_1d"]


def test_the_result_does_not_depend_on_the_number_of_threads():
    task, target = task_of((2, 3, 41, 37), normal(24, 3, 7, 7), strides=2, pads=3), Target.parse(threads=3)
    function = build_function(task, target, random.Random(0).choice(own_schedules(task, target)))
    arrays = [normal(*type.shape) for type in function.inputs]
    np.testing.assert_array_equal(run_fenced(function, arrays, 1), run_fenced(function, arrays, 3))


@pytest.mark.parametrize(("taps", "stride"), [(3, 1), (3, 2), (5, 1), (7, 2)])
def test_its_largest_tiles_are_off_by_a_few_millionths(taps, stride):
    task, target = task_of((1, 64, 200), normal(32, 64, taps), strides=stride), Target.parse()
    schedule = max(own_schedules(task, target), key=lambda each: dict(each.knobs)["size"])
    inputs = {name: normal(*task.graph.types[name].shape) for name in task.graph.inputs}
    result = run_fenced(build_function(task, target, schedule), inputs.values(), 1)
    truth = reference(task.graph, inputs)[task.output]
    assert np.abs(result - truth).max() < 5e-6 * np.abs(truth).max()


@pytest.mark.parametrize("isa", ["avx2", "avx512"])
def test_it_is_the_default_only_where_it_saves_more_than_its_larger_weights_cost(isa):
    def default(*arguments, **keywords):
        return space_of(task_of(*arguments, **keywords), fixed_target(isa)).default.template

    assert default((1, 3, 224, 224), normal(64, 3, 7, 7), strides=2, pads=3) == "winograd_1d"
    assert default((1, 128, 2000), normal(128, 128, 7), dilations=3) == "winograd_1d"
    assert default((1, 256, 14, 14), normal(512, 256, 3, 3), strides=2, pads=1) != "winograd_1d"


def test_direct_keeps_it_out_of_the_space():
    assert not own_schedules(task_of((1, 64, 200), normal(32, 64, 5), Passes(direct=True)), Target.parse())


def test_filters_that_count_stay_exact():
    weights, x = np.sign(normal(32, 64, 5)), np.round(normal(1, 64, 500) * 100)
    graph = graph_of(lambda b, x: b.conv(x, weights), x.shape)
    np.testing.assert_array_equal(pipeline.compile(graph).run({"x0": x})["y"], reference(graph, {"x0": x})["y"])


@pytest.mark.parametrize("seed", range(4))
def test_open_sizes_are_right(seed):
    kernel, stride, dilation = [((7,), 1, 3), ((7, 7), 2, 1), ((5, 5), 1, 1), ((3,), 2, 1)][seed]
    b, axes, rank = OnnxBuilder(), ("h", "w")[-len(kernel) :], len(kernel)
    geometry = {
        "strides": [stride] * rank,
        "dilations": [dilation] * rank,
        "pads": [kernel[0] // 2 * dilation] * 2 * rank,
    }
    channels = 48 if rank == 1 else 6
    model = b.model(b("Conv", b.input("x", ("n", channels, *axes)), normal(40, channels, *kernel), **geometry))
    target = Target.parse(RUNNABLE[seed % len(RUNNABLE)], threads=1 + seed)
    (code,) = compile_open(model)._specialisations.open_code
    assert any(own_schedules(task, target) for task in code.plan.tasks.values())
    for turn in range(2):
        assert_is_right_at_drawn_sizes(
            model, lambda size: {"x": (size("n") % 3, channels, *map(size, axes))}, target, seed + 4 * turn, 4
        )


@pytest.mark.parametrize(("repeats", "expected"), [(1, "contraction"), (8, "winograd_1d")])
def test_an_open_length_has_it_by_default_only_if_that_cannot_be_short(repeats, expected):
    b = OnnxBuilder()
    x = b("Concat", *[b.input("x", (1, 64, "n"))] * repeats, axis=2)
    (code,) = compile_open(b.model(b("Conv", x, normal(64, 64, 5), pads=[2, 2])))._specialisations.open_code
    task, target = next(task for task in code.plan.tasks.values() if task.anchor), fixed_target("avx2")
    assert own_schedules(task, target)
    assert space_of(task, target).default.template == expected
