import random

import numpy as np
import pytest

import pipeline
from stages.build import build_function, space_of
from stages.check.comparison import mismatch, task_mismatch
from stages.create.frontends import load_graph
from stages.create.partition.tasks import plan_of
from stages.create.passes.unrolling import unroll_recurrences
from stages.host.gpu import TYPICAL_GPUS
from stages.ir import Target
from stages.ir.operators.cells import DIRECTIONS
from stages.ir.reference import reference
from stages.ir.target import CudaTarget
from stages.run.random_inputs import fill_arguments
from tests.support.kernels import RUNNABLE, assert_drawn_schedules_are_right, run_fenced
from tests.support.onnx_models import onnxruntime_outputs
from tests.support.open_models import assert_agrees_at, assert_tasks_are_right, compile_open, compiling_nothing
from tests.support.recurrent_models import KINDS, drawn_layer, layer

GPU = CudaTarget.of(TYPICAL_GPUS["sm_90"])


def feed_of(graph, steps, seed):
    """With no empty sequence, on which ONNX Runtime differs."""
    inputs = fill_arguments(graph, seed)
    if "lengths" in inputs:
        inputs["lengths"] = np.random.default_rng(seed).integers(
            1, max(steps, 1) + 1, inputs["lengths"].shape, np.int32
        )
    return inputs


@pytest.mark.parametrize("seed", range(10))
def test_one_compile_serves_any_length_and_batch(seed):
    dice, target = random.Random(seed), Target.parse(RUNNABLE[seed % len(RUNNABLE)], threads=2)
    model = drawn_layer(seed, "steps", "batch")
    compiled = compile_open(model, target=f"cpu:{target.isa}", threads=2)
    (code,), served = compiled._specialisations.open_code, []
    for steps, batch in ((0, 2), (3, 0), (1, 1), (dice.randint(2, 9), dice.randint(2, 15)), (4, dice.randint(25, 60))):
        sizes = {"steps": steps, "batch": batch}
        dims = {each.name: each.type.tensor_type.shape.dim for each in model.graph.input}
        shapes = {name: tuple(sizes.get(dim.dim_param, dim.dim_value) for dim in dims[name]) for name in dims}
        graph = load_graph(model, shapes)
        inputs = feed_of(graph, steps, seed)
        with compiling_nothing():
            actual = compiled.run(inputs)
        expected = onnxruntime_outputs(model, inputs) if steps and batch else reference(graph, inputs)
        assert mismatch(actual, expected, 1e-4) is None, shapes
        served.append(code.program.at(list(shapes.values())).sizes.tolist())
    assert_tasks_are_right(code, target, served, dice)


@pytest.mark.parametrize("seed", range(100, 110))
def test_drawn_schedules_are_right(seed):
    dice = random.Random(seed)
    dtype = dice.choice(["float32", "float32", "float64", "float16"])
    model = drawn_layer(seed, dice.choice([1, 2, 7]), dice.choice([1, 2, 7, 13, 29]), dtype=dtype, layout=seed % 2)
    assert_drawn_schedules_are_right(load_graph(model), "recurrent", seed)


@pytest.mark.parametrize(("op", "hidden"), [("RNN", 1), ("RNN", 24), ("GRU", 2), ("LSTM", 2)])
def test_trial_data_keeps_a_long_recurrence_stable_even_without_bounded_activations(op, hidden):
    activations = ["Relu"] * {"RNN": 1, "GRU": 2, "LSTM": 3}[op]
    graph = load_graph(layer(op, hidden, 600, 2, given="bhcp", activations=activations))
    assert_drawn_schedules_are_right(graph, "recurrent", 0, schedules=1)


