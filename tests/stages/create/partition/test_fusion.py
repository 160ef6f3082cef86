import pytest

from stages.create import NetBuilder
from stages.create.partition.tasks import plan_of
from tests.support.drawn_graphs import mixed_model
from tests.support.kernels import RUNNABLE, assert_compiles_to_the_reference, graph_of, normal


def groups(graph):
    plan = plan_of(graph)
    return [[node.op for node in plan.tasks[step.task].graph.nodes] for step in plan.steps]


@pytest.mark.parametrize("seed", range(80))
def test_drawn_graphs_compile_to_the_reference(seed):
    target = RUNNABLE[seed % len(RUNNABLE)]
    assert_compiles_to_the_reference(mixed_model(seed), seed, target=target, threads=seed % 4 + 1)


@pytest.mark.parametrize("seed", range(100, 108))
@pytest.mark.parametrize("option", ["decompose", "default_passes", "prerun"])
def test_drawn_graphs_need_no_pass_to_be_right(option, seed):
    assert_compiles_to_the_reference(mixed_model(seed), seed, **{option: False})


def test_bias_residual_and_activation_become_the_epilogue():
    def make(b, x, shortcut):
        return b.relu(b.add(b.add(b.matmul(x, normal(8, 8)), normal(8)), shortcut))

    assert groups(graph_of(make, (4, 8), (4, 8))) == [["matmul", "add", "add", "relu"]]


def test_a_transposition_becomes_the_prologue():
    graph = graph_of(lambda b, x, y: b.matmul(x, b.transpose(y)), (4, 8), (5, 8))
    assert groups(graph) == [["transpose", "matmul"]]


def test_softmax_is_one_task():
    (group,) = groups(graph_of(lambda b, x: b.softmax(x), (4, 8)))
    assert {"reduce_max", "reduce_sum"} < set(group)


def test_a_group_has_one_contraction():
    graph = graph_of(lambda b, x, y: b.add(b.matmul(x, y), b.matmul(y, x)), (4, 4), (4, 4))
    assert sorted(groups(graph)) == [["matmul"], ["matmul", "add"]]


def test_a_value_that_is_an_output_and_is_read_is_computed_once():
    b = NetBuilder()
    first = b.exp(b.input("x", (9,)))
    graph = b.build({"first": first, "second": b.neg(first)})
    assert groups(graph) == [["exp"], ["neg"]]
    assert_compiles_to_the_reference(graph)


def test_a_reshape_between_tasks_costs_no_step():
    graph = graph_of(lambda b, x: b.softmax(b.reshape(b.matmul(x, normal(8, 6)), (3, 8))), (4, 8))
    assert not any("reshape" in group for group in groups(graph))
    assert_compiles_to_the_reference(graph)


def test_a_very_long_chain_is_cut_into_tasks():
    b = NetBuilder()
    x = b.input("x", (9,))
    for _ in range(1500):
        x = b.neg(x)
    assert max(map(len, groups(b.build()))) <= 32
    assert_compiles_to_the_reference(b.build())
