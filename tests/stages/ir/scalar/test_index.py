import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from stages.ir.scalar.expr import Call, Const, IndexValue, Primitive, below, inside
from stages.ir.scalar.index import (
    Index,
    Lane,
    Least,
    Quotient,
    Remainder,
    Var,
    flatten,
    greatest,
    lanes,
    least,
    unflatten,
    variable,
)

ATOMS = (Var(0, 6), Var(-3, 4), Var(2, 4), Lane(4))
# Every combination of the atoms' values at once.
VALUES = dict(zip(ATOMS, np.meshgrid(*(np.arange(atom.lo, atom.hi + 1) for atom in ATOMS), indexing="ij"), strict=True))
FACTORS = st.sampled_from([1, 2, 3, 4, 6, 7, 8, 12, 16, 28])


def value(index):
    total = index.offset
    for atom, weight in index.terms.items():
        match atom:
            case Quotient(dividend, divisor) | Remainder(dividend, divisor):
                assert np.min(value(dividend)) >= 0, "the generated division is unsigned"
                total = total + weight * np.divmod(value(dividend), divisor)[isinstance(atom, Remainder)]
            case Least(left, right):
                total = total + weight * np.minimum(value(left), value(right))
            case _:
                total = total + weight * VALUES[atom]
    return total


def truth(expr):
    match expr:
        case Const():
            return expr.value
        case IndexValue():
            return value(expr.index)
        case Call():
            return {Primitive.LT: np.less, Primitive.AND: np.logical_and}[expr.primitive](*map(truth, expr.arguments))


def _grown(pairs):
    return st.one_of(
        st.builds(lambda a, b: (a[0] + b[0], a[1] + b[1]), pairs, pairs),
        st.builds(lambda a, b: (a[0] - b[0], a[1] - b[1]), pairs, pairs),
        st.builds(lambda a, n, b: (a[0] * n + b[0], a[1] * n + b[1]), pairs, FACTORS, pairs),
        st.builds(lambda a, n: (a[0] * n, a[1] * n), pairs, st.integers(-4, 4)),
        st.builds(lambda a, n: (a[0] // n, a[1] // n), pairs, FACTORS),
        st.builds(lambda a, n: (a[0] % n, a[1] % n), pairs, FACTORS),
        st.builds(lambda a, b: (least(a[0], b[0]), np.minimum(a[1], b[1])), pairs, pairs),
        st.builds(lambda a, b: (greatest(a[0], b[0]), np.maximum(a[1], b[1])), pairs, pairs),
    )


# An index, and the same arithmetic on plain integers.
PAIRS = st.recursive(
    st.sampled_from([(Index.of(atom), VALUES[atom]) for atom in ATOMS])
    | st.integers(-20, 40).map(lambda n: (Index.of(n), n)),
    _grown,
    max_leaves=8,
)
SHAPES = st.lists(st.integers(1, 6), max_size=4)


@settings(max_examples=300)
@given(PAIRS, FACTORS)
def test_simplified_arithmetic_equals_that_of_integers_and_keeps_its_bounds(pair, divisor):
    index, exact = pair
    for each, expected in zip((index, *divmod(index, divisor)), (exact, *divmod(exact, divisor)), strict=True):
        assert np.all(value(each) == expected)
        assert each.lo <= np.min(expected) and np.max(expected) <= each.hi


@given(PAIRS, PAIRS, FACTORS)
def test_comparisons_equal_those_of_integers(a, b, extent):
    assert np.all(truth(below(a[0], b[0])) == (a[1] < b[1]))
    assert np.all(truth(inside(a[0], extent)) == ((a[1] >= 0) & (a[1] < extent)))


@given(PAIRS, SHAPES)
def test_unflatten_is_row_major_and_flatten_undoes_it(pair, shape):
    offset, exact = (each % math.prod(shape) for each in pair)
    position = unflatten(offset, shape)
    for axis, index in enumerate(position):
        assert np.all(value(index) == exact // math.prod(shape[axis + 1 :]) % shape[axis])
    assert np.all(value(flatten(position, shape)) == exact)


@given(SHAPES)
def test_flatten_leaves_no_division_of_unflatten_behind(shape):
    offset = variable(math.prod(shape))
    assert flatten(unflatten(offset, shape), shape) == offset


def test_bounds_remove_a_division():
    row, column = variable(5), variable(8)
    assert divmod(row * 8 + column, 8) == (row, column)


def test_the_lane_stride_tells_contiguous_from_broadcast_and_scattered():
    start = variable(9)
    strides = [each.lane_stride for each in (start, start + lanes(4), (start + lanes(4)) * 3, (start + lanes(4)) % 5)]
    assert strides == [0, 1, 3, None]


def test_a_comparison_on_which_all_lanes_agree_is_scalar():
    vector = variable(9) * 4 + lanes(4)
    assert (below(vector, 16).lanes, below(vector, 17).lanes) == (1, 4)
