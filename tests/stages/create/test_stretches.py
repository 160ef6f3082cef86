import itertools

import numpy as np
import pytest

import pipeline
from stages.create.frontends import open_model
from tests.support.kernels import normal
from tests.support.onnx_models import OnnxBuilder
from tests.support.open_cases import OpenReference
from tests.support.open_models import compile_open, compiling_nothing


def summed(first, second):
    b = OnnxBuilder()
    return b.model(b("Add", b.input("x", first), b("Neg", b.input("y", second))))


def test_either_of_two_open_dimensions_may_be_1_and_broadcast():
    model = compile_open(summed(("a", None), ("b", None)), threads=1)
    pairs = [(0, 1), (1, 0), (1, 1), (1, 19), (19, 1), (19, 19)]
    with compiling_nothing():
        for rows, columns in itertools.product(pairs, pairs):
            x, y = (normal(*shape) for shape in zip(rows, columns, strict=True))
            np.testing.assert_array_equal(*model.run({"x": x, "y": y}).values(), x - y, strict=True)
    with pytest.raises(pipeline.PipelineError, match="broadcast"):
        model.run({"x": normal(2, 3), "y": normal(4, 3)})


def test_an_input_is_stretched_to_a_layers_result_and_to_a_constant():
    b, weights, factors = OnnxBuilder(), normal(3, 4), normal(4)
    y = b("Mul", b.input("y", ("b", "c")), factors)
    run = OpenReference(open_model(b.model(b("Add", b("MatMul", b.input("x", ("a", 3)), weights), y))))
    for shape in ((1, 1), (5, 1), (1, 4), (5, 4)):
        x, y = normal(5, 3), normal(*shape)
        np.testing.assert_allclose(*run({"x": x, "y": y}).values(), x @ weights + y * factors, atol=1e-5)


def test_dimensions_of_one_name_cost_nothing():
    (graph,) = OpenReference(open_model(summed(("a", "b"), ("a", "b")))).graphs
    assert [node.op for node in graph.nodes] == ["neg", "add"]
    assert len({type.shape for type in graph.types.values()}) == 1
