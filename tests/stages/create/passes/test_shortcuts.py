import math

import numpy as np
import pytest

from stages.create.partition.tasks import plan_of
from tests.support.kernels import RUNNABLE, computed, graph_of, normal

EPSILON = np.finfo(np.float32).eps


def twice_the_chance(b, x):
    return b.add(b.erf(b.div(x, math.sqrt(2))), 1.0)


GELUS = [
    lambda b, x: b.mul(b.mul(x, twice_the_chance(b, x)), 0.5),
    lambda b, x: b.mul(b.mul(0.5, x), twice_the_chance(b, x)),
    lambda b, x: b.mul(x, b.mul(b.add(1.0, b.erf(b.mul(x, math.sqrt(0.5)))), 0.5)),
]


def operators(make, *shapes):
    return [node.op for node in plan_of(graph_of(make, *shapes)).graph.nodes]


@pytest.mark.parametrize("make", GELUS)
def test_each_spelling_of_gelu_is_one_operator(make):
    assert operators(make, (5,)) == ["erf_gelu"]


@pytest.mark.parametrize(
    "make",
    [
        lambda b, x, y: b.mul(b.mul(y, twice_the_chance(b, x)), 0.5),
        lambda b, x, y: b.mul(b.mul(x, twice_the_chance(b, x)), 0.4),
        lambda b, x, y: b.mul(b.mul(x, b.add(b.erf(b.div(x, 1.414)), 1.0)), 0.5),
        lambda b, x, y: b.mul(b.mul(x, b.add(b.erf(b.div(math.sqrt(2), x)), 1.0)), 0.5),
    ],
)
def test_what_only_resembles_gelu_is_kept(make):
    assert "erf" in operators(make, (5,), (5,))


@pytest.mark.parametrize("target", RUNNABLE)
def test_gelu_is_as_accurate_as_its_formula(target):
    x = np.concatenate([np.linspace(-20, 20, 40001), np.geomspace(1e-30, 1e30, 500), [-1e30]]).astype(np.float32)
    expected = x * np.vectorize(math.erfc)(x.astype(float) / -math.sqrt(2)) / 2
    result = computed(GELUS[0], x, target=target)
    assert (abs(result - expected) <= 2 * EPSILON * np.minimum(abs(x), np.maximum(x, 13))).all()
    np.testing.assert_allclose(result[x >= -5.5], expected[x >= -5.5], rtol=1e-4)
    assert not result[x < -13].any()
    np.testing.assert_array_equal(computed(GELUS[0], np.float32([np.nan, np.inf]), target=target), [np.nan, np.inf])


@pytest.mark.parametrize("target", RUNNABLE)
def test_silu_is_as_accurate_as_its_argument(target):
    def make(b, x):
        return b.mul(b.sigmoid(x), x)

    assert operators(make, (5,)) == ["quick_silu"]
    x = np.concatenate([np.linspace(-80, 80, 40001), np.geomspace(1e-30, 1e30, 500)]).astype(np.float32)
    expected = x / (1 + np.exp(-x.astype(float)))
    assert (abs(computed(make, x, target=target) - expected) <= EPSILON * (3 - x.clip(max=0)) * abs(expected)).all()
    odd = np.tile(np.float32([np.nan, np.inf, -np.inf, 3e38, -3e38, -1e30, -89, 0]), 4)
    wanted = np.tile(np.float32([np.nan, np.inf, np.nan, 3e38, 0, 0, 0, 0]), 4)
    np.testing.assert_allclose(computed(make, odd, target=target), wanted, rtol=EPSILON)


def test_a_mask_of_zeros_is_dropped_only_from_the_scores_of_a_softmax():
    def masked(b, x, values):
        return b.add(x, b.constant(np.float32(values)))

    assert "add" not in operators(lambda b, x: b.softmax(masked(b, x, [0, 0])), (3, 2))
    assert "add" in operators(lambda b, x: b.softmax(masked(b, x, [0, -1])), (3, 2))
    assert "add" in operators(lambda b, x: b.softmax(masked(b, x, [[0, 0]] * 3)), (2,))
    assert "add" in operators(lambda b, x: masked(b, x, [0, 0]), (3, 2))  # which turns -0 into 0


def test_softmax_keeps_the_digits_of_small_weights():
    x = np.linspace(-80, 0, 4001, dtype=np.float32)
    assert "decay" in operators(lambda b, x: b.softmax(x), x.shape)
    weights = np.exp(x.astype(float))
    np.testing.assert_allclose(computed(lambda b, x: b.softmax(x), x), weights / weights.sum(), rtol=8 * EPSILON)


def test_a_division_becomes_a_product_only_in_the_scores_of_a_softmax():
    assert operators(lambda b, x: b.softmax(b.add(b.div(x, 3.0), x)), (5,))[0] == "mul"
    assert operators(lambda b, x: b.softmax(b.floor(b.div(x, 49.0))), (5,))[0] == "div"
    assert operators(lambda b, x: b.add(b.softmax(third := b.div(x, 3.0)), third), (5,))[0] == "div"


def test_a_factor_of_the_left_operand_is_applied_to_the_right_one():
    def make(b, x, y):
        return b.matmul(b.mul(x, 0.3), y)

    x, y = normal(7, 20), normal(20, 9)
    assert plan_of(graph_of(make, x.shape, y.shape)).graph.nodes[-1].inputs[0] == "x0"
    np.testing.assert_allclose(computed(make, x, y), 0.3 * x.astype(float) @ y, atol=2e-6)
