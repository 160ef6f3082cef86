import random

import numpy as np
import pytest

from stages.build import source_of
from tests.support.drawn_models import INTEGERS, map_model
from tests.support.kernels import assert_drawn_schedules_are_right, computed, fixed_target, graph_of, normal, only_task


@pytest.mark.parametrize("seed", range(60))
def test_drawn_schedules_of_drawn_maps_match_the_reference(seed):
    assert_drawn_schedules_are_right(map_model(seed), "map", seed)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_division_truncates_and_never_traps(dtype):
    limits = np.iinfo(dtype)
    values = [value for value in (limits.min, -7, -2, -1, 0, 1, 2, 7, limits.max) if value >= limits.min]

    def quotient(a, b):
        exact = b and abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
        return limits.min if exact > limits.max else exact

    result = computed(lambda b, x, y: b.div(x, y), np.array(values, dtype)[:, None], np.array(values, dtype))
    assert result.tolist() == [[quotient(a, b) for b in values] for a in values]


@pytest.mark.parametrize("dtype", INTEGERS)
def test_a_cast_to_an_integer_truncates_and_saturates(dtype):
    limits = np.iinfo(dtype)
    x = np.array([np.nan, np.inf, -np.inf, 1e30, -1e30, 2.9, -2.9], np.float32)
    expected = [0, limits.max, limits.min, limits.max, limits.min, 2, max(-2, limits.min)]
    assert computed(lambda b, x: b.cast(x, dtype), x).tolist() == expected
    assert computed(lambda b: b.cast(b.constant(x), dtype)).tolist() == expected


def test_bools_move_and_cast_as_in_numpy():
    x = np.round(normal(5, 37))
    result = computed(lambda b, x: b.transpose(b.pad(b.cast(x, "bool"), [(1, 0), (0, 2)], True)), x)
    np.testing.assert_array_equal(result, np.pad(x != 0, [(1, 0), (0, 2)], constant_values=True).T, strict=True)
    np.testing.assert_array_equal(computed(lambda b, x: b.cast(x, "float32"), result), result)


@pytest.mark.parametrize(
    "make",
    [
        lambda b, x: b.relu(x),
        lambda b, x: b.relu6(x),
        lambda b, x: b.maximum(1, x),
        lambda b, x: b.maximum(x, np.ones(19)),
        lambda b, x: b.minimum(np.ones(19), x),
    ],
)
def test_nan_passes_through_maxima_and_minima(make):
    x = np.where(np.arange(19) % 3, normal(19), np.float32("nan"))
    np.testing.assert_array_equal(np.isnan(computed(make, x)), np.isnan(x))


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2)])
def test_scalars_and_empty_tensors_work_as_in_numpy(shape):
    x = np.full(shape, 3, np.float32)
    np.testing.assert_array_equal(computed(lambda b, x: b.add(x, x), x), x + x, strict=True)


@pytest.mark.parametrize("seed", range(8))
def test_a_line_of_pieces_is_mapped_piece_by_piece(seed):
    dice = random.Random(seed)
    shapes = [(3, 7, width) for width in dice.choices((1, 3, 16, 29, 58, 116), k=3)]

    def make(b, *pieces):
        joined = b.slice(b.concat(pieces, 2), np.s_[:, :, dice.randint(0, 2) :])
        return b.relu(b.pad(joined, [(0, 0), (0, dice.randint(0, 1)), (dice.randint(0, 5), dice.randint(0, 20))], 2))

    graph = graph_of(make, *shapes, dtype=dice.choice(("float32", "float16", "int8")))
    assert_drawn_schedules_are_right(graph, "map", seed)


def test_pieces_that_are_no_whole_vectors_need_no_masks():
    task = only_task(lambda b, x, y: b.concat([x, y], 1), (49, 58), (49, 58))
    assert "masked" not in source_of(task, fixed_target())
