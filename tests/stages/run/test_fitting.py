"""The data of a quantised task's trials, and the faults that it must bring to light."""

import itertools

import numpy as np
import pytest

from stages.build.compiler import default_of, function_of
from stages.build.cpu.contraction import dotted
from stages.build.cpu.llvm import dots
from stages.check.comparison import task_mismatch
from stages.create.builder import GraphBuilder
from stages.ir import DType, Target, TensorType
from stages.ir.dots import DOTS
from stages.ir.reference import reference
from stages.ir.task import Task
from stages.run.random_inputs import fill_arguments
from tests.support.kernels import RUNNABLE, run_fenced

SIGNS = list(itertools.product(("uint8", "int8"), repeat=2))


def given(emit, name, dtype, *shape):
    return emit.input(name, TensorType(shape, DType(dtype)))


def scaled(emit, sums):
    columns = emit.type(sums).shape[-1]
    biased = emit("add", sums, given(emit, "bias", "int32", columns))
    return emit("dequantize", biased, given(emit, "scale", "float32", columns), emit.scalar(0, biased))


def rounded(emit, x, scale=None):
    return emit("quantize", x, scale or emit.scalar(1, x), given(emit, "zero", "uint8", 1), precision="float32")


def with_residual(emit, sums):
    x = given(emit, "residual", "uint8", *emit.type(sums).shape)
    residual = emit("dequantize", x, given(emit, "step", "float32", 1), given(emit, "middle", "uint8", 1))
    return rounded(emit, emit("relu", emit("add", scaled(emit, sums), residual)))


def between_bounds(emit, sums):
    x = emit("maximum", scaled(emit, sums), given(emit, "least", "float32", 1))
    return rounded(emit, emit("minimum", x, given(emit, "most", "float32", 1)))


def by_casts(emit, sums):
    biased = emit("add", sums, given(emit, "bias", "int32", emit.type(sums).shape[-1]))
    scale = emit("mul", given(emit, "scale", "float32", 1), given(emit, "other", "float32", 1))
    return emit.cast(emit("round", emit("mul", emit.cast(biased, DType.FLOAT32), scale)), DType.INT8)


REQUANTISING = {
    "plain": lambda emit, sums: rounded(emit, scaled(emit, sums)),
    "activated": lambda emit, sums: rounded(emit, emit("tanh", scaled(emit, sums)), given(emit, "step", "float32", 1)),
    "residual": with_residual,
    "bounded": between_bounds,
    "casts": by_casts,
}
EPILOGUES = REQUANTISING | {"sums": lambda emit, sums: sums, "floats": scaled}


def layer(epilogue, terms=576, left="uint8", right="int8"):
    emit = GraphBuilder("layer")
    sums = emit("matmul", given(emit, "x", left, 24, terms), given(emit, "w", right, terms, 48), into="int32")
    graph = emit.finish({"y": EPILOGUES[epilogue](emit, sums)})
    return Task(graph, frozenset(graph.inputs) - {"x", "residual"})


@pytest.mark.parametrize("terms", [9, 4608])
@pytest.mark.parametrize(("left", "right"), SIGNS)
@pytest.mark.parametrize("epilogue", REQUANTISING)
def test_requantised_results_take_many_values_and_few_are_clamped(epilogue, left, right, terms):
    graph = layer(epilogue, terms, left, right).graph
    for seed in range(3):
        y = reference(graph, fill_arguments(graph, seed))["y"]
        assert len(np.unique(y)) > 40
        assert np.isin(y, DType.of(y.dtype).limits).mean() < 0.2


@pytest.mark.parametrize("epilogue", [each for each in EPILOGUES if each != "sums"])
def test_a_result_without_its_bias_is_rejected(epilogue):
    graph = layer(epilogue).graph
    inputs = fill_arguments(graph, 0)
    without = reference(graph, inputs | {"bias": np.zeros_like(inputs["bias"])})["y"]
    assert task_mismatch(graph, inputs, {"y": without.astype(graph.types["y"].dtype.numpy)})


def test_a_scale_that_is_given_stays_as_it_is():
    graph, scale = layer("plain").graph, np.full(48, 0.5, np.float32)
    np.testing.assert_array_equal(fill_arguments(graph, 0, {"scale": scale})["scale"], scale)


def test_weights_reach_both_ends_and_yet_nearly_all_pairs_are_safe():
    w = fill_arguments(layer("plain", 4608).graph, 0)["w"].astype(int)
    pairs = w.reshape(-1, 2, 48)
    is_unsafe = (pairs.clip(0).sum(1) > 128) | (pairs.clip(None, 0).sum(1) < -128)
    assert (w.min(), w.max()) == (-128, 127)
    assert 0.001 < is_unsafe.mean() < 0.01


def test_one_step_off_a_rounding_tie_is_rejected():
    graph = layer("plain").graph
    inputs = fill_arguments(graph, 0)
    y = reference(graph, inputs)["y"]
    y[3, 5] ^= 1
    assert "wrong in 1 of" in task_mismatch(graph, inputs, {"y": y})


@pytest.mark.parametrize("terms", [16, 4608])
@pytest.mark.parametrize("epilogue", EPILOGUES)
def test_a_kernel_that_saturates_is_rejected(monkeypatch, epilogue, terms):
    """The loops are those of `vpdpbusd`, which the host runs through its model. Then that is made to saturate."""
    task, target, host = layer(epilogue, terms), Target.parse("cpu:avx2+vnni", 1), Target.parse(RUNNABLE[0], 1)
    knobs, inputs = dict(default_of(task, target).knobs), fill_arguments(task.graph, 0)
    module, exact = dotted._lower(task, target, dotted.DotKnobs(**knobs)), dots.modelled

    def verdict():
        return task_mismatch(task.graph, inputs, {"y": run_fenced(function_of(module, host), inputs.values(), 1)})

    assert verdict() is None
    monkeypatch.setattr(dots, "modelled", lambda out, dot, *operands: exact(out, DOTS["pmaddubsw"], *operands))
    assert "is wrong in" in verdict()
