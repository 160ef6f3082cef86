import numpy as np
import pytest

from stages.check.comparison import mismatch, tolerance
from tests.support.kernels import graph_of

NAN, INF = np.nan, np.inf


def judged(actual, expected, dtype="float32"):
    return mismatch({"y": np.array(actual, dtype)}, {"y": np.array(expected)}, 1e-3)


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        ([100, 0.09], [100.0, 0]),
        ([-100, 0.09], [-100.0, 0]),
        ([NAN, INF, -INF, 1.0005], [NAN, INF, -INF, 1]),
        ([INF, 1], [1e300, 1]),
        ([0, 0], [1e-40, 1e-60]),
        ([], []),
        (1, 1.0),
    ],
)
def test_rounding_relative_to_the_largest_value_passes(actual, expected):
    assert judged(actual, expected) is None


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        ([100, 0.11], [100.0, 0]),
        ([1e-9], [0.0]),
        ([NAN], [1.0]),
        ([1], [NAN]),
        ([NAN], [INF]),
        ([-INF], [INF]),
        ([INF, 2], [INF, 1]),
        ([NAN, 2], [NAN, 1]),
        ([INF, 2], [1e300, 1]),
        ([1, 1], [[1.0, 1.0]]),
    ],
)
def test_anything_more_is_wrong(actual, expected):
    assert judged(actual, expected)


def test_integers_must_be_equal():
    assert judged([2**62 + 1], [2**62], "int64")


def test_poison_is_not_true():
    assert mismatch({"y": np.array([0xFF], np.uint8).view(bool)}, {"y": np.array([True])}, 0)


def test_the_message_says_how_many_are_wrong_and_where():
    message = judged([[1, 5], [6, 4]], [[1.0, 2], [3, 4]])
    assert message == '"y" is wrong in 2 of 4 elements; the first, at [0, 1], is 5.0 and should be 2.0'


@pytest.mark.parametrize(
    ("length", "dtype", "limit"),
    [(100, "float32", 3e-5), (1 << 20, "float32", 2 * 1024 * 2.0**-23), (100, "float64", 1e-12), (100, "int32", 0)],
)
def test_the_tolerance_grows_with_the_root_of_the_longest_sum(length, dtype, limit):
    assert tolerance(graph_of(lambda b, x: b.reduce_sum(x), (length,), dtype=dtype)) == limit
