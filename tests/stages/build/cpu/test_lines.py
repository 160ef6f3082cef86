import pytest

from tests.support.drawn_models import lines_model
from tests.support.kernels import assert_drawn_schedules_are_right, graph_of, normal

pytestmark = pytest.mark.usefixtures("small_images_are_chained")


@pytest.mark.parametrize("seed", range(14))
def test_drawn_schedules_match_the_reference(seed):
    assert_drawn_schedules_are_right(lines_model(seed), "lines", seed, schedules=1)


@pytest.mark.parametrize("seed", range(3))
def test_the_parts_run_one_by_one_match_the_reference(seed):
    assert_drawn_schedules_are_right(lines_model(seed), "parts", seed)


@pytest.mark.parametrize("strides", [(2, 2), (1, 2)])
def test_a_transposed_depthwise_convolution_reads_the_lines_that_it_spreads_out(strides):
    def make(b, x):
        wide = b.conv(x, b.constant(normal(8, 3, 1, 1)))
        grown = b.conv_transpose(wide, b.constant(normal(8, 1, 3, 3)), groups=8, strides=strides)
        return b.conv(grown, b.constant(normal(4, 8, 1, 1)))

    assert_drawn_schedules_are_right(graph_of(make, (2, 3, 9, 11)), "lines", 0, schedules=1)
