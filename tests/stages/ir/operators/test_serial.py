import numpy as np
import pytest

import pipeline
from stages.check.comparison import MODEL_TOLERANCE, mismatch
from stages.ir.operators import reduction_length
from stages.run.random_inputs import fill_arguments
from tests.support.kernels import computed, graph_of, normal, only_task


def assert_close(actual, expected):
    assert mismatch({"y": actual}, {"y": expected}, MODEL_TOLERANCE) is None


@pytest.mark.parametrize("axis", [0, 1])
def test_an_exclusive_reversed_sum_holds_what_follows_each_place(axis):
    x = np.arange(19 * 37, dtype=np.int32).reshape(19, 37)
    result = computed(lambda b, x: b.cumsum(x, axis, exclusive=True, reverse=True), x)
    np.testing.assert_array_equal(result, x.sum(axis, keepdims=True) - x.cumsum(axis))


def test_a_running_product_overflows_only_where_numpys_does():
    x = np.array([1e-30, 1e-5, 1e30, 1e30, 0, 1e30, 1e30, 1e30], np.float32)
    np.testing.assert_array_equal(computed(lambda b, x: b.cumprod(x), x), x.cumprod())


def test_a_running_sum_of_halves_goes_on_past_their_precision():
    result = computed(lambda b, x: b.cumsum(x), np.ones(5000, np.float16))
    np.testing.assert_array_equal(result, np.arange(1, 5001).astype(np.float16))


def test_a_running_log_sum_exp_survives_large_and_infinite_entries():
    x = np.array([-np.inf, -np.inf, 1000, 1000, np.inf, np.inf, np.nan, 0], np.float32)
    expected = [-np.inf, -np.inf, 1000, 1000 + np.log(2), np.inf, np.inf, np.nan, np.nan]
    assert_close(computed(lambda b, x: b.cumulative_log_sum_exp(x), x), np.array(expected))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_sorting_is_stable_with_equal_zeros_and_nan_last(dtype):
    tiny = np.finfo(dtype).smallest_subnormal
    values = np.array([np.nan, -np.nan, 0.0, -0.0, np.inf, -np.inf, 1, -1, tiny, -tiny], dtype)
    x = np.random.default_rng(0).choice(values, (3, 45))
    np.testing.assert_array_equal(computed(lambda b, x: b.argsort(x), x), np.argsort(x, kind="stable"))
    np.testing.assert_array_equal(computed(lambda b, x: b.sort(x), x), np.sort(x))


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64"])
def test_the_extreme_integers_sort_in_both_directions(dtype):
    limits = np.iinfo(dtype)
    x = np.array([limits.max, 1, limits.min, limits.max, limits.min], dtype)
    assert computed(lambda b, x: b.argsort(x), x).tolist() == [2, 4, 1, 0, 3]
    assert computed(lambda b, x: b.argsort(x, descending=True), x).tolist() == [0, 3, 1, 2, 4]


@pytest.mark.parametrize("k", [1, 50, 50257])
def test_top_k_of_a_vocabulary_prefers_the_earlier_of_equals(k):
    x = normal(2, 50257).round(1)
    result = computed(lambda b, x: b.top_k(x, k)[1], x)
    np.testing.assert_array_equal(result, np.argsort(-x, kind="stable")[:, :k])


def test_repeated_indices_are_applied_in_order():
    x, at, updates = normal(2, 5, 37), np.random.default_rng(0).integers(-5, 5, 40), normal(2, 40, 37)
    added, assigned = x.copy(), x.copy()
    for step, index in enumerate(at):
        added[:, index] += updates[:, step]
        assigned[:, index] = updates[:, step]
    np.testing.assert_array_equal(computed(lambda b, *xs: b.scatter_add(*xs, axis=1), x, at, updates), added)
    np.testing.assert_array_equal(computed(lambda b, *xs: b.scatter_assign(*xs, axis=1), x, at, updates), assigned)


def test_scattered_halves_are_summed_in_float32():
    x, at, updates = np.zeros(2, np.float16), np.zeros(4096, np.int64), np.ones(4096, np.float16)
    assert computed(lambda b, *xs: b.scatter_add(*xs), x, at, updates).tolist() == [4096, 0]


def test_the_scattered_mean_of_integers_is_exact_and_rounded_down():
    top = np.iinfo(np.int64).max
    x, at, updates = np.array([top, -3, 7]), np.array([0, 0, 1]), np.array([top, top - 4, 0])
    assert computed(lambda b, *xs: b.scatter_elements(*xs, combine="mean"), x, at, updates).tolist() == [top - 2, -2, 7]


