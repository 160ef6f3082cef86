import numpy as np
import pytest

from tests.support.drawn_models import rows_model
from tests.support.kernels import assert_drawn_schedules_are_right, computed, graph_of, normal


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


@pytest.mark.parametrize(
    ("shape", "axes"),
    [((30_000_000,), (0,)), ((1_000_003, 3), (0,)), ((70_001, 2, 37), (0, 2)), ((5, 2, 500_009), (0, 2))],
    ids=["one line", "across lines", "many short lines", "a few long lines"],
)
def test_a_long_sum_does_not_drift(shape, axes):
    x = np.full(shape, 0.1, np.float32)
    x.flat[-1] = 1000
    np.testing.assert_allclose(computed(lambda b, x: b.reduce_sum(x, axes), x), x.sum(axes, float), rtol=1e-5)


@pytest.mark.parametrize(("shape", "axes"), [((40_009,), (0,)), ((601, 19), (0,)), ((301, 2, 37), (0, 2))])
def test_every_schedule_of_a_long_sum_is_right(shape, axes):
    assert_drawn_schedules_are_right(graph_of(lambda b, x: b.reduce_mean(x, axes), shape), "rows", 0, schedules=4)
