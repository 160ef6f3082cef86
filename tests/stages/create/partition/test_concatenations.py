import pytest

from stages.create import NetBuilder
from stages.create.partition.tasks import plan_of
from tests.support.kernels import assert_compiles_to_the_reference, normal


def dense_block(growth, kernel=1, shown=()):
    b, outputs = NetBuilder(), {}
    x = b.conv(b.input("x", (1, 3, 5, 6)), normal(32, 3, 1, 1))
    for layer in range(3):
        weights = normal(growth, x.shape[1], kernel, kernel) / x.shape[1]
        x = b.concat([x, b.conv(b.relu(x), weights, pads=kernel // 2)], 1)
        outputs |= {f"stage{layer}": x} if layer in shown else {}
    return b.build(outputs | {"y": b.conv(b.relu(x), normal(8, x.shape[1], 1, 1))})


def made(graph):
    """The numbers of channels of the concatenations that are tasks of their own."""
    tasks = [task for task in plan_of(graph).tasks.values() if not task.anchor]
    return [max(task.graph.types[task.output].shape) for task in tasks if "concat" in task.name]


@pytest.mark.parametrize(("growth", "kernel"), [(16, 1), (12, 1), (12, 3)])
def test_a_growing_concatenation_is_never_made(growth, kernel):
    graph = dense_block(growth, kernel)
    assert made(graph) == []
    assert_compiles_to_the_reference(graph)


def test_a_stage_that_is_an_output_is_made_and_read_whole():
    graph = dense_block(16, shown=[0])
    assert made(graph) == [48]
    assert_compiles_to_the_reference(graph)


def test_a_concatenation_along_another_axis_keeps_its_pieces_apart():
    b = NetBuilder()
    square = b.concat([b.input("a", (4, 2)), b.input("b", (4, 2))], 1)
    assert_compiles_to_the_reference(b.build({"y": b.concat([square, b.relu(square)], 0)}))
