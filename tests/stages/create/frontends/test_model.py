import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from pipeline import NetBuilder, PipelineError, UnsupportedError
from stages.create.frontends import load_graph, open_model
from stages.create.frontends.blueprint import ValuesNeededError
from stages.ir.dtypes import DType
from stages.ir.graph import Signature
from stages.ir.reference import reference
from tests.support.kernels import normal
from tests.support.onnx_models import OnnxBuilder, single_node


def with_a_tail():
    b = OnnxBuilder()
    y = b("Mul", b("Add", b.input("x", ("n", 3)), normal(3)), b("Constant", value=numpy_helper.from_array(normal(3))))
    b.inputs.append(helper.make_tensor_value_info("words", TensorProto.STRING, (2,)))
    return b.model(b("Tail", b("Cast", y, to=TensorProto.INT32), "words", domain="far"))


def reshaping(size):
    b = OnnxBuilder()
    shape = b("Add", b("Slice", b.input("a", (size,), "int64"), [0], [2]), b("Shape", b.input("x", (2, 6))))
    return b.model(b("Reshape", "x", shape))


def test_outputs_cut_off_an_unsupported_tail_and_have_their_types_inferred():
    with pytest.raises(UnsupportedError, match=r"far\.Tail"):
        open_model(with_a_tail())
    blueprint = open_model(with_a_tail(), ["t3", "t0"])
    assert blueprint.inputs == {"x": Signature(("n", 3), DType.FLOAT32)}
    assert list(blueprint.outputs.items()) == [("t3", Signature(("n", 3), DType.INT32)), ("t0", blueprint.inputs["x"])]


def test_an_unknown_output_is_told_the_nearest_names():
    with pytest.raises(PipelineError, match=r'no tensor "word" to output. The nearest are: "words"'):
        open_model(with_a_tail(), ["word"])


def test_all_graphs_share_the_weights():
    blueprint = open_model(with_a_tail(), ["t2"])
    first, second = (blueprint.graph({"x": (n, 3)}, {}) for n in (1, 5))
    assert second.types["t2"].shape == (5, 3)
    assert all(first.constants[name] is second.constants[name] for name in ("w0", "t1"))


def test_a_proto_may_be_edited_after_it_was_opened():
    model = single_node("Relu", (3,))
    blueprint = open_model(model)
    model.graph.node[0].op_type = "Neg"
    assert load_graph(blueprint).nodes[0].op == "relu"


def test_only_inputs_whose_values_decide_a_shape_are_asked_for():
    with pytest.raises(ValuesNeededError) as caught:
        load_graph(reshaping(2), with_control=False)
    assert caught.value.names == ("a",)
    graph = load_graph(reshaping(2), values={"a": np.array([1, -2])})
    assert (graph.decided, graph.types[graph.outputs[0]].shape) == (("a",), (3, 4))


def test_a_large_input_is_never_specialised_on():
    with pytest.raises(UnsupportedError, match="known only at run time") as caught:
        load_graph(reshaping(65), with_control=False)
    assert not isinstance(caught.value, ValuesNeededError)


def test_every_output_of_a_node_keeps_its_name():
    b = OnnxBuilder()
    b("Split", b.input("x", (4,)))
    b.nodes[-1].output[:] = "left", "right"
    assert {"left", "right"} <= set(load_graph(b.model(b("Sub", "left", "right"))).types)


def test_a_graph_can_be_cut_and_an_input_with_a_value_stays_an_input():
    b = NetBuilder()
    total = b.add(b.input("x", (2,)), b.input("y", (2,)))
    b.neg(total)
    for model in (b, b.build()):
        value = np.float32([1, 2])
        graph = load_graph(model, outputs=[total.name], values={"y": value})
        assert reference(graph, {"x": np.ones(2), "y": -value})[total.name].tolist() == [0, -1]