@pytest.mark.parametrize("seed", range(len(KINDS)))
def test_a_team_of_any_size_gives_what_one_thread_does(seed):
    (op, attributes), target = KINDS[seed], Target.parse(threads=4)
    graph = load_graph(layer(op, 67, 40, 1 + seed % 2, list(DIRECTIONS)[seed % 3], "bh", **attributes))
    (task,) = (each for each in plan_of(graph).tasks.values() if each.anchor and each.anchor.op == "recurrence")
    schedule = next(each for each in space_of(task, target) if dict(each.knobs)["team"])
    function, inputs = build_function(task, target, schedule), fill_arguments(task.graph, seed)
    alone = run_fenced(function, inputs.values(), 1)
    assert task_mismatch(task.graph, inputs, {task.output: alone}) is None
    for threads in (2, 3, 8):
        np.testing.assert_array_equal(run_fenced(function, inputs.values(), threads), alone)


def test_a_long_sequence_is_a_few_steps_of_the_plan():
    model = layer("LSTM", 16, 5625, 1, given="b")
    graph = load_graph(model)
    assert len(plan_of(graph).steps) <= 5
    assert_agrees_at(pipeline.compile(model), model, fill_arguments(graph, 0))


def test_no_steps_leave_the_initial_state():
    h = np.float32([[[1, 2, 3]]])
    outputs = pipeline.compile(layer("GRU", 3, 0, 1, given="h")).run({"x": np.zeros((0, 1, 5), np.float32), "h": h})
    assert [each.tolist() for each in outputs.values()] == [[], h.tolist()]


@pytest.mark.parametrize("seed", range(10))
def test_for_a_gpu_the_steps_are_unrolled(seed):
    model = drawn_layer(seed, 4, 3)
    graph = load_graph(model)
    inputs, unrolled = feed_of(graph, 4, seed), plan_of(graph, target=GPU).graph
    assert "recurrence" not in {node.op for node in unrolled.nodes}
    assert mismatch(onnxruntime_outputs(model, inputs), reference(unrolled, inputs), 1e-4) is None


def test_a_gpu_refuses_more_steps_than_can_be_unrolled():
    with pytest.raises(pipeline.UnsupportedError, match="5625 steps, and the limit on a GPU is 4096"):
        plan_of(load_graph(layer("RNN", 2, 5625, 1)), target=GPU)


def test_a_state_of_another_batch_is_refused():
    compiled = compile_open(layer("RNN", 3, "steps", "batch", given="h"))
    with pytest.raises(pipeline.PipelineError, match="cannot take the inputs"):
        compiled.run({"x": np.zeros((2, 3, 5), np.float32), "h": np.zeros((1, 2, 3), np.float32)})


@pytest.mark.parametrize(
    ("op", "activations", "alphas", "betas"),
    [
        ("LSTM", "HardSigmoid Tanh Tanh " * 2, [], []),
        ("LSTM", "HardSigmoid Elu Affine Sigmoid Softsign ScaledTanh", [0.3, 0.7, 0.5, 1.5], [0.4, 0.1, 0.6]),
        ("GRU", "Sigmoid LeakyRelu HardSigmoid LeakyRelu", [0.2, 0.1], [0.6]),
        ("RNN", "Softplus ThresholdedRelu", [0.3], []),
    ],
)
def test_activations_take_their_parameters_in_turn(op, activations, alphas, betas):
    lists = {name: each for name, each in (("activation_alpha", alphas), ("activation_beta", betas)) if each}
    model = layer(op, 21, 5, 3, "bidirectional", "blh", activations=activations.split(), **lists)
    graph = load_graph(model)
    expected = onnxruntime_outputs(model, inputs := feed_of(graph, 5, 0))
    assert mismatch(pipeline.compile(graph).run(inputs), expected, 1e-4) is None
    for each in graph, unroll_recurrences(graph):
        assert mismatch(reference(each, inputs), expected, 1e-4) is None


def test_activations_without_parameters_add_no_attribute_to_a_task():
    graph = load_graph(layer("RNN", 3, 2, 1, activations=["Relu"], activation_alpha=[0.5]))
    (node,) = (each for each in graph.nodes if each.op == "recurrence")
    assert node.attrs.keys() == {"direction", "kind", "activations", "linear_before_reset", "input_forget"}
