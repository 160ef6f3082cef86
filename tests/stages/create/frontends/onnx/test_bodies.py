import numpy as np
import pytest
from onnx import AttributeProto, helper

from pipeline import PipelineError, UnsupportedError
from stages.create.frontends import load_graph, open_model
from stages.create.frontends.onnx.importer import CONVERTERS
from tests.support.kernels import normal
from tests.support.onnx_models import OnnxBuilder, assert_agrees_with_onnxruntime, single_node


def node(op, inputs, output, domain="", **references):
    """Its attributes refer to those of the function's caller."""
    made = helper.make_node(op, inputs.split(), [output], domain=domain)
    for name, target in references.items():
        made.attribute.add(name=name, ref_attr_name=target, type=AttributeProto.FLOAT)
    return made


def function(name, inputs, outputs, nodes, opset=17, **defaults):
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("own", 1)]
    plain = [key for key, value in defaults.items() if value is None]
    valued = [helper.make_attribute(key, value) for key, value in defaults.items() if value is not None]
    return helper.make_function("own", name, inputs.split(), outputs.split(), nodes, opsets, plain, valued)


def with_functions(model, *functions):
    model.functions.extend(functions)
    model.opset_import.append(helper.make_opsetid("own", 1))
    return model


def leak(default):
    return function("Leak", "x", "y", [node("LeakyRelu", "x", "y", alpha="slope")], slope=default)


@pytest.mark.parametrize(("default", "given"), [(0.3, {"slope": 0.7}), (0.3, {}), (None, {})])
def test_an_attribute_is_the_callers_or_the_functions_default_or_the_operators(default, given):
    assert_agrees_with_onnxruntime(with_functions(single_node("Leak", (9,), domain="own", **given), leak(default)))


def test_functions_call_functions_and_their_names_are_their_own():
    nodes = [node("Leak", "t0", "x", "own", slope="rate"), node("Sub", "x t0", "y")]
    b = OnnxBuilder()
    y = b("Outer", b("Outer", b.input("x", (9,)), domain="own", rate=0.5), domain="own", rate=3.0)
    outer = function("Outer", "t0", "y", nodes, rate=None)
    assert_agrees_with_onnxruntime(with_functions(b.model(b("Add", y, "x")), leak(0.3), outer))


def test_an_input_that_the_caller_omits_is_omitted_inside():
    clip = function("Clip3", "x low high", "y", [node("Clip", "x low high", "y")])
    assert_agrees_with_onnxruntime(with_functions(single_node("Clip3", (9,), np.float32(0), domain="own"), clip))


def test_a_function_is_read_in_its_own_opset():
    """Before opset 13, Softmax works on all axes but the first."""
    old = function("Old", "x", "y", [node("Softmax", "x", "y")], opset=11)
    (softmax,) = load_graph(with_functions(single_node("Old", (2, 3, 4), domain="own"), old)).nodes
    assert softmax.attrs["axes"] == (1, 2)


def test_a_function_that_calls_itself_is_refused():
    endless = function("Again", "x", "y", [node("Again", "x", "y", "own")])
    with pytest.raises(PipelineError, match="calls itself"):
        open_model(with_functions(single_node("Again", (3,), domain="own"), endless))


def test_unsupported_operators_are_counted_inside_functions_where_an_output_needs_them():
    pair = function("Pair", "x", "y z", [node("First", "x", "y", "far"), node("Second", "x", "z", "far")])
    b = OnnxBuilder()
    y = b("Pair", b("Pair", b.input("x", (3,)), domain="own"), domain="own")
    with pytest.raises(UnsupportedError, match=r"supported: far.First \(2\)\."):
        open_model(with_functions(b.model(y), pair))


def test_an_error_inside_a_function_names_the_node_and_its_caller():
    add = function("Plus", "a b", "sum", [node("Add", "a b", "sum")])
    with pytest.raises(PipelineError, match='Add "sum" in Plus "layer" cannot take'):
        load_graph(with_functions(single_node("Plus", (3,), (4,), domain="own", name="layer"), add))


@pytest.mark.parametrize(
    ("op", "opset", "inputs", "attributes"),
    [
        ("Elu", 13, [(9,)], {}),
        ("Elu", 22, [(9,)], {"alpha": 2.0}),
        ("Gelu", 20, [(9,)], {"approximate": "tanh"}),
        ("LayerNormalization", 17, [(2, 3, 4), normal(3, 4)], {"axis": 1}),
        ("LayerNormalization", 18, [(2, 3, 4), normal(4), normal(4)], {}),
        ("Clip", 13, [(9,), None, np.float32(0.5)], {}),
    ],
)
def test_an_operator_with_no_converter_is_what_onnx_defines_it_as(op, opset, inputs, attributes, monkeypatch):
    monkeypatch.delitem(CONVERTERS, op, raising=False)
    model = single_node(op, *inputs, opset=opset, name="mine", **attributes)
    assert_agrees_with_onnxruntime(model)
    assert {each.origin for each in load_graph(model).nodes} == {f'{op} "mine"'}


def test_an_unknown_attribute_is_not_lost_in_a_body():
    with pytest.raises(UnsupportedError, match='attribute "novelty"'):
        load_graph(single_node("MeanVarianceNormalization", (1, 2, 3, 4), novelty=1))


def test_nodes_may_come_in_any_order_but_not_in_a_circle():
    b = OnnxBuilder()
    y = b("Sub", b("Tanh", b("Neg", b.input("x", (3,)))), "t0")
    b.nodes.reverse()
    assert_agrees_with_onnxruntime(b.model(y))
    b.nodes[-1].input[0] = y
    with pytest.raises(PipelineError, match="depends on itself"):
        open_model(b.model(y))
