import numpy as np
import pytest

from tests.support.drawn_models import rows_model
from tests.support.kernels import assert_drawn_schedules_are_right, computed, normal


@pytest.mark.parametrize("seed", range(60))
def test_drawn_schedules_of_drawn_reductions_match_the_reference(seed):
    assert_drawn_schedules_are_right(rows_model(seed), "rows", seed)


def test_softmax_survives_large_and_masked_entries():
    x = np.array([[1000, 1000], [-np.inf, 3]], np.float32)
    assert computed(lambda b, x: b.softmax(x), x).tolist() == [[0.5, 0.5], [0, 1]]


@pytest.mark.parametrize("axis", [0, 1])
def test_a_nan_anywhere_reaches_the_maximum(axis):
    x = normal(37, 37)
    x[range(36), range(36)] = np.nan
    np.testing.assert_array_equal(computed(lambda b, x: b.reduce_max(x, axis), x), x.max(axis))


def test_reducing_nothing_gives_the_neutral_value():
    x = np.zeros((2, 0), np.float32)
    assert computed(lambda b, x: b.reduce_sum(x, 1), x).tolist() == [0, 0]
    assert computed(lambda b, x: b.reduce_max(x, 1), x).tolist() == [-np.inf, -np.inf]
