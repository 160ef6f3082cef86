import numpy as np
import pytest

from stages.create.partition.tasks import plan_of
from tests.support.drawn_models import window_model
from tests.support.kernels import assert_drawn_schedules_are_right, computed, graph_of, normal


@pytest.mark.parametrize("seed", range(40))
def test_drawn_schedules_of_drawn_windows_match_the_reference(seed):
    assert_drawn_schedules_are_right(window_model(seed), "window", seed)


def test_no_window_starts_in_the_padding():
    x = np.ones((1, 2, 17, 17), np.float32)
    result = computed(lambda b, x: b.average_pool(x, 2, pads=1, ceil_mode=True), x)
    np.testing.assert_array_equal(result, np.ones((1, 2, 9, 9), np.float32), strict=True)


def test_a_nan_reaches_every_maximum_whose_window_holds_it():
    x = normal(1, 17, 9)
    x[..., 4] = np.nan
    expected = np.lib.stride_tricks.sliding_window_view(x, 3, axis=2).max(-1)
    np.testing.assert_array_equal(computed(lambda b, x: b.max_pool(x, 3, strides=1), x), expected)


@pytest.mark.parametrize(("template", "side", "pads"), [("window", 9, 0), ("window", 6, 1), ("lines", 162, 0)])
def test_a_pool_that_halves_computes_a_concatenation_and_its_activation_itself(template, side, pads):
    def make(b, *pieces):
        x = b.concat([b.transpose(each, (0, 3, 1, 2)) for each in pieces], 1)
        x = b.max_pool(b.prelu(x, normal(40, 1, 1)), 2, strides=2, pads=pads)
        return b.transpose(b.conv(x, normal(4, 40, 1, 1)), (0, 2, 3, 1))

    graph = graph_of(make, (1, side, side, 7), (1, side, side, 33))
    assert len(plan_of(graph).steps) == (1 if template == "lines" else 2)
    assert_drawn_schedules_are_right(graph, template, side)
