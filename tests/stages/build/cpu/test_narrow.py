"""Products with weights in blocks. A target that this processor lacks is run through the instructions' plain models."""

import dataclasses
import functools
import random

import numpy as np
import pytest

from stages.build import build_function, space_of
from stages.build.compiler import build_for_host
from stages.check.comparison import task_mismatch
from stages.check.intervals import has_steps
from stages.create.builder import GraphBuilder
from stages.create.partition.tasks import plan_of
from stages.ir import DType, Target, TensorType
from stages.ir.sizes import by_number, symbol
from stages.ir.task import Task
from stages.run.random_inputs import fill_arguments
from tests.support.aarch64 import build_driver, emulated, needs_qemu
from tests.support.kernels import run_fenced
from tests.support.narrow_models import Weights, drawn_product
from tests.support.open_models import at_the_edge

TARGETS = [f"cpu:{each}" for each in ("sse4", "avx2", "avx2+vnni", "avx512", "avx512+vnni", "neon", "neon+dot")]


def drawn_function(task, name, seed, is_emulated=False):
    dice = random.Random(seed)
    target = Target.parse(name, threads=dice.randint(1, 4))
    target = dataclasses.replace(target, l1_bytes=2 << 10, l2_bytes=16 << 10) if seed % 2 else target
    build = build_for_host if target.is_foreign and not is_emulated else build_function
    return build(task, target, dice.choice(list(space_of(task, target)))), target.threads


def product_of(weights, x, name, rounds=True, run=run_fenced):
    emit = GraphBuilder("product")
    plan = plan_of(emit.finish({"y": weights.emit(emit, emit.input("x", TensorType.of(x)), rounds)}))
    (task,), (step,) = plan.tasks.values(), plan.steps
    function, threads = drawn_function(task, name, 0, run is not run_fenced)
    return run(function, [x, *(plan.graph.constants[each] for each in step.inputs[1:])], threads)


def assert_exact_at_the_extremes(name, bits, run=run_fenced):
    """Each block of activations reaches 127, so that its step is 1. All sums stay below 2 ** 24."""
    rng, top = np.random.default_rng(0), 2**bits - 1
    x = np.concatenate([np.full((2, 512), 127) * [[1], [-1]], rng.choice([-127, 127, 127, 3], (3, 512))])
    codes = np.concatenate([np.full((2, 512), top) * [[1], [0]], rng.choice([0, top], (17, 512))])
    for zeros in (None, rng.choice([0, top], (19, 2)).astype(np.uint8)):
        weights = Weights(codes, np.ones((19, 2), np.float32), zeros, bits, 256)
        result = product_of(weights, x.astype(np.float32), name, run=run)
        np.testing.assert_array_equal(result, x @ weights.matrix().astype(np.int64))


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("name", TARGETS)
def test_sums_are_exact_at_the_extremes(name, bits):
    assert_exact_at_the_extremes(name, bits)


@needs_qemu
@pytest.mark.slow
@pytest.mark.parametrize("name", ["cpu:neon", "cpu:neon+dot"])
def test_sums_are_exact_on_an_emulated_processor(name, tmp_path):
    run = functools.partial(emulated, build_driver(tmp_path), tmp_path)
    for bits in (4, 8):
        assert_exact_at_the_extremes(name, bits, run)


@pytest.mark.parametrize("seed", range(6 * len(TARGETS)))
def test_drawn_schedules_match_the_reference(seed):
    """Some have open rows, and some get their weights with each call."""
    is_open = seed % 5 < 2
    (task,) = plan_of(drawn_product(seed, (symbol(0, 2), symbol(1, 30)) if is_open else None)).tasks.values()
    task = Task(task.graph, frozenset()) if seed % 11 == 0 else task
    function, threads = drawn_function(task, TARGETS[seed % len(TARGETS)], seed)
    for sizes in ((1, 1), (0, 3), (2, 1), (1, 7), (3, 23)) if is_open else ((),):
        graph = task.given(by_number(sizes)).graph
        inputs = fill_arguments(graph, seed)
        result = run_fenced(function.at(sizes), [at_the_edge(each, last=True) for each in inputs.values()], threads)
        assert task_mismatch(graph, inputs, {task.output: result}) is None, (sizes, graph)


@pytest.mark.parametrize("rounds", [False, True])
def test_a_row_that_is_not_finite_gives_no_number_and_spoils_no_other(rounds):
    weights, x = Weights.drawn(64, 20), np.ones((5, 64), np.float32)
    x[0, 3], x[1, 40], x[2], x[3, :32] = np.nan, np.inf, 0, 1e-38
    result = product_of(weights, x, "cpu", rounds)
    assert not np.isfinite(result[:2]).any()
    np.testing.assert_allclose(result[2:], x[2:] @ weights.matrix(), atol=1e-5)


@pytest.mark.parametrize("rounds", [False, True])
def test_rounding_computed_activations_counts_as_a_step(rounds):
    emit = GraphBuilder("product")
    x = emit("tanh", emit.input("x", TensorType((2, 32), DType.FLOAT32)))
    assert has_steps(emit.finish({"y": Weights.drawn(32, 8).emit(emit, x, rounds)})) is rounds


@pytest.mark.parametrize("bits", [2, 4, 8])
def test_trial_data_gives_sums_of_order_one(bits):
    """Or an epilogue such as tanh would hide them."""
    emit = GraphBuilder("product")
    x = emit.input("x", TensorType((9, 512), DType.FLOAT32))
    graph = emit.finish({"y": Weights.drawn(512, 32, bits, zeros="uint8").emit(emit, x, rounds=True)})
    (task,) = plan_of(graph).tasks.values()
    inputs, (function, threads) = fill_arguments(task.graph, 0), drawn_function(task, "cpu", 0)
    assert 0.5 < run_fenced(function, list(inputs.values()), threads).std() < 2
    assert len(np.unique(inputs[task.anchor.inputs[1]])) == 256
