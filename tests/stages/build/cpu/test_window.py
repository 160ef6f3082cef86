import numpy as np
import pytest

from tests.support.drawn_models import window_model
from tests.support.kernels import assert_drawn_schedules_are_right, computed, normal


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
