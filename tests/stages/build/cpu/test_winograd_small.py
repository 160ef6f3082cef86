import numpy as np
import pytest

from stages.build import build_function, space_of
from stages.create.partition.tasks import plan_of
from stages.create.passes import Passes
from stages.ir import Target
from stages.ir.reference import reference
from tests.support.drawn_models import winograd_small_model
from tests.support.kernels import assert_drawn_schedules_are_right, fixed_target, graph_of, normal, run_fenced
from tests.support.onnx_models import OnnxBuilder
from tests.support.open_models import assert_is_right_at_drawn_sizes, compile_open


@pytest.mark.parametrize("seed", range(16))
def test_drawn_schedules_of_drawn_convolutions_match_the_reference(seed):
    assert_drawn_schedules_are_right(winograd_small_model(seed), "winograd_small", seed)


def task_of(side, channels, stride=1, passes=None):
    weights = normal(channels, channels, 3, 3)
    graph = graph_of(lambda b, x: b.conv(x, weights, strides=stride, pads=1), (1, channels, side, side))
    return next(task for task in plan_of(graph, passes).tasks.values() if task.anchor)


def own_schedules(task, target):
    return [each for each in space_of(task, target) if each.template == "winograd_small"]


@pytest.mark.parametrize("stride", [1, 2])
def test_its_largest_tiles_are_off_by_a_few_millionths_and_its_weights_take_no_more_room(stride):
    task, target = task_of(7 * stride, 192, stride), Target.parse(threads=3)
    schedule = max(own_schedules(task, target), key=lambda each: dict(each.knobs)["size"])
    inputs = {name: normal(*task.graph.types[name].shape) for name in task.graph.inputs}
    function = build_function(task, target, schedule)
    result, truth = run_fenced(function, inputs.values(), 3), reference(task.graph, inputs)[task.output]
    assert np.abs(result - truth).max() < 5e-6 * np.abs(truth).max()
    assert [packing.nbytes for packing in function.packings] == [192 * 192 * 9 * 4]


@pytest.mark.parametrize(
    ("side", "channels", "stride", "expected"),
    [(7, 512, 1, "winograd_small"), (14, 256, 2, "winograd_small"), (28, 128, 1, "winograd")],
)
def test_it_is_the_default_where_weights_are_used_only_a_few_times(side, channels, stride, expected):
    assert space_of(task_of(side, channels, stride), fixed_target()).default.template == expected


def test_direct_keeps_it_out_of_the_space():
    assert not own_schedules(task_of(7, 16, passes=Passes(direct=True)), Target.parse())


def test_an_open_batch_is_right():
    b, target = OnnxBuilder(), Target.parse(threads=2)
    model = b.model(b("Conv", b.input("x", ("n", 96, 4, 4)), normal(96, 96, 3, 3), pads=[1] * 4))
    (code,) = compile_open(model)._specialisations.open_code
    assert any(own_schedules(task, target) for task in code.plan.tasks.values())
    for seed in range(2):
        assert_is_right_at_drawn_sizes(model, lambda size: {"x": (size("n") % 5, 96, 4, 4)}, target, seed, 4)
