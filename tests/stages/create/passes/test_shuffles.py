import random

import numpy as np

import pipeline
from stages.create import NetBuilder
from stages.create.partition.tasks import plan_of
from stages.create.passes import primitive
from stages.create.passes.shuffles import fold_shuffles
from stages.create.passes.simplify import simplify
from stages.ir.reference import reference
from stages.run.random_inputs import fill_arguments
from tests.support.kernels import assert_compiles_to_the_reference, graph_of, normal


def shuffled(b, x, groups=2):
    batch, channels, *spatial = x.shape
    apart = b.reshape(x, (batch, groups, channels // groups, *spatial))
    return b.reshape(b.transpose(apart, (0, 2, 1, 3, 4)), x.shape)


def mixed(b, x, channels=None, seed=0):
    channels = channels or x.shape[1]
    return b.conv(x, normal(channels, x.shape[1], 1, 1, seed=seed) / 3, normal(channels))


def depthwise(b, x):
    return b.conv(x, normal(x.shape[1], 1, 3, 3), normal(x.shape[1]), pads=1, groups=x.shape[1])


def unit(b, x):
    kept, changed = b.split(x, 2, 1)
    return shuffled(b, b.concat([kept, b.relu(mixed(b, changed))], 1))


def stage(b, x):
    x = unit(b, unit(b, unit(b, mixed(b, x, 12))))
    return b.add(mixed(b, depthwise(b, x)), mixed(b, x, seed=1))


def test_a_stage_of_shufflenet_moves_only_its_input_and_its_output():
    graph = graph_of(stage, ("batch", 3, "height", 5))
    assert [node.op for node in plan_of(graph).graph.nodes].count("transpose") == 2
    inputs = {"x0": normal(2, 3, 4, 5)}
    expected = reference(graph_of(stage, (2, 3, 4, 5)), inputs)
    np.testing.assert_allclose(pipeline.compile(graph).run(inputs)["y"], expected["y"], atol=2e-5)


def test_nothing_is_computed_twice_for_a_reader_that_needs_the_order():
    b = NetBuilder()
    x = depthwise(b, shuffled(b, b.input("x", (1, 6, 4, 4))))
    graph = b.build({"y": mixed(b, x), "z": x})
    assert [node.op for node in plan_of(graph).graph.nodes].count("conv") == 2


def test_a_shuffled_constant_is_not_taken_for_an_image():
    """Its second axis meets the rows."""

    def make(b, x):
        table = b.reshape(b.transpose(b.reshape(b.constant(normal(6, 6, 5)), (6, 2, 3, 5)), (0, 2, 1, 3)), (6, 6, 5))
        return mixed(b, b.add(x, table))

    assert_compiles_to_the_reference(graph_of(make, (1, 6, 6, 5)))


def drawn_step(b, dice, x):
    channels = x.shape[1]
    steps = [
        lambda: shuffled(b, x, dice.choice([each for each in range(1, channels + 1) if channels % each == 0])),
        lambda: unit(b, x) if channels % 2 == 0 else x,
        lambda: depthwise(b, x),
        lambda: b.conv(x, normal(channels * 2, 1, 1, 1), groups=channels),
        lambda: b.prelu(x, normal(channels, 1, 1)),
        lambda: b.sub(normal(*x.shape[dice.randrange(4) :]), x),
        lambda: b.mul(x, b.sigmoid(x)),
        lambda: b.max_pool(x, 3, pads=1),
        lambda: b.slice(x, [slice(None), dice.choice((slice(None, None, -1), slice(None, None, 2), slice(-5, None)))]),
        lambda: b.slice(x, [slice(None), slice(None), slice(None, None, -1)]),
        lambda: b.concat([mixed(b, x, 3), x], 1),
        lambda: b.concat([x, x], dice.randrange(4)),
    ]
    return dice.choice(steps)()


def test_drawn_graphs_keep_their_meaning():
    folded = 0
    for seed in range(80):
        dice, b = random.Random(seed), NetBuilder()
        x = shuffled(b, b.input("x", (dice.randint(1, 2), dice.choice((6, 12, 36)), 3, 2)), dice.choice((2, 3)))
        for _ in range(dice.randint(0, 4)):
            x = drawn_step(b, dice, x)
        graph = simplify(primitive(b.build({"y": mixed(b, x, 2)})))
        result, inputs = fold_shuffles(graph), fill_arguments(graph, seed)
        folded += all(node.op != "transpose" for node in result.nodes)
        np.testing.assert_allclose(
            reference(result, inputs)["y"], reference(graph, inputs)["y"], 1e-9, 1e-9, err_msg=seed
        )
    assert folded > 30
