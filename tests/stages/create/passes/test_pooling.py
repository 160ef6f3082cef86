import numpy as np
import pytest

import pipeline
from stages.create import NetBuilder
from stages.create.partition.tasks import plan_of
from stages.create.passes import Passes
from stages.ir.reference import reference
from tests.support.kernels import assert_compiles_to_the_reference, graph_of, normal

IMAGE, WEIGHTS, BIAS = (2, 20, 7, 6), normal(16, 20, 1, 1), normal(16)


def positions(graph, **keywords):
    """That its one layer computes for each item of the batch."""
    graph = plan_of(graph, Passes(**keywords)).graph
    (layer,) = (node for node in graph.nodes if node.op in ("conv", "matmul"))
    return np.prod(graph.types[layer.output].shape[1:-1])


def transition(b, x, weights=WEIGHTS, **pool):
    return b.average_pool(b.conv(x, weights, BIAS), 2, strides=2, **pool)


@pytest.mark.parametrize(("ceil_mode", "pooled"), [(False, 9), (True, 12)])
def test_a_pool_goes_before_a_1x1_convolution_and_its_bias(ceil_mode, pooled):
    graph = graph_of(lambda b, x: transition(b, x, ceil_mode=ceil_mode), IMAGE)
    assert positions(graph) == pooled
    assert positions(graph, direct=True) == 42
    assert_compiles_to_the_reference(graph)


def test_a_mean_over_open_positions_goes_through_a_residual():
    def graph(length):
        def make(b, x, residual):
            return b.reduce_mean(b.add(residual, b.add(b.matmul(x, normal(20, 16)), BIAS)), 1)

        return graph_of(make, (2, length, 20), (2, length, 16))

    assert positions(graph("length")) == 1
    inputs = {"x0": normal(2, 5, 20), "x1": normal(2, 5, 16)}
    inputs["x0"][1, 2, 3] = np.inf
    actual = pipeline.compile(graph("length")).run(inputs)["y"]
    np.testing.assert_allclose(actual, reference(graph(5), inputs)["y"], atol=1e-5)


STAYING = {
    "padding that counts": lambda b, x: transition(b, x, pads=1, count_pads=True),
    "a layer that counts": lambda b, x: transition(b, x, np.round(WEIGHTS)),
    "an activation": lambda b, x: b.global_average_pool(b.relu(b.conv(x, WEIGHTS))),
    "a maximum": lambda b, x: b.max_pool(b.conv(x, WEIGHTS), 2, strides=2),
    "a window": lambda b, x: b.global_average_pool(b.conv(x, normal(16, 20, 3, 3), pads=1)),
    "a mean of channels": lambda b, x: b.reduce_mean(b.conv(x, WEIGHTS), (1, 2)),
    "a bias for each line": lambda b, x: b.global_average_pool(b.add(b.conv(x, WEIGHTS), normal(7, 1))),
}


@pytest.mark.parametrize("obstacle", STAYING)
def test_what_does_not_commute_keeps_its_order(obstacle):
    assert positions(graph_of(STAYING[obstacle], IMAGE)) == 42


def test_a_layer_with_another_reader_is_computed_once():
    b = NetBuilder()
    y = b.conv(b.input("x", IMAGE), WEIGHTS)
    assert positions(b.build({"whole": y, "mean": b.global_average_pool(y)})) == 42
