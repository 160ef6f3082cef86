import numpy as np
import pytest
from onnx import TensorProto, helper

import pipeline
from pipeline import PipelineError, UnsupportedError
from stages.create.frontends import load_graph, open_model
from stages.create.frontends.blueprint import ValuesNeededError
from tests.support.control_models import TWO_WIDTHS, assert_as_onnxruntime, floats, parsed, two_widths
from tests.support.kernels import normal
from tests.support.onnx_models import OnnxBuilder, assert_agrees_with_onnxruntime, onnxruntime_outputs

TYPES = {"i": TensorProto.INT64, "go": TensorProto.BOOL, "on": TensorProto.BOOL}


def subgraph(inputs, outputs, *lines, **attributes):
    """A line is `output Operator input...`. Tensors hold floats, but for those in TYPES."""
    nodes = [helper.make_node(op, names, [y], **attributes.get(op, {})) for y, op, *names in map(str.split, lines)]

    def declared(names):
        return [
            helper.make_tensor_value_info(name, TYPES.get(name, TensorProto.FLOAT), () if name in TYPES else None)
            for name in names.split()
        ]

    return helper.make_graph(nodes, "inner", declared(inputs), declared(outputs))


def branching(condition, then="a Relu h", otherwise="a Neg h"):
    """`h` is read only by the branches."""
    b = OnnxBuilder()
    b.input("x", (2, 3))
    b.nodes.append(helper.make_node("Tanh", ["x"], ["h"]))
    branches = {"then_branch": subgraph("", "a", then), "else_branch": subgraph("", "a", otherwise)}
    return b.model(b("If", condition(b), name="fork", **branches))


def several(b, op, outputs, *inputs, **attributes):
    b(op, *inputs, **attributes)
    b.nodes[-1].output[:] = outputs.split()
    return b.model(*outputs.split())


@pytest.mark.parametrize(("size", "op"), [(6, "relu"), (5, "neg")])
def test_a_branch_on_a_shape_is_resolved(size, op):
    model = branching(lambda b: b("Equal", b("Size", "x"), size))
    assert [node.op for node in load_graph(model).nodes] == ["tanh", op]
    assert_agrees_with_onnxruntime(model)


def test_without_control_a_branch_on_a_flag_asks_for_its_value():
    model = branching(lambda b: b("Not", b.input("flag", (1,), "bool")))
    with pytest.raises(ValuesNeededError, match='If "fork"') as caught:
        load_graph(model, with_control=False)
    assert caught.value.names == ("flag",)
    graph = load_graph(model, values={"flag": np.array([True])})
    assert (graph.decided, graph.nodes[-1].op) == (("flag",), "neg")


def positive(b):
    return b("Greater", b("ReduceSum", "x", keepdims=0), np.float32(0))


@pytest.mark.parametrize(("with_control", "otherwise"), [(False, "a Neg h"), (True, "a Transpose h")])
def test_a_branch_on_data_is_chosen_at_run_time(with_control, otherwise):
    model = branching(positive, otherwise=otherwise)
    compiled = pipeline.compile(load_graph(model, with_control=with_control))
    for feed in ({"x": normal(2, 3)}, {"x": -normal(2, 3)}):
        (ours,), (theirs,) = compiled.run(feed).values(), onnxruntime_outputs(model, feed).values()
        np.testing.assert_allclose(ours, theirs, rtol=1e-5)


def test_without_control_a_branch_on_data_cannot_choose_between_shapes():
    with pytest.raises(UnsupportedError, match="different shapes on a GPU"):
        load_graph(branching(positive, otherwise="a Transpose h"), with_control=False)


def test_a_branch_on_data_cannot_choose_between_ranks():
    b = OnnxBuilder()
    sides = {"then_branch": subgraph("", "a", "a Relu x"), "else_branch": subgraph("", "a", "a Flatten x")}
    b.input("x", (9, 9, 9))
    with pytest.raises(UnsupportedError, match="differ in rank"):
        load_graph(b.model(b("If", positive(b), **sides)))


def test_without_control_a_branch_on_a_mask_asks_for_its_value_only_to_choose_between_shapes():
    def anywhere(b):
        return b("Greater", b("ReduceSum", b.input("mask", (5,), "int64"), keepdims=0), 0)

    assert_agrees_with_onnxruntime(branching(anywhere))
    with pytest.raises(ValuesNeededError):
        load_graph(branching(anywhere, otherwise="a Transpose h"), with_control=False)