@pytest.mark.parametrize("index", [4, -5, 1 << 40])
@pytest.mark.parametrize(("method", "shape"), [("scatter_elements", (2, 20)), ("scatter_add", (2,))])
def test_an_index_out_of_range_fails_the_run_and_names_the_scatter(method, shape, index):
    at = np.zeros(shape, np.int64)
    at.flat[-1] = index
    with pytest.raises(pipeline.PipelineError, match=f"{method} .* out of range"):
        computed(lambda b, *xs: getattr(b, method)(*xs), normal(4, 20), at, normal(2, 20))


def test_empty_operands_give_what_numpy_gives():
    x, nothing = normal(4, 3), np.zeros((0, 3), np.float32)
    np.testing.assert_array_equal(computed(lambda b, *xs: b.scatter_add(*xs), x, np.zeros(0, np.int64), nothing), x)
    assert computed(lambda b, x: b.cumsum(x, 0), nothing).shape == (0, 3)
    assert computed(lambda b, x: b.sort(x, 0), nothing).shape == (0, 3)
    assert computed(lambda b, x: b.top_k(x, 0)[0], x).shape == (4, 0)
    assert computed(lambda b, x: b.cholesky(x), np.zeros((2, 0, 0), np.float32)).shape == (2, 0, 0)


def definite(*shape):
    root = normal(*shape).astype(np.float64)
    return root @ root.mT / shape[-1] + np.eye(shape[-1])


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("shape", [(70, 70), (21, 3, 3)])
def test_cholesky_agrees_with_lapack_and_ignores_the_other_triangle(shape, upper):
    a = definite(*shape)
    used = np.triu(np.ones(shape, bool)) if upper else np.tril(np.ones(shape, bool))
    result = computed(lambda b, a: b.cholesky(a, upper), np.where(used, a, np.nan).astype(np.float32))
    assert_close(result, np.linalg.cholesky(a, upper=upper))


def test_a_matrix_that_is_not_definite_gives_nan_and_leaves_its_batch_alone():
    a = np.array([[[1, 2], [2, 1]], [[4, 2], [2, 2]]], np.float32)
    np.testing.assert_array_equal(computed(lambda b, a: b.cholesky(a), a), [[[1, 0], [2, np.nan]], [[2, 0], [1, 1]]])


@pytest.mark.parametrize("left", [False, True])
@pytest.mark.parametrize(("upper", "transpose", "unit"), [(0, 0, 0), (1, 0, 1), (0, 1, 1), (1, 1, 0)])
def test_triangular_solve_agrees_with_lapack_and_ignores_the_other_triangle(upper, transpose, unit, left):
    a, sides = definite(2, 1, 19, 19), normal(3, 19, 5) if left else normal(3, 5, 19)
    used = np.triu(np.ones((19, 19), bool), unit) if upper else np.tril(np.ones((19, 19), bool), -unit)
    matrix = np.where(used, a, np.eye(19))
    inverse = np.linalg.inv(matrix.mT if transpose else matrix)
    result = computed(
        lambda b, *xs: b.triangular_solve(*xs, upper, transpose, unit, left),
        np.where(used, a, np.nan).astype(np.float32),
        sides,
    )
    assert_close(result, inverse @ sides if left else sides @ inverse)


def test_trial_matrices_are_definite_and_well_conditioned():
    (a,) = fill_arguments(graph_of(lambda b, a: b.cholesky(a), (3, 90, 90)), 0).values()
    assert np.array_equal(a, a.mT)
    assert np.linalg.eigvalsh(a).min() > 0.5
    assert np.linalg.cond(np.tril(a)).max() < 3


@pytest.mark.parametrize(
    ("make", "shapes", "length", "flops"),
    [
        (lambda b, x: b.cumsum(x, 0), [(7, 3)], 7, 21),
        (lambda b, a: b.cholesky(a), [(2, 30, 30)], 30, 2 * 30**3 // 3),
        (lambda b, a, x: b.triangular_solve(a, x), [(2, 30, 30), (30, 4)], 30, 2 * 30**2 * 4),
    ],
)
def test_tasks_know_their_work(make, shapes, length, flops):
    task = only_task(make, *shapes)
    assert (reduction_length(task.graph, task.anchor), task.flops) == (length, flops)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda b, x: b.top_k(x, 5)[0], "cannot pick 5 of 4"),
        (lambda b, x: b.cumsum(x, 2), "axis 2 is out of range"),
        (lambda b, x: b.cholesky(x), "square matrices"),
        (lambda b, x: b.triangular_solve(np.eye(4), x), "as many rows"),
        (lambda b, x: b.scatter_add(x, np.array([0, 1]), x), r"must have the shape \(2, 4\)"),
        (lambda b, x: b.scatter_elements(x, x, x), "must be integers"),
        (lambda b, x: b.scatter_nd(x, np.zeros((3, 1), int), x, "median"), "not by median"),
    ],
)
def test_operands_that_do_not_fit_are_refused(make, message):
    with pytest.raises(pipeline.PipelineError, match=message):
        graph_of(make, (3, 4))
