"""Products of narrow integers, held to NumPy's sums in int64."""

import itertools

import numpy as np
import pytest

import pipeline
from stages.create.builder import GraphBuilder
from stages.ir import TensorType

SIGNS = list(itertools.product((np.uint8, np.int8), repeat=2))


def extreme(rng, shape, dtype):
    """Half of the values are the ends of the range."""
    lo, hi = np.iinfo(dtype).min, np.iinfo(dtype).max
    return np.where(rng.random(shape) < 0.5, rng.choice([lo, hi], shape), rng.integers(lo, hi + 1, shape)).astype(dtype)


def product_graph(op, x, w, into="int32", **attrs):
    emit = GraphBuilder("product")
    return emit.finish({"y": emit(op, emit.input("x", TensorType.of(x)), emit.constant(w), into=into, **attrs)})


@pytest.mark.parametrize("into", ["int32", "float32"])
@pytest.mark.parametrize(("left", "right"), SIGNS)
def test_a_product_is_exact_at_the_extremes(left, right, into):
    rng = np.random.default_rng(0)
    x, w = extreme(rng, (13, 70), left), extreme(rng, (70, 37), right)
    result = pipeline.compile(product_graph("matmul", x, w, into)).run({"x": x})["y"]
    np.testing.assert_array_equal(result, x.astype(np.int64) @ w.astype(np.int64))
