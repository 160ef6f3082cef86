import random

import numpy as np
import pytest

from stages.build import build_function, space_of
from stages.build.cpu.transposed_attention.chain import Chain
from stages.check.comparison import mismatch
from stages.create.partition.tasks import plan_of
from stages.create.passes import Passes, optimise
from stages.ir import Schedule, Target
from stages.ir.reference import reference
from stages.ir.sizes import by_number
from stages.run.random_inputs import fill_arguments
from tests.support.drawn_models import attention_model
from tests.support.kernels import RUNNABLE, assert_drawn_schedules_are_right, fixed_target, graph_of, normal, run_fenced
from tests.support.onnx_models import OnnxBuilder
from tests.support.open_models import at_the_edge, compile_open

NAME = "transposed_attention"


def optimised(graph):
    return optimise(graph, Passes())[0]


def chain_of(plan):
    (task,) = (each for each in plan.tasks.values() if each.cuts)
    return task


def assert_is_right(task, seed, all_sizes=((),), change=lambda *arrays: None):
    dice = random.Random(seed)
    target = Target.parse(dice.choice(RUNNABLE), threads=3)
    function = build_function(task, target, dice.choice([x for x in space_of(task, target) if x.template == NAME]))
    for sizes in all_sizes:
        graph = task.given(by_number(sizes)).graph
        inputs = {name: at_the_edge(each, last=True) for name, each in fill_arguments(graph, seed).items()}
        change(*inputs.values())
        actual = run_fenced(function.at(sizes) if sizes else function, list(inputs.values()), dice.randint(1, 3))
        assert mismatch({task.output: actual}, reference(graph, inputs), 3e-6) is None, sizes


@pytest.mark.parametrize("seed", range(8))
def test_drawn_schedules_match_the_reference(seed):
    graph = attention_model(seed)
    assert_drawn_schedules_are_right(optimised(graph) if seed % 4 else graph, NAME, seed, schedules=1)


def _divided(b, x, _):
    return b.div(e := b.exp(b.sub(x, b.reduce_max(x, -1, keepdims=True))), b.reduce_sum(e, -1, keepdims=True))


MIDDLES = {
    "a division": (_divided, (1,)),
    "a bool mask": (lambda b, x, y: b.softmax(b.select(b.greater(y, -1.0), x, -1e4)), (2, 1, 21, 75)),
    "a factor for each query": (lambda b, x, y: b.softmax(b.mul(x, y)), (21, 1)),
    "a factor for each head": (lambda b, x, y: b.mul(b.softmax(x), y), (3, 1, 1)),
    "a norm": (lambda b, x, y: b.layer_norm(x, y), (75,)),
    "the scores again": (lambda b, x, y: b.mul(b.softmax(x), b.tanh(x)), (1,)),
}


@pytest.mark.parametrize("name", MIDDLES)
def test_the_weights_may_be_spelt_in_any_way(name):
    middle, shape = MIDDLES[name]
    shapes = (2, 3, 21, 5), (2, 3, 5, 75), (2, 1, 75, 19), shape
    graph = graph_of(lambda b, q, k, v, y: b.matmul(middle(b, b.matmul(q, k), y), v), *shapes)
    assert_is_right(chain_of(plan_of(optimised(graph))), len(name))


@pytest.mark.parametrize("odd", [np.nan, np.inf, -np.inf])
def test_a_score_that_is_no_number_affects_its_query_alone(odd):
    def make(b, q, k, v, bias):
        return b.matmul(b.softmax(b.add(b.matmul(q, k), bias)), v)

    def change(*arrays):
        (bias,) = (each for each in arrays if each.shape == (20, 70))
        bias[0, 0] = bias[5, 33] = bias[19, 69] = bias[7] = odd

    graph = graph_of(make, (2, 20, 8), (2, 8, 70), (2, 70, 8), (20, 70))
    assert_is_right(chain_of(plan_of(optimised(graph))), 0, change=change)


@pytest.mark.parametrize(("odd", "value"), [(np.nan, 1), (np.inf, 1), (-np.inf, 1), (-np.inf, np.inf)])
def test_a_guard_gives_a_query_without_weights_an_output_of_zero(odd, value):
    def make(b, q, k, v, bias):
        weights = b.softmax(b.add(b.matmul(q, k), bias))
        return b.matmul(b.select(b.is_nan(weights), b.constant(np.zeros(1, np.float32)), weights), v)

    def change(*arrays):
        v, bias = (next(each for each in arrays if each.shape == shape) for shape in ((2, 70, 9), (40, 70)))
        bias[0, 0] = bias[5, 33] = bias[7] = bias[39] = odd
        bias[:, 66:], v[0, 68, 3] = np.minimum(bias[:, 66:], -1e4), value

    task = chain_of(plan_of(optimised(graph_of(make, (2, 40, 8), (2, 8, 70), (2, 70, 9), (40, 70)))))
    assert Chain.of(task).guarded
    with np.errstate(invalid="ignore"):
        assert_is_right(task, 2, change=change)


