import random

import numpy as np
import pytest

import pipeline
from stages.create import NetBuilder
from stages.create.partition.tasks import plan_of
from stages.create.passes import primitive
from stages.create.passes.simplify import simplify
from stages.create.passes.slices import hoist_slices
from stages.ir.reference import reference
from stages.ir.sizes import typical
from stages.run.random_inputs import fill_arguments
from tests.support.control_models import assert_as_onnxruntime, ints, parsed
from tests.support.kernels import assert_compiles_to_the_reference, graph_of, normal

WIDTH, HEADS = 8, 2
ALL = slice(None)


def linear(b, x, columns=WIDTH, seed=0):
    return b.add(b.matmul(x, normal(x.shape[-1], columns, seed=seed) / 3), normal(columns, seed=seed))


def gemm(b, x, columns=WIDTH, seed=0):
    """As GPT-2 and `nn.MultiheadAttention` are exported, with all rows on one axis."""
    return b.reshape(linear(b, b.reshape(x, (-1, x.shape[-1])), columns, seed), (*x.shape[:-1], columns))


def encoder_layer(b, x, layer=linear):
    def heads(seed):
        apart = b.reshape(layer(b, normed, seed=seed), (*x.shape[:2], HEADS, WIDTH // HEADS))
        return b.transpose(apart, (0, 2, 1, 3))

    normed = b.layer_norm(x)
    mixed = b.transpose(b.attention(*map(heads, (1, 2, 3)), causal=True), (0, 2, 1, 3))
    x = b.add(x, layer(b, b.reshape(mixed, x.shape)))
    return b.add(x, layer(b, b.gelu(layer(b, b.layer_norm(x), 12))))


def rows_of_layers(graph):
    graph = plan_of(graph).graph
    layers = (node for node in graph.nodes if "matmul" in node.op and node.inputs[1] in graph.constants)
    return sorted(typical(graph.types[node.output].size) // graph.types[node.output].shape[-1] for node in layers)


TAKERS = {
    "first": lambda b, x: b.gather(x, 0, 1),
    "last": lambda b, x: b.gather(x, [-1], 1),
    "slice": lambda b, x: b.slice(x, [ALL, slice(-1, None)]),
}


@pytest.mark.parametrize("layer", [linear, gemm])
@pytest.mark.parametrize("taker", TAKERS)
@pytest.mark.parametrize("shape", [(2, 7), ("batch", "length")], ids=["fixed", "open"])
def test_only_keys_and_values_are_computed_for_the_tokens_that_nothing_reads(shape, taker, layer):
    graph = graph_of(lambda b, x: TAKERS[taker](b, encoder_layer(b, x, layer)), (*shape, WIDTH))
    batch, length, _ = typical(graph.types["x0"].shape)
    assert rows_of_layers(graph) == [batch] * 4 + [batch * length] * 2


@pytest.mark.parametrize(("taker", "layer"), [("last", linear), ("slice", gemm)])
def test_open_lengths_give_the_rows_of_the_whole_model(taker, layer):
    def graph(*shape):
        return graph_of(lambda b, x: TAKERS[taker](b, encoder_layer(b, x, layer)), (*shape, WIDTH))

    model = pipeline.compile(graph("batch", "length"))
    for shape in [(1, 1), (3, 2), (2, 19)]:
        inputs = {"x0": normal(*shape, WIDTH)}
        np.testing.assert_allclose(model.run(inputs)["y"], reference(graph(*shape), inputs)["y"], atol=2e-5)


def test_attention_for_one_query_is_still_one_chain():
    graph = graph_of(lambda b, x: b.gather(encoder_layer(b, x), 0, 1), (1, 9, WIDTH))
    assert sum(bool(task.cuts) for task in plan_of(graph).tasks.values()) == 1
    assert_compiles_to_the_reference(graph)


def test_a_tensor_that_another_reader_needs_whole_is_computed_once():
    b = NetBuilder()
    hidden = linear(b, b.input("x", (6, WIDTH)))
    graph = b.build({"all": hidden, "one": b.gather(linear(b, hidden), 2)})
    assert rows_of_layers(graph) == [1, 6]
    assert_compiles_to_the_reference(graph)


def test_a_dynamic_range_takes_in_every_row():
    def make(b, x):
        codes, scale, zero = b.dynamic_quantize(linear(b, x))
        sums = b.matmul_integer(codes, (normal(WIDTH, 4) * 30).astype(np.int8), zero)
        return b.gather(b.mul(b.cast(sums, "float32"), scale), 0)

    graph, inputs = graph_of(make, (6, WIDTH)), {"x0": normal(6, WIDTH)}
    assert rows_of_layers(graph) == [1, 6]
    whole = pipeline.compile(graph, default_passes=False).run(inputs)
    np.testing.assert_allclose(pipeline.compile(graph).run(inputs)["y"], whole["y"], rtol=1e-6)


def test_an_index_that_may_lie_outside_is_still_checked():
    model = pipeline.compile(graph_of(lambda b, x: b.gather(linear(b, x), 3), ("length", WIDTH)))
    with pytest.raises(pipeline.PipelineError, match="out of range"):
        model.run({"x0": normal(3, WIDTH)})


def test_a_slice_that_spares_no_product_stays():
    graph = simplify(graph_of(lambda b, x, y: b.gather(b.add(x, y), 0), (6, 4), (6, 4)))
    assert hoist_slices(graph) is graph


def drawn_step(b, dice, x):
    shape, axis = x.shape, dice.randrange(len(x.shape))
    steps = [
        lambda: linear(b, x, dice.choice((4, 6))),
        lambda: gemm(b, x, dice.choice((4, 6))),
        lambda: b.matmul(x, b.transpose(b.tanh(x), (0, 2, 1))),
        lambda: b.matmul(x, normal(shape[0], shape[2], 4)),
        lambda: b.add(x, linear(b, x, shape[2])),
        lambda: b.mul(x, normal(*(dice.choice((1, each)) for each in shape[axis:]))),
        lambda: b.softmax(x, axis),
        lambda: b.cumsum(x, axis),
        lambda: b.transpose(x, dice.sample(range(3), 3)),
        lambda: b.reshape(x, dice.sample(shape, 3)),
        lambda: b.concat([x, b.neg(x)], axis),
        lambda: b.concat(b.split(x, [1, shape[axis] - 1], axis)[::-1], axis),
    ]
    return dice.choice(steps)()


def test_drawn_graphs_keep_their_meaning():
    hoisted = 0
    for seed in range(120):
        dice, b = random.Random(seed), NetBuilder()
        x = b.input("x", [dice.choice((2, 4, 6)) for _ in range(3)])
        for _ in range(dice.randint(1, 4)):
            x = drawn_step(b, dice, x)
        parts = [ALL, ALL, slice(1), slice(-1, None), slice(1, None, 2), slice(None, None, -2)]
        taken = b.gather(x, dice.choice((0, 1, -1)), seed % 3) if seed % 2 else b.slice(x, dice.choices(parts, k=3))
        graph = simplify(primitive(b.build({"y": taken})))
        result, inputs = hoist_slices(graph), fill_arguments(graph, seed)
        hoisted += result is not graph
        np.testing.assert_allclose(
            reference(result, inputs)["y"], reference(graph, inputs)["y"], 1e-9, 1e-9, err_msg=seed
        )
    assert hoisted > 30


def test_a_slice_within_a_branch_stays_behind_the_test_that_guards_it():
    text = """g (float[n, 2] x, float[2, 2] w, int64[1] at) => (float[?, 2] y) <int64[1] one = {1}, int64 zero = {0}> {
        product = MatMul(x, w)
        least = ReduceMin<keepdims = 0>(at)
        fits = GreaterOrEqual(least, zero)
        y = If(fits) <
            then_branch = a () => (float[?, 2] row) { stop = Add(at, one) row = Slice(product, at, stop) },
            else_branch = b () => (float[?, 2] other) { other = Neg(w) }>
    }"""
    feeds = [{"x": normal(5, 2), "w": normal(2, 2), "at": ints(at)} for at in (3, -9, 7)]
    assert_as_onnxruntime(parsed(text), *feeds)
