import numpy as np
import pytest

import pipeline
from stages.create.frontends import load_graph
from stages.create.partition.tasks import plan_of
from stages.errors import PipelineError
from stages.ir.reference import reference
from stages.run.random_inputs import fill_arguments
from tests.support.kernels import assert_compiles_to_the_reference, computed, graph_of, normal
from tests.support.onnx_models import OnnxBuilder

X = normal(5, 3, 19)
ROWS = np.array([[4, -5], [0, -1], [2, 2]])
ELEMENTS = np.random.default_rng(0).integers(-19, 19, (4, 3, 33))
POINTS = np.array([[4, 2], [-5, -3], [1, 0]])

AS_NUMPY = {
    "gather": (lambda b, x, at: b.gather(x, at), ROWS, X[ROWS]),
    "gather by a scalar": (lambda b, x, at: b.gather(b.gather(x, at), -2), np.int8(-1), X[-1, -2]),
    "gather nothing": (lambda b, x, at: b.gather(x, at, 1), np.zeros(0, np.int32), X[:, :0]),
    "elements": (lambda b, x, at: b.gather_elements(x, at, -1), ELEMENTS, np.take_along_axis(X[:4], ELEMENTS, -1)),
    "nd": (lambda b, x, at: b.gather_nd(x, at), POINTS, X[POINTS[:, 0], POINTS[:, 1]]),
    "nd to a scalar": (lambda b, x, at: b.gather_nd(x, at), np.uint8([4, 2, 18]), X[4, 2, 18]),
    "nd in a batch": (lambda b, x, at: b.gather_nd(x, at, 1), np.c_[[0, 2, 1, -1, 0]], X[range(5), [0, 2, 1, -1, 0]]),
    "lookup": (lambda b, x, at: b.lookup_table(x, at, 2), ROWS, X[ROWS] * (ROWS != 2)[..., None, None]),
    "one-hot": (
        lambda b, x, at: b.one_hot(at, 3, 0, on=5, off=-1, dtype="int16"),
        np.array([0, -1, 3, -4, 1]),
        np.int16([[5, -1, -1, -1, -1], [-1, -1, -1, -1, 5], [-1, 5, -1, -1, -1]]),
    ),
}


@pytest.mark.parametrize("name", AS_NUMPY)
def test_indices_pick_as_in_numpy(name):
    make, indices, expected = AS_NUMPY[name]
    np.testing.assert_array_equal(computed(make, X, indices), expected, strict=True)


@pytest.mark.parametrize(
    ("operator", "shape", "extent"), [("gather", (7,), 5), ("gather_elements", (2, 3, 19), 5), ("gather_nd", (7, 2), 3)]
)
def test_an_index_out_of_range_fails_the_run_and_names_the_operator(operator, shape, extent):
    b = pipeline.NetBuilder()
    graph = b.build(b.relu(getattr(b, operator)(b.input("x", X.shape), b.input("at", shape, "int64"))))
    model, indices = pipeline.compile(graph), np.zeros(shape, np.int64)
    for wrong in (extent, -extent - 1, 1 << 40, np.iinfo(np.int64).min):
        indices.flat[-1] = wrong
        with pytest.raises(PipelineError, match=operator):
            model.run({"x": X, "at": indices})
        with pytest.raises(PipelineError, match="out of range"):
            reference(graph, {"x": X, "at": indices})
    model.run({"x": X, "at": indices * 0})


def test_the_largest_unsigned_index_is_not_minus_one():
    with pytest.raises(PipelineError, match="gather"):
        computed(lambda b, x, at: b.gather(x, at), X, np.array([2**64 - 1], np.uint64))


def cache_update(mode):
    b = OnnxBuilder(24)
    operands = b.input("cache", (2, 3, 5, 19)), b.input("new", (2, 3, 2, 19)), b.input("at", (2,), "int64")
    return load_graph(b.model(b("TensorScatter", *operands, mode=mode)))


def test_a_cache_wraps_round_if_circular_and_otherwise_refuses_to_overflow():
    inputs = {"cache": normal(2, 3, 5, 19), "new": normal(2, 3, 2, 19), "at": np.array([1, 9])}
    expected = inputs["cache"].copy()
    expected[0][:, [1, 2]], expected[1][:, [4, 0]] = inputs["new"]
    (result,) = pipeline.compile(cache_update("circular")).run(inputs).values()
    np.testing.assert_array_equal(result, expected)
    with pytest.raises(PipelineError, match="TensorScatter"):
        pipeline.compile(cache_update("linear")).run(inputs | {"at": np.array([1, 4])})


INDEXED = {
    "nd": graph_of(lambda b, at: b.gather_nd(normal(9, 2, 4), at), (40, 2), dtype="int64"),
    "elements": graph_of(lambda b, at: b.gather_elements(normal(40, 3), at, 1), (40, 9), dtype="int32"),
    "computed": graph_of(lambda b, i, j: b.gather(X, b.add(b.mul(i, 2), b.add(j, 2))), (40,), (40,), dtype="int64"),
    "summed": graph_of(lambda b, at: b.gather(X, b.reduce_sum(at, 1)), (40, 9), dtype="int64"),
    "linear cache": cache_update("linear"),
    "circular cache": cache_update("circular"),
}


@pytest.mark.parametrize("name", INDEXED)
def test_trial_data_is_valid_for_every_index(name):
    assert_compiles_to_the_reference(INDEXED[name])
    for task in plan_of(INDEXED[name]).tasks.values():
        reference(task.graph, fill_arguments(task.graph, 1))
