import numpy as np
import pytest

from stages.create import NetBuilder
from stages.create.partition.tasks import plan_of
from tests.support.kernels import assert_compiles_to_the_reference, graph_of, normal

STATISTICS = np.random.default_rng(0).uniform(0.5, 1.5, (4, 6))


def arithmetic(graph):
    return [node.op for node in plan_of(graph).graph.nodes if node.op not in ("transpose", "reshape")]


@pytest.mark.parametrize("bias", [None, normal(6)], ids=["plain", "biased"])
@pytest.mark.parametrize("groups", [1, 2, 6])
def test_batch_norm_folds_into_the_weights_and_one_bias(groups, bias):
    def make(b, x):
        return b.batch_norm(b.conv(x, normal(6, 6 // groups, 3, 3), bias, groups=groups), *STATISTICS)

    graph = graph_of(make, (2, 6, 8, 8))
    assert arithmetic(graph) == ["conv", "add"]
    assert_compiles_to_the_reference(graph)


def test_batch_norm_folds_into_a_matmul():
    graph = graph_of(lambda b, x: b.batch_norm(b.matmul(x, normal(5, 6)), *STATISTICS), (6, 5))
    assert arithmetic(graph) == ["matmul", "add"]
    assert_compiles_to_the_reference(graph)


def test_a_scale_along_another_axis_stays():
    graph = graph_of(lambda b, x: b.mul(b.conv(x, normal(6, 6, 1, 1)), normal(6)), (1, 6, 6, 6))
    assert arithmetic(graph) == ["conv", "mul"]
    assert_compiles_to_the_reference(graph)


def test_a_convolution_with_another_reader_is_not_computed_twice():
    b = NetBuilder()
    y = b.conv(b.input("x", (1, 6, 8, 8)), normal(6, 6, 3, 3))
    graph = b.build({"raw": y, "normalised": b.batch_norm(y, *STATISTICS)})
    assert arithmetic(graph).count("conv") == 1
    assert_compiles_to_the_reference(graph)
