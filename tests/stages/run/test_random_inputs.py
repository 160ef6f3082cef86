import numpy as np
import pytest

from stages.create import NetBuilder
from stages.errors import PipelineError
from stages.ir import DType, TensorType
from stages.ir.reference import reference
from stages.run.random_inputs import fill_arguments
from tests.support.kernels import graph_of

SUM = graph_of(lambda b, x, y: b.add(x, y), (500,), (500,))


def test_data_depends_on_the_seed_and_the_name_alone():
    first, other_seed = fill_arguments(SUM, 1), fill_arguments(SUM, 2)
    partly_given = fill_arguments(SUM, 1, {"x0": np.ones(500)})
    np.testing.assert_array_equal(partly_given["x0"], np.ones(500, np.float32), strict=True)
    np.testing.assert_array_equal(partly_given["x1"], first["x1"])
    assert not np.array_equal(first["x0"], first["x1"]) and not np.array_equal(first["x0"], other_seed["x0"])


def test_a_given_array_must_be_an_input():
    with pytest.raises(PipelineError, match='no input "z"'):
        fill_arguments(SUM, 0, {"z": np.ones(500)})


@pytest.mark.parametrize("shape", [(), (0,), (4, 50)])
@pytest.mark.parametrize("dtype", DType)
def test_data_has_the_type_of_its_input(dtype, shape):
    (array,) = fill_arguments(graph_of(lambda b, x: b.identity(x), shape, dtype=dtype), 0).values()
    assert TensorType.of(array) == TensorType(shape, dtype)
    assert array.size < 2 or len(np.unique(array)) > 1


def test_floats_and_their_sums_of_products_are_of_order_one():
    graph = graph_of(lambda b, x, w: b.matmul(x, b.transpose(w)), (30, 900), (30, 900))
    arrays = fill_arguments(graph, 0)
    assert 0.5 < arrays["x0"].std() < 2 and 0.5 < reference(graph, arrays)["y"].std() < 2


@pytest.mark.parametrize(
    "make",
    [
        lambda b, x, y: b.log(x),
        lambda b, x, y: b.sqrt(b.add(b.transpose(x), y)),
        lambda b, x, y: b.log(b.matmul(x, y)),
        lambda b, x, y: b.div(x, y),
        lambda b, x, y: b.pow(x, y),
        lambda b, x, y: b.log(b.neg(x)),
        lambda b, x, y: b.sqrt(b.sub(x, y)),
        lambda b, x, y: b.div(1, b.sub(x, y)),
        lambda b, x, y: b.sqrt(b.sub(1, x)),
        lambda b, x, y: b.log(b.add(b.sub(x, 3), -2)),
        lambda b, x, y: b.log(b.mul(b.mul(x, y), -2)),
    ],
)
def test_data_stays_in_the_domain_of_what_reads_it(make):
    graph = graph_of(make, (40, 40), (40, 40))
    assert np.abs(reference(graph, fill_arguments(graph, 0))["y"]).max() < 10


def test_integer_divisors_are_not_zero():
    assert fill_arguments(graph_of(lambda b, x, y: b.div(x, y), (500,), (500,), dtype="int32"), 0)["x1"].all()


@pytest.mark.parametrize("dtype", ["int64", "int8", "float32"])
def test_indices_fit_the_smallest_table_that_they_reach(dtype):
    b = NetBuilder()
    indices = b.cast(b.reshape(b.input("indices", (500,), dtype), (5, 100)), "int32")
    graph = b.build([b.gather(b.input(f"table{size}", (2, size)), indices, 1) for size in (300, 3)])
    assert set(fill_arguments(graph, 0)["indices"].tolist()) == {0, 1, 2}


def test_shift_counts_span_the_width_and_stay_below_it():
    counts = fill_arguments(graph_of(lambda b, x, n: b.shift_left(x, n), (999,), (999,), dtype="int16"), 0)["x1"]
    assert set(counts.tolist()) == set(range(16))


@pytest.mark.parametrize("dtype", [each for each in DType if each.is_integer])
def test_integers_cover_their_range_with_both_ends(dtype):
    x = fill_arguments(graph_of(lambda b, x, y: b.add(x, y), (900,), (900,), dtype=dtype), 0)["x0"]
    assert (int(x.min()), int(x.max())) == (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
    assert np.histogram(x.astype(float), 8)[0].all()


def test_integers_that_are_compared_are_sometimes_equal():
    graph = graph_of(lambda b, x, y: b.equal(x, y), (900,), (900,), dtype="int32")
    assert 0.01 < reference(graph, fill_arguments(graph, 0))["y"].mean() < 0.2


def test_wide_integers_do_not_swamp_the_floats_that_they_become():
    graph = graph_of(lambda b, x: b.exp(b.cast(b.neg(x), "float32")), (900,), dtype="int16")
    assert np.isfinite(reference(graph, fill_arguments(graph, 0))["y"].astype(np.float32)).all()


def test_the_greatest_of_several_integers_is_seldom_the_end_of_their_range():
    graph = graph_of(lambda b, x: b.reduce_max(x, [1]), (900, 9), dtype="uint8")
    assert 0 < (reference(graph, fill_arguments(graph, 0))["y"] == 255).mean() < 0.25
