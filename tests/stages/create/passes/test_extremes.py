"""The passes change nothing but the last bits, whatever the constants."""

import dataclasses
import random

import numpy as np
import pytest

import pipeline
from stages.check.comparison import mismatch
from stages.create.passes import Passes, optimise
from stages.ir.reference import evaluate_node
from tests.support.kernels import computed, graph_of, normal

LOWEST = np.finfo(np.float32).min
EXTREMES = (LOWEST, 3e38, 1e30, 1e20, 12582912, -12582912, 49152, -49152, 1e-20, 1e-30, 0, np.inf, -np.inf)


def test_a_mask_times_the_lowest_float_is_finite():
    def make(b, x):
        return b.mul(b.matmul(x, np.float32([[2, 2], [0.5, 0.5]])), LOWEST)

    assert computed(make, np.float32([[0, 1], [0, 0]])).tolist() == [[LOWEST / 2] * 2, [0, 0]]


def test_small_weights_times_a_small_scale_do_not_vanish():
    x, weights = normal(3, 40) * 1e25, normal(40, 5) * 1e-25
    actual = computed(lambda b, x: b.mul(b.matmul(x, weights), 1e-20), x)
    assert not mismatch({"y": actual}, {"y": x.astype(float) @ weights * 1e-20}, 1e-5)


@pytest.mark.parametrize("magic", [12582912.0, np.full(2, 12582912, np.float32)], ids=["scalar", "bias"])
def test_adding_and_subtracting_a_large_number_rounds(magic, capsys):
    graph = graph_of(lambda b, x: b.add(b.add(b.matmul(x, np.eye(2, dtype=np.float32)), magic), -magic), (1, 2))
    for check in (False, True):
        assert pipeline.compile(graph).run({"x0": [[1.3, 2.6]]}, check=check)["y"].tolist() == [[1, 3]]


@pytest.mark.parametrize("shifts", [(12582912, -12582911), (192, -192)], ids=["large", "small and opposite"])
def test_other_shifts_that_round_are_not_merged(shifts):
    x, (first, second) = np.float32([[1.3, 2.6]]), np.float32(shifts)
    actual = computed(lambda b, x: b.add(b.add(b.matmul(x, np.eye(2, dtype=np.float32)), first), second), x)
    assert (actual == x + first + second).all()


def test_an_infinite_weight_meets_the_zeros_of_a_pad():
    weights = np.ones((6, 1, 3, 3), np.float32)
    weights[..., 0, 0] = np.inf

    def make(b, x):
        return b.conv(b.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), weights, groups=6)

    y = computed(make, np.ones((1, 6, 6, 6), np.float32))
    assert np.isnan(y[..., 0, :]).all() and np.isnan(y[..., 0]).all() and np.isinf(y[..., 1:, 1:]).all()


def drawn_graph(seed):
    dice = random.Random(seed)

    def constant(*shape):
        values = normal(*shape, seed=dice.randrange(99))
        kind = dice.choice(["plain", "plain", "all", "one", "scaled"])
        with np.errstate(all="ignore"):
            if kind == "one":
                values.flat[0] = dice.choice(EXTREMES)
            extreme = np.float32(dice.choice(EXTREMES))
            return {"all": np.full_like(values, extreme), "scaled": values * extreme}.get(kind, values)

    def make(b, x):
        layer = dice.choice(["matmul", "conv", "padded depthwise"])
        channels = (6,) if layer == "matmul" else (6, 1, 1)
        if layer == "matmul":
            y = b.matmul(b.mul(x, constant(1)[0]) if dice.random() < 0.3 else x, constant(6, 6))
        elif layer == "conv":
            y = b.conv(x, constant(6, 6, 3, 3))
        else:
            y = b.conv(b.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), constant(6, 1, 3, 3), groups=6)
        for _ in range(dice.randint(1, 4)):
            operand = constant(*channels) if dice.random() < 0.6 else constant(1)[0]
            y = dice.choice([b.mul, b.mul, b.add, b.add, b.sub, b.div])(y, operand)
            if dice.random() < 0.2:
                y = b.add(y, -operand)
        return b.softmax(y) if dice.random() < 0.15 else y

    return graph_of(make, (1, 6, 6, 6))


def in_float32(graph, x):
    values = {**graph.constants, "x0": x}
    for node in graph.nodes:
        result = evaluate_node(node, [values[name] for name in node.inputs])
        values[node.output] = np.where(np.abs(result) < np.finfo(np.float32).tiny, 0 * result, result)
    return values["y"]


def assert_alike(on, off):
    """Channel by channel, so that a huge one hides nothing."""
    for axis in (1, 3):
        for ours, theirs in zip(np.moveaxis(on, axis, 0), np.moveaxis(off, axis, 0), strict=True):
            assert mismatch({"y": ours}, {"y": theirs}, 1e-4) is None


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seeds", [range(start, start + 100) for start in range(0, 400, 100)], ids=str)
def test_the_graph_with_passes_computes_what_the_one_without_does(seeds):
    for seed in seeds:
        graph, x = drawn_graph(seed), normal(1, 6, 6, 6, seed=seed)
        on, off = (in_float32(optimise(graph, Passes(default_passes=each))[0], x) for each in (True, False))
        assert_alike(on, off)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", range(400, 412))
def test_so_does_the_code(seed):
    graph, x = drawn_graph(seed), normal(1, 6, 6, 6, seed=seed)
    assert_alike(*(pipeline.compile(graph, default_passes=each).run({"x0": x})["y"] for each in (True, False)))


def test_a_checked_run_finds_a_pass_that_changes_the_result(capsys):
    def mistaken(graph):
        nodes = [dataclasses.replace(node, op="sub") if node.op == "add" else node for node in graph.nodes]
        return dataclasses.replace(graph, nodes=tuple(nodes))

    graph = graph_of(lambda b, x: b.relu(b.add(b.matmul(x, normal(5, 4)), normal(4))), (3, 5))
    with pytest.raises(pipeline.AccuracyError, match='passes changed what the model computes: "y" is wrong'):
        pipeline.compile(graph, passes=[mistaken]).run({"x0": normal(3, 5)}, check=True)
