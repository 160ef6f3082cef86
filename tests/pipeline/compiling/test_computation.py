import dataclasses
import itertools

import numpy as np
import pytest

import pipeline
from pipeline import NetBuilder, PipelineError, UnsupportedError
from stages.check.comparison import MODEL_TOLERANCE, mismatch
from stages.create import rewrite
from stages.create.frontends import load_graph
from stages.create.partition.tasks import plan_of
from stages.create.passes import Passes
from stages.run.cpu import address
from stages.run.executable import Executable
from tests.support.drawn_graphs import mixed_model
from tests.support.kernels import assert_compiles_to_the_reference, graph_of, normal
from tests.support.onnx_models import OnnxBuilder, onnxruntime_outputs
from tests.support.small_models import perceptron, perceptron_output

COMBINATIONS = [
    dict(zip(("decompose", "default_passes", "prerun"), each, strict=True))
    for each in itertools.product((True, False), repeat=3)
]


def network():
    b = OnnxBuilder()
    x = b("Relu", b.conv_norm(b.input("image", (1, 3, 9, 9)), 3, 6, 3))
    x = b("MaxPool", b.conv_norm(x, 6, 6, 3, groups=6), kernel_shape=[2, 2], strides=[2, 2])
    x = b("MatMul", b("Flatten", x), b("Transpose", b.normal(10, 96, spread=0.1)))
    return b.model(b("Softmax", b("LayerNormalization", x, *b.normal(2, 10, spread=1))))


@pytest.mark.slow
@pytest.mark.parametrize("options", [*COMBINATIONS, {"default_passes": False, "passes": ["channels_last"]}], ids=str)
def test_every_combination_of_options_gives_the_same_numbers(options):
    inputs = {"image": normal(1, 3, 9, 9)}
    outputs = pipeline.compile(network(), **options).run(inputs)
    assert mismatch(outputs, onnxruntime_outputs(network(), inputs), MODEL_TOLERANCE) is None


@pytest.mark.parametrize("seed", range(1, 8))
def test_drawn_models_give_the_reference_under_any_options(seed):
    assert_compiles_to_the_reference(mixed_model(seed), seed, **COMBINATIONS[seed])


@pytest.mark.parametrize(
    "make",
    [
        lambda b, x: b.add(x, b.reduce_sum(b.constant(np.zeros((0, 3), np.float32)), [0])),
        lambda b, x: b.concat([x, b.exp(b.constant(np.zeros(0, np.float32)))], 0),
        lambda b, x: b.mul(x, b.exp(b.reshape(b.constant(np.ones(1, np.float32)), ()))),
        lambda b, x: b.reshape(b.constant(normal(2, 3)), (3, 2)),
    ],
)
def test_empty_tensors_scalars_and_constant_outputs_need_no_prerun(make):
    assert_compiles_to_the_reference(graph_of(make, (3,)), prerun=False, default_passes=False)


def steps_of(graph, **options):
    plan = plan_of(graph, Passes(**options))
    return [{node.op for node in plan.tasks[step.task].graph.nodes} for step in plan.steps]


def test_without_decomposition_a_composite_stays_whole_through_the_passes_and_fuses_with_nothing():
    graph, seen = graph_of(lambda b, x: b.neg(b.softmax(b.relu(x))), (4, 8)), []
    first, softmax, last = steps_of(graph, decompose=False, passes=[lambda each: seen.append(each) or each])
    assert [node.op for node in seen[0].nodes] == ["relu", "softmax", "neg"]
    assert (first, last, "reduce_max" in softmax) == ({"relu"}, {"neg"}, True)
    assert len(steps_of(graph)) < 3


def test_without_prerun_the_constant_part_is_generated_code():
    graph = graph_of(lambda b, x: b.add(x, b.exp(b.constant(normal(5)))), (4, 5))
    assert (steps_of(graph), steps_of(graph, prerun=False)) == ([{"add"}], [{"exp"}, {"add"}])


def test_without_the_default_passes_convolutions_stay_channels_first():
    plan = plan_of(load_graph(network()), Passes(default_passes=False))
    assert [node.attrs["channels_last"] for node in plan.graph.nodes if node.op == "conv"] == [False, False]


def test_further_passes_run_in_order_and_may_build_their_graph_in_any_way():
    def to_abs(graph):
        return dataclasses.replace(graph, nodes=tuple(dataclasses.replace(each, op="abs") for each in graph.nodes))

    def to_neg(graph):
        return rewrite(graph, lambda emit, node: emit("neg", emit(node.op, *node.inputs)))

    x = normal(5)
    model = pipeline.compile(graph_of(lambda b, x: b.relu(x), (5,)), passes=[to_abs, "simplify", to_neg])
    np.testing.assert_array_equal(model.run({"x0": x})["y"], -abs(x))