@pytest.mark.parametrize("shape", [(3, 37, 21), (2, 1, 37, 21), (37, 1), (2, 3, 37, 21)])
def test_a_bias_that_is_a_weight_is_transposed_once(shape):
    def make(b, q, k, v):
        return b.matmul(b.softmax(b.mul(b.matmul(q, k), b.constant(normal(*shape)))), v)

    task = chain_of(plan_of(optimised(graph_of(make, (2, 3, 37, 8), (2, 3, 8, 21), (2, 3, 21, 8)))))
    assert build_function(task, Target.parse(), Schedule.of(NAME, vectors=2, together=6)).packings
    assert_is_right(task, len(shape))


@pytest.mark.parametrize("value", [1, np.nan, np.inf])
def test_keys_that_a_mask_hides_count_as_weights_of_zero(value):
    def make(b, q, k, v, bias):
        return b.matmul(b.softmax(b.add(b.matmul(q, k), bias)), v)

    def change(*arrays):
        v, bias = (next(each for each in arrays if each.shape == shape) for shape in ((3, 140, 20), (3, 70, 140)))
        bias[0, :, 65:] = bias[1][~np.tri(70, 140, dtype=bool)] = bias[2, 1:, 1:] = -1e4
        v[:, 100, 19] = value

    graph = graph_of(make, (3, 70, 8), (3, 8, 140), (3, 140, 20), (3, 70, 140))
    with np.errstate(invalid="ignore"):
        assert_is_right(chain_of(plan_of(optimised(graph))), 1, change=change)


def test_the_result_does_not_depend_on_the_number_of_threads():
    task, target = chain_of(plan_of(graph_of(lambda b, *xs: b.attention(*xs), *[(1, 150, 8)] * 3))), Target.parse()
    function = build_function(task, target, Schedule.of(NAME, vectors=3, together=6))
    first, *others = (run_fenced(function, fill_arguments(task.graph, 0).values(), threads) for threads in (1, 2, 5))
    assert all(np.array_equal(first, each) for each in others)


def open_chain(keys, mask):
    b = OnnxBuilder()
    shapes = {"q": ("n", 3, "length", 20), "k": ("n", 3, keys, 20), "v": ("n", 3, keys, 32), "mask": mask}
    q, k, v, mask = (b.input(name, shape) for name, shape in shapes.items())
    scores = b("Add", b("MatMul", q, b("Transpose", k, perm=[0, 1, 3, 2])), mask)
    compiled = compile_open(b.model(b("MatMul", b("Softmax", scores), v)))
    (code,) = compiled._specialisations.open_code

    def sizes(**given):
        return code.program.at([tuple(given.get(dim, dim) for dim in each) for each in shapes.values()]).sizes.tolist()

    return chain_of(code.plan), sizes


@pytest.mark.parametrize("mask", [("n", 1, 1, "keys"), ("length", "keys")])
def test_one_function_serves_all_sizes(mask):
    task, sizes = open_chain("keys", mask)
    pairs = (1, 1), (1, 70), (3, 0), (7, 5), (16, 64), (25, 65), (49, 9), (67, 130)
    assert_is_right(task, len(mask), [sizes(n=1 + keys % 2, length=length, keys=keys) for length, keys in pairs])


@pytest.mark.parametrize("isa", ["avx2", "avx512"])
def test_it_is_the_default_only_where_the_lanes_have_queries(isa):
    def default(task):
        return space_of(task, fixed_target(isa)).default.template

    def closed(queries):
        graph = graph_of(lambda b, *xs: b.attention(*xs), (12, queries, 32), *[(12, 128, 32)] * 2)
        return chain_of(plan_of(optimised(graph)))

    assert default(closed(128)) == NAME != default(closed(1))


def test_a_long_sum_over_the_keys_keeps_its_digits():
    def change(q, k, v):
        q[:], v[:] = 0, 1 + v / 99

    graph = graph_of(lambda b, *xs: b.attention(*xs), (1, 8, 4), (1, 9000, 4), (1, 9000, 4))
    assert_is_right(chain_of(plan_of(optimised(graph))), 0, change=change)