def test_unsupported_operators_are_found_in_branches():
    with pytest.raises(UnsupportedError, match=r"Novel \(1\), Other \(1\)"):
        open_model(branching(positive, "a Novel h", "a Other h"))


@pytest.mark.parametrize(("trips", "start"), [(2, True), (9, True), (None, True), (9, False), (0, True)])
def test_a_loop_ends_at_its_count_or_its_condition(trips, start):
    b = OnnxBuilder()
    b.input("x", (3,))
    last = b("Identity", 3)
    lines = f"on Less i {last}", "f Cast i", "row Mul v x", "next Add row f"
    body = subgraph("i go v", "on next row", *lines, Cast={"to": TensorProto.FLOAT})
    body.output[2].type.tensor_type.shape.dim.add(dim_value=3)
    assert_agrees_with_onnxruntime(several(b, "Loop", "end rows", trips, start, "x", body=body))


def test_without_control_a_loop_that_data_ends_is_refused():
    b = OnnxBuilder()
    body = subgraph("i go v", "on next", "next Add v v", "on Less next x")
    with pytest.raises(UnsupportedError, match="floating-point inputs on a GPU"):
        load_graph(several(b, "Loop", "end", None, True, b.input("x", ()), body=body), with_control=False)


def test_without_control_an_endless_loop_is_refused():
    b = OnnxBuilder()
    body = subgraph("i go v", "on next", "on Identity go", "next Neg v")
    with pytest.raises(UnsupportedError, match="more than 1024 iterations"):
        load_graph(several(b, "Loop", "end", None, True, b.input("x", (3,)), body=body), with_control=False)


@pytest.mark.parametrize(
    "attributes",
    [
        {},
        {"scan_input_axes": [-1], "scan_output_axes": [1]},
        {"scan_input_directions": [1]},
        {"scan_output_directions": [1], "scan_output_axes": [-1]},
    ],
)
def test_a_scan_goes_along_any_axis_in_either_direction(attributes):
    b = OnnxBuilder()
    body = subgraph("state row", "next out", "out Tanh state", "next Sub row out")
    inputs = b.input("start", (3,)), b.input("x", (3, 3))
    assert_agrees_with_onnxruntime(several(b, "Scan", "end rows", *inputs, body=body, num_scan_inputs=1, **attributes))


@pytest.mark.parametrize(("sizes", "keepdims"), [(None, 0), (None, 1), (2, 1), ([1, 3, 1], 1)])
def test_a_sequence_inside_a_model_leaves_no_trace(sizes, keepdims):
    b = OnnxBuilder()
    parts = b("SplitToSequence", b.input("x", (2, 5)), sizes, axis=-1, keepdims=keepdims)
    first = b("Neg", b("SequenceAt", parts, 0))
    edited = b("SequenceInsert", b("SequenceErase", b("SequenceInsert", parts, first), -2), first, 1)
    pair = b("SequenceInsert", b("SequenceConstruct", "x"), b("Neg", "x"), -1)
    joined = b("ConcatFromSequence", edited, axis=-1), b("ConcatFromSequence", pair, axis=-1, new_axis=1)
    assert_agrees_with_onnxruntime(b.model(*joined, b("SequenceLength", edited), b("SequenceAt", parts, -1)))


def test_a_position_outside_a_sequence_is_an_error():
    b = OnnxBuilder()
    with pytest.raises(PipelineError, match="position 1 in a sequence of 1"):
        load_graph(b.model(b("SequenceAt", b("SequenceConstruct", b.input("x", (2,))), 1)))


@pytest.mark.parametrize("width", ["4", "m"])
def test_a_side_for_empty_inputs_needs_no_code_of_its_own(width):
    model = parsed(f"""g (float[n, {width}] x) => (float y) <int64 zero = {{0}}, float z = {{0}}> {{
        size = Size(x)
        has_any = Greater(size, zero)
        y = If(has_any) <then_branch = t () => (float p) {{ p = ReduceMax<keepdims = 0>(x) }},
                         else_branch = e () => (float q) {{ q = Identity(z) }}>
    }}""")
    assert_as_onnxruntime(model, *({"x": floats(n, 4)} for n in (3, 0, 1)))


def test_the_sides_may_need_sizes_that_contradict_each_other():
    assert_as_onnxruntime(parsed(TWO_WIDTHS), *map(two_widths, (4, -3, -40)))
