import pytest

from stages.build import space_of
from stages.create.partition.tasks import plan_of
from stages.ir import DType, Target
from tests.support.drawn_models import wide_grouped_model
from tests.support.kernels import RUNNABLE, assert_drawn_schedules_are_right, fixed_target, graph_of, normal
from tests.support.onnx_models import OnnxBuilder
from tests.support.open_models import assert_agrees_at, compile_open


@pytest.mark.parametrize("seed", range(12))
def test_drawn_schedules_match_the_reference(seed):
    assert_drawn_schedules_are_right(wide_grouped_model(seed), "wide_grouped", seed)


def convolution(inputs, outputs, groups, extent, prologue=False):
    def make(b, x):
        x = b.transpose(x, (0, 3, 1, 2))
        return b.conv(b.tanh(x) if prologue else x, normal(outputs * groups, inputs, 3, 3), groups=groups, pads=1)

    return graph_of(make, (1, extent, extent, inputs * groups))


@pytest.mark.parametrize("target", RUNNABLE)
def test_a_group_need_not_be_whole_vectors(target):
    outputs = Target.parse(target).lanes(DType.FLOAT32) + 3
    assert_drawn_schedules_are_right(convolution(3, outputs, 3, 9), "wide_grouped", 0, targets=[target])


@pytest.mark.parametrize("seed", range(4))
def test_groups_of_8_take_pairs_of_channels_where_a_vector_has_16(seed):
    graph = convolution(2 + 2 * seed, 8, 3 + seed, 5 + 3 * seed)
    assert_drawn_schedules_are_right(graph, "wide_grouped", seed, targets=RUNNABLE[:1])


def test_a_small_image_of_many_groups_goes_through_its_weights_once():
    task = next(task for task in plan_of(convolution(8, 8, 55, 7)).tasks.values() if task.anchor)
    default = space_of(task, fixed_target()).default
    assert (default.template, dict(default.knobs)["block"]) == ("wide_grouped", 2)


def avx2_space(graph):
    return space_of(next(task for task in plan_of(graph).tasks.values() if task.anchor), fixed_target("avx2"))


def test_it_is_the_default_for_groups_of_one_vector():
    assert avx2_space(convolution(8, 8, 13, 28)).default.template == "wide_grouped"


def test_it_leaves_a_prologue_to_the_contraction():
    assert {each.template for each in avx2_space(convolution(8, 8, 13, 28, prologue=True))} == {"contraction"}


@pytest.mark.parametrize("seed", range(3))
def test_open_sizes_are_right(seed):
    b, target = OnnxBuilder(), Target.parse(RUNNABLE[seed % len(RUNNABLE)], threads=1 + seed)
    x = b("Transpose", b.input("x", ("n", "h", "w", 12)), perm=[0, 3, 1, 2])
    y = b("Conv", x, normal(48 if seed else 24, 4, 3, 3), group=3, pads=[1] * 4, strides=[1 + seed % 2] * 2)
    model = b.model(b("Transpose", y, perm=[0, 2, 3, 1]))
    compiled = compile_open(model, target=target.short_name, threads=target.threads)
    (code,) = compiled._specialisations.open_code
    assert "wide_grouped" in {each.schedule.template for each in code.selected.values()}
    for shape in ((1, 1, 1), (2, 5, 2), (1, 3, 13), (3, 4, 40)):
        assert_agrees_at(compiled, model, {"x": normal(*shape, 12)})


@pytest.mark.parametrize("axis", [1, 2])
def test_its_input_may_be_cut_out_of_a_concatenation(axis):
    def make(b, x, y):
        x = b.slice(b.concat([y, x, y], axis), (*[slice(None)] * axis, slice(5, 10)))
        return b.conv(b.transpose(x, (0, 3, 1, 2)), normal(32, 4, 3, 3), groups=2, pads=1)

    assert_drawn_schedules_are_right(graph_of(make, (1, 5, 5, 8), (1, 5, 5, 8)), "wide_grouped", axis, 4)
