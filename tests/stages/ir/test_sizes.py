import operator
import pickle
import random

import numpy as np
import pytest

from stages.ir import sizes
from stages.ir.sizes import (
    Condition,
    SizeNeededError,
    by_number,
    collecting,
    larger,
    same,
    smaller,
    substituted,
    surely,
    symbol,
)

A, B = symbol(0, 8), symbol(1, 64)
VALUES = (0, 1, 2, 3, 7, 16, 33, 1000)


def drawn(dice, depth=3):
    """A function of two sizes, which may be numbers or symbols."""
    if not depth:
        constant = dice.randint(-9, 9)
        return dice.choice([lambda a, b: a, lambda a, b: b, lambda a, b: constant])
    left, right, divisor = drawn(dice, depth - 1), drawn(dice, dice.randrange(depth)), dice.choice([-3, 2, 3, 8])
    step = dice.choice(
        [
            *(operator.add, operator.sub, operator.mul, smaller, larger),
            lambda x, y: x // divisor,
            lambda x, y: x % divisor,
            lambda x, y: -(-x // abs(divisor)),
            lambda x, y: abs(x) // (abs(y) + 1),
        ]
    )
    return lambda a, b: step(left(a, b), right(a, b))


@pytest.mark.parametrize("seed", range(4))
def test_an_expression_and_what_is_proven_of_it_hold_for_every_value(seed):
    dice = random.Random(seed)
    for _ in range(60):
        f, g = drawn(dice), drawn(dice, 2)
        x, y = f(A, B), g(A, B)
        truths = {operator.ge: x >= y, operator.lt: x < y, operator.eq: same(x, y)}
        stored = sizes.from_plain(sizes.to_plain(x))
        for values in (dice.choices(VALUES, k=2) for _ in range(8)):
            given = by_number(values)
            assert substituted(x, given) == substituted(stored, given) == f(*values)
            for relation, truth in truths.items():
                told = truth.given(given) if isinstance(truth, Condition) else truth
                assert told == relation(f(*values), g(*values)), (x, relation, y, values)


def test_what_cancels_is_a_plain_number_or_an_equal_size():
    assert (A + 3 - A, A * 0, 6 * A % 3) == (3, 0, 0)
    assert A * B * 12 // (B * 4) == 3 * A
    assert (A + B) * B // (A + B) == B
    assert pickle.loads(pickle.dumps(A * (B + 1))) == (B + 1) * A


def test_bounds_settle_what_they_can():
    assert surely(A >= 0) and surely(smaller(A, 5) <= A) and surely((A + 1) // 2 * 2 >= A)
    assert same(2 * A, 2 * B + 1) is False
    assert not surely(A >= 1) and not surely(A < 1)


@pytest.mark.parametrize(
    "use", [range, float, int, lambda a: a / 2, lambda a: a * 0.5, lambda a: bool(a > 3), np.zeros]
)
def test_whatever_needs_the_value_is_refused(use):
    with pytest.raises(SizeNeededError):
        use(A)


def test_a_remembered_result_is_not_given_for_another_operand_or_without_what_it_requires():
    n, m = symbol(0, 8), symbol(1, 4)
    size = (n + 3) // 2
    for _ in range(2):
        assert [substituted(size, lambda _, value=value: value) for value in range(200)] == [
            (value + 3) // 2 for value in range(200)
        ]
        assert (n - 1, 1 - n, substituted(size, lambda _: m)) == (n + -1, -n + 1, (m + 3) // 2)
    ratio = n // m
    for _ in range(2):
        with collecting() as needed:
            substituted(ratio, lambda each: (n, m)[each.number])
        assert [problem for _, problem in needed] == ["it divides by a size of 0"]
