import random

import numpy as np
import pytest

import pipeline
from stages.check.comparison import mismatch
from stages.create.frontends import load_graph
from stages.create.partition.tasks import plan_of
from stages.host.gpu import TYPICAL_GPUS
from stages.ir import Target
from stages.ir.operators.cells import DIRECTIONS, GATES
from stages.ir.reference import reference
from stages.ir.target import CudaTarget
from stages.run.random_inputs import fill_arguments
from tests.support.kernels import RUNNABLE, assert_drawn_schedules_are_right
from tests.support.onnx_models import OnnxBuilder, onnxruntime_outputs
from tests.support.open_models import assert_agrees_at, assert_tasks_are_right, compile_open, compiling_nothing

GPU = CudaTarget.of(TYPICAL_GPUS["sm_90"])
KINDS = [
    ("RNN", {}),
    ("GRU", {}),
    ("GRU", {"linear_before_reset": 1}),
    ("LSTM", {}),
    ("LSTM", {"clip": 0.5, "input_forget": 1}),
]


def layer(op, hidden, steps, batch, direction="forward", given="", dtype="float32", **attributes):
    """`given` has a letter for each optional input: bias, lengths, h, c and peepholes."""
    b, directions, columns = OnnxBuilder(), len(DIRECTIONS[direction]), GATES[op] * hidden
    x, state = b.input("x", (steps, batch, 5), dtype), (directions, batch, hidden)
    if attributes.get("layout"):
        x, state = b("Transpose", x, perm=[1, 0, 2]), (batch, directions, hidden)

    def weights(*shape):
        return b.normal(directions, *shape, spread=0.7 * shape[-1] ** -0.5).astype(dtype)

    optional = {
        "b": lambda: weights(2 * columns),
        "l": lambda: b.input("lengths", (batch,), "int32"),
        "h": lambda: b.input("h", state, dtype),
        "c": lambda: b.input("c", state, dtype),
        "p": lambda: weights(3 * hidden),
    }
    rest = [make() if name in given else None for name, make in optional.items()][: 5 if op == "LSTM" else 3]
    y = b(
        op,
        x,
        weights(columns, 5),
        weights(columns, hidden),
        *rest,
        hidden_size=hidden,
        direction=direction,
        **attributes,
    )
    b.nodes[-1].output.extend(finals := ["last_h", "last_c"][: 1 + (op == "LSTM")])
    return b.model(y, *finals)


def drawn_layer(seed, steps, batch, **keywords):
    dice, (op, attributes) = random.Random(f"layer {seed}"), KINDS[seed % len(KINDS)]
    hidden, given = dice.choice([1, 3, 8, 16, 21, 40, 67]), dice.sample("blhcp", dice.randint(0, 5))
    return layer(op, hidden, steps, batch, dice.choice(list(DIRECTIONS)), given, **attributes, **keywords)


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
