import pytest

from stages.create.frontends import load_graph
from stages.create.partition.tasks import plan_of
from tests.support import onnx_models
from tests.support.kernels import assert_compiles_to_the_reference, graph_of, normal


def transposes(graph):
    return [node for node in plan_of(graph).graph.nodes if node.op == "transpose"]


@pytest.mark.parametrize("name", onnx_models.NETWORKS)
def test_a_classifier_transposes_only_its_input(name):
    graph = load_graph(onnx_models.NETWORKS[name]())
    assert [node.inputs for node in transposes(graph)] == [graph.inputs]


def test_movement_and_reductions_between_convolutions_stay_channels_last():
    def make(b, x):
        x = b.conv(x, normal(4, 3, 3, 3))
        x = b.concat([b.mul(x, b.sigmoid(b.global_average_pool(x))), b.softmax(x, 1)], 1)
        x = b.slice(b.pad(x, [(0, 0), (1, 0), (0, 2), (1, 1)], 1), [slice(None), slice(2, 7)])
        return b.conv(x, normal(2, 5, 3, 3))

    graph = graph_of(make, (2, 3, 9, 8))
    assert len(transposes(graph)) == 2
    assert_compiles_to_the_reference(graph)
