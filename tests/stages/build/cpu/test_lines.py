import pytest

from stages.build import space_of
from stages.create.partition.tasks import plan_of
from stages.create.passes import Passes
from tests.support.drawn_models import lines_model, stem_model
from tests.support.kernels import assert_drawn_schedules_are_right, fixed_target, graph_of, normal
from tests.support.onnx_models import OnnxBuilder
from tests.support.open_models import assert_agrees_at, compile_open

pytestmark = pytest.mark.usefixtures("small_images_are_chained")


@pytest.mark.parametrize("seed", range(14))
def test_drawn_schedules_match_the_reference(seed):
    assert_drawn_schedules_are_right(lines_model(seed), "lines", seed, schedules=1)


@pytest.mark.parametrize("seed", range(3))
def test_the_parts_run_one_by_one_match_the_reference(seed):
    assert_drawn_schedules_are_right(lines_model(seed), "parts", seed)


@pytest.mark.parametrize("seed", range(10))
def test_drawn_schedules_with_winograds_algorithm_match_the_reference(seed):
    assert_drawn_schedules_are_right(stem_model(seed), "winograd_lines", seed, schedules=1)


@pytest.mark.parametrize("isa", ["avx2", "avx512"])
def test_a_stem_has_winograds_algorithm_by_default_unless_it_must_be_direct(isa):
    def make(b, x):
        return b.max_pool(b.conv(x, normal(64, 3, 7, 7), strides=2, pads=3), 3, strides=2, pads=1)

    def space(passes):
        (task,) = (each for each in plan_of(graph_of(make, (1, 3, 224, 224)), passes).tasks.values() if each.cuts)
        return space_of(task, fixed_target(isa))

    assert space(Passes()).default.template == "winograd_lines"
    assert {each.template for each in space(Passes(direct=True))} == {"lines", "parts"}


def test_a_stem_of_open_sizes_is_right():
    b = OnnxBuilder()
    y = b("Conv", b.input("x", ("n", 3, "h", "w")), normal(64, 3, 7, 7), strides=[2, 2], pads=[3] * 4)
    model = b.model(b("MaxPool", y, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4))
    compiled = compile_open(model, threads=3)
    (code,) = compiled._specialisations.open_code
    assert "winograd_lines" in {each.schedule.template for each in code.selected.values()}
    for shape in ((1, 3, 1, 1), (2, 3, 9, 131), (3, 3, 40, 7), (1, 3, 61, 60)):
        assert_agrees_at(compiled, model, {"x": normal(*shape)})


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 3, 1, 2), (0, 1, 3, 2), (3, 0, 1, 2)])
def test_padded_rows_are_copied_from_an_input_in_any_order(order):
    def make(b, x):
        y = b.conv(b.transpose(x, order), normal(8, 5, 3, 2), strides=(3, 1), dilations=(2, 1), pads=[3, 1, 1, 0])
        return b.max_pool(y, 2)

    shape = tuple((2, 5, 17, 19)[order.index(axis)] for axis in range(4))
    assert_drawn_schedules_are_right(graph_of(make, shape), "lines", sum(order[:2]), schedules=1)


@pytest.mark.parametrize("strides", [(2, 2), (1, 2)])
def test_a_transposed_depthwise_convolution_reads_the_lines_that_it_spreads_out(strides):
    def make(b, x):
        wide = b.conv(x, b.constant(normal(8, 3, 1, 1)))
        grown = b.conv_transpose(wide, b.constant(normal(8, 1, 3, 3)), groups=8, strides=strides)
        return b.conv(grown, b.constant(normal(4, 8, 1, 1)))

    assert_drawn_schedules_are_right(graph_of(make, (2, 3, 9, 11)), "lines", 0, schedules=1)


def test_padded_rows_of_open_sizes_are_right():
    b = OnnxBuilder()
    y = b("Conv", b.input("x", ("n", 3, "h", "w")), normal(32, 3, 3, 3), strides=[2, 2], auto_pad="SAME_LOWER")
    model = b.model(b("MaxPool", y, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4))
    compiled = compile_open(model, threads=3)
    (code,) = compiled._specialisations.open_code
    assert "lines" in {each.schedule.template for each in code.selected.values()}
    for shape in ((1, 3, 1, 1), (2, 3, 9, 131), (3, 3, 40, 7), (1, 3, 61, 60)):
        assert_agrees_at(compiled, model, {"x": normal(*shape)})