@pytest.mark.parametrize(
    ("passes", "message"),
    [
        (["simplfy"], 'no pass "simplfy". Choose from .*simplify'),
        ([3], "no pass"),
        ("simplify", "must be a list"),
        ([lambda graph: None], "must return a graph"),
        ([lambda graph: dataclasses.replace(graph, nodes=())], "unknown tensor"),
        ([lambda graph: graph_of(lambda b, x: b.reduce_sum(x), (5,))], "must keep the inputs and outputs"),
    ],
)
def test_a_bad_pass_is_refused(passes, message):
    with pytest.raises(PipelineError, match=message):
        pipeline.compile(graph_of(lambda b, x: b.relu(x), (5,)), passes=passes)


def test_outputs_cut_off_an_unsupported_tail():
    b, x = OnnxBuilder(), normal(4)
    model = b.model(b("NoSuchOperator", b("Neg", b("Relu", b.input("x", (4,))))))
    with pytest.raises(UnsupportedError, match="NoSuchOperator"):
        pipeline.compile(model)
    outputs = pipeline.compile(model, outputs=["t1", "t0"]).run({"x": x})
    assert list(outputs) == ["t1", "t0"]
    np.testing.assert_array_equal(outputs["t1"], -np.maximum(x, 0))


def test_a_builders_output_is_its_last_result_unless_others_are_named():
    b = NetBuilder()
    first = b.relu(b.input("x", (4,)))
    last = b.neg(first)
    assert list(pipeline.compile(b).outputs) == [last.name]
    assert list(pipeline.compile(b, outputs=[first.name]).outputs) == [first.name]


@pytest.mark.parametrize("batch", [8, "batch"])
def test_execute_uses_the_callers_buffers_where_they_lie(batch, monkeypatch):
    buffers, call, seen = {"x": normal(8, 96), "y": np.empty((8, 80), np.float32)}, Executable._call, []
    monkeypatch.setattr(
        Executable, "_call", lambda self, arrays, stamps: seen.extend(arrays) or call(self, arrays, stamps)
    )
    pipeline.compile(perceptron(batch)).execute(buffers)
    assert list(map(address, seen)) == list(map(address, buffers.values()))
    np.testing.assert_allclose(buffers["y"], perceptron_output(perceptron(), buffers["x"]), atol=1e-5)


def test_buffers_that_cannot_be_written_in_place_are_refused():
    b, (x, y, z) = NetBuilder(), np.zeros((3, 4), np.float32)
    given = b.input("x", (4,))
    model = pipeline.compile(b.build({"y": b.relu(given), "z": b.neg(given)}))
    for buffers, message in [
        ({"x": x, "y": y}, 'no array was given for the tensor "z"'),
        ({"x": x, "y": y, "z": z, "zz": z}, 'no tensor "zz"'),
        ({"x": x, "y": y, "z": x}, '"z" overlaps "x"'),
        ({"x": x, "y": y, "z": y}, '"z" overlaps "y"'),
        ({"x": x, "y": y, "z": z[:3]}, "writable, C-contiguous"),
        ([x, y, z], "a mapping"),
    ]:
        with pytest.raises(PipelineError, match=message):
            model.execute(buffers)


async def test_a_log_applies_to_a_model_compiled_with_the_same_options(log):
    options = {"dims": {"batch": 8}, "outputs": ["c"], "decompose": False, "prerun": False, "default_passes": False}
    options |= {"passes": ["simplify"], "threads": 1, "log": log, "strict": True, "cache_size": 2}
    await pipeline.tune(perceptron("batch"), trials=0, **options)
    assert pipeline.compile(perceptron("batch"), **options).tuning == {
        "adopted": 2,
        "incumbent": 0,
        "borrowed": 0,
        "default": 0,
    }
    with pytest.raises(PipelineError, match="no adopted schedule"):
        pipeline.compile(perceptron("batch"), **options | {"outputs": None})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda b, y: pipeline.compile(b).get(y), "not Tensor. Pass its `.name`"),
        (lambda b, y: pipeline.compile(b).set(y, 1), "not Tensor. Pass its `.name`"),
        (lambda b, y: pipeline.compile(b).scope[y], "not Tensor. Pass its `.name`"),
        (lambda b, y: pipeline.compile(b, outputs=y), "not Tensor. Pass its `.name`"),
        (lambda b, y: pipeline.compile(b, dims=8), "dims must be a mapping"),
        (lambda b, y: pipeline.compile(b, shapes=(1, 3)), "shapes must be a mapping"),
        (lambda b, y: pipeline.AccuracyChecker(pipeline.compile(b)), "a model's `scope`"),
        (lambda b, y: pipeline.Instruction(*pipeline.compile(b).functions.values(), y, y), "List a name for each"),
    ],
)
def test_a_misplaced_argument_is_told_what_belongs_there(call, message):
    b = pipeline.NetBuilder()
    with pytest.raises(pipeline.PipelineError, match=message):
        call(b, b.relu(b.input("x", (3,))))
