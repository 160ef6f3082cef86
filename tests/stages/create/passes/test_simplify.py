import math
import random

import numpy as np
import pytest

from pipeline import compile
from stages.create.partition.tasks import plan_of
from stages.create.passes.simplify import simplify
from stages.errors import PipelineError
from stages.ir.reference import reference
from tests.support.kernels import assert_compiles_to_the_reference, graph_of, normal


def operators(graph):
    return [node.op for node in plan_of(graph).graph.nodes]


def test_what_depends_on_no_input_becomes_one_constant():
    w = normal(3, 4)
    graph = plan_of(graph_of(lambda b, x: b.add(x, b.exp(b.transpose(b.constant(w)))), (4, 3))).graph
    (constant,) = graph.constants.values()
    assert [node.op for node in graph.nodes] == ["add"]
    np.testing.assert_allclose(constant, np.exp(w.T.astype(float)), 1e-6)


def test_movement_that_cancels_disappears():
    def make(b, x):
        x = b.transpose(b.identity(b.transpose(x, (1, 2, 0))), (2, 0, 1))
        return b.neg(b.reshape(b.reshape(x, (-1,)), (2, 3, 4)))

    assert operators(graph_of(make, (2, 3, 4))) == ["neg"]


def test_moving_an_axis_of_size_one_is_a_reshape():
    assert operators(graph_of(lambda b, x: b.transpose(x, (1, 0, 2)), (1, 3, 4))) == ["reshape"]


@pytest.mark.parametrize(("fill", "before", "stays"), [(0, 2, False), (1, 2, True), (0, -1, True)])
def test_a_convolution_takes_over_padding_with_zeros_only(fill, before, stays):
    def make(b, x):
        return b.conv(b.pad(x, [(0, 0), (0, 0), (before, 0), (0, 1)], fill), normal(4, 3, 3, 3), pads=1)

    graph = graph_of(make, (1, 3, 6, 6))
    assert ("pad" in operators(graph)) == stays
    assert_compiles_to_the_reference(graph)


def test_a_constant_index_out_of_range_is_an_error_at_compile_time():
    with pytest.raises(PipelineError, match="gather cannot be computed: an index is out of range"):
        compile(graph_of(lambda b: b.gather(normal(3), np.array([3]))))


def test_a_large_constant_broadcast_is_left_to_its_reader():
    def make(b, x):
        return b.concat([x, b.transpose(b.exp(b.broadcast(normal(300), (400, 300))))])

    graph = graph_of(make, (1, 400))
    assert sum(array.size for array in plan_of(graph).graph.constants.values()) == 300
    assert_compiles_to_the_reference(graph)


def test_weights_made_by_a_broadcast_are_folded_so_that_they_can_be_packed():
    assert operators(graph_of(lambda b, x: b.matmul(x, b.fill((400, 300), 2)), (1, 400))) == ["matmul"]


def test_pointwise_operators_go_before_a_broadcast_or_replace_it():
    assert operators(graph_of(lambda b, x: b.exp(b.broadcast(x, (5, 4))), (4,))) == ["exp", "broadcast"]
    assert operators(graph_of(lambda b, x: b.add(x, b.fill((1 << 18, 1 << 18), 1)), (1 << 18, 1 << 18))) == ["add"]


def test_padding_by_nothing_disappears():
    assert operators(graph_of(lambda b, x: b.neg(b.pad(x, [(0, 0), (0, 0)])), (3, 4))) == ["neg"]


def test_a_slice_of_a_slice_reads_the_source():
    graph = graph_of(lambda b, x: b.slice(b.slice(x, slice(-2, None, -2)), [slice(1, None, 2), slice(1, 3)]), (12, 4))
    assert operators(graph) == ["slice"]
    assert_compiles_to_the_reference(graph)


def test_an_image_becomes_tokens_and_an_image_again_without_being_moved():
    def make(b, x):
        image = b.conv(x, normal(4, 3, 1, 1))
        tokens = b.softmax(b.transpose(b.reshape(image, (*image.shape[:2], -1)), (0, 2, 1)))
        return b.conv(b.reshape(b.transpose(tokens, (0, 2, 1)), image.shape), normal(2, 4, 1, 1))

    assert operators(graph_of(make, ("batch", 3, "height", "width"))).count("transpose") == 2


def test_drawn_reshapes_between_transpositions_keep_their_meaning():
    def drawn_move(b, dice, x):
        factors = [[], [], [], []]
        for factor in (2, 2, 3, 2):
            dice.choice(factors).append(factor)
        x = b.reshape(x, [math.prod(each) for each in factors])
        return b.transpose(x, dice.sample(range(4), 4))

    for seed in range(150):
        dice = random.Random(seed)
        graph = graph_of(lambda b, x, dice=dice: drawn_move(b, dice, drawn_move(b, dice, x)), (24,))
        inputs = {"x0": np.arange(24.0)}
        assert np.array_equal(reference(simplify(graph), inputs)["y"], reference(graph, inputs)["y"]), seed


def test_attention_is_one_task_where_fixed_indices_take_its_operands_from_one_tensor():
    def make(b, x):
        heads = b.transpose(x, (2, 0, 3, 1, 4))
        return b.attention(*(b.gather(heads, index) for index in (0, -2, -1)))

    graph = graph_of(make, (2, 9, 3, 2, 4))
    (task,) = plan_of(graph).tasks.values()
    assert task.cuts
    assert_compiles_to_the_reference(graph)
