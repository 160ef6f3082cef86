import pytest
from onnx import TensorProto, helper

from pipeline import PipelineError, UnsupportedError
from stages.create.frontends import load_graph
from stages.create.partition.tasks import plan_of
from tests.support.kernels import RUNNABLE, normal
from tests.support.onnx_models import NETWORKS, OnnxBuilder, assert_agrees_with_onnxruntime, single_node


@pytest.mark.slow
@pytest.mark.parametrize("target", RUNNABLE[:2])
@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_agrees_with_onnxruntime(name, target):
    assert_agrees_with_onnxruntime(NETWORKS[name](), target=target)


@pytest.mark.parametrize("name", NETWORKS)
def test_all_elementwise_work_of_a_network_is_fused(name):
    assert all(task.anchor for task in plan_of(load_graph(NETWORKS[name]())).tasks.values())


def test_shape_arithmetic_is_done_at_compile_time():
    b = OnnxBuilder()
    x = b.input("x", (2, 3, 4))
    batch = b("Unsqueeze", b("Gather", b("Shape", x), 0), [0])
    model = b.model(b("Reshape", x, b("Concat", batch, [-1], axis=0)))
    assert [node.op for node in load_graph(model).nodes] == ["reshape"]
    assert_agrees_with_onnxruntime(model)


def test_outputs_may_be_inputs_initializers_and_each_other():
    b = OnnxBuilder()
    y = b("Add", b.input("x", (3,)), normal(3))
    assert_agrees_with_onnxruntime(b.model(b("Identity", y), y, "x", "w0", b("Identity", "x"), b("Dropout", y)))


def test_an_initializer_among_the_inputs_is_a_constant():
    model = single_node("Add", (3,), normal(3))
    model.graph.input.append(helper.make_tensor_value_info("w0", TensorProto.FLOAT, (3,)))
    assert load_graph(model).inputs == ("x0",)


def test_any_text_can_name_a_tensor():
    b = OnnxBuilder()
    assert_agrees_with_onnxruntime(b.model(b("Add", b.input('"a/b"\n</script>', (3,)), b.input("输入%@", (3,)))))


def test_one_error_lists_all_unsupported_operators_with_counts():
    b = OnnxBuilder()
    y = b(
        "Fancy",
        b("ImageDecoder", b("StringSplit", b("StringSplit", b.input("x", ("unbound", 3))))),
        domain="com.example",
    )
    with pytest.raises(UnsupportedError, match=r"ImageDecoder \(1\), StringSplit \(2\), com.example.Fancy \(1\)"):
        load_graph(b.model(y))


def test_an_unsupported_operator_that_no_output_needs_does_no_harm():
    b = OnnxBuilder()
    b("ImageDecoder", b.input("x", (3, 3)))
    assert len(load_graph(b.model(b("Relu", "x"))).nodes) == 1


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (single_node("Add", (3,), (3,), opset=6), "opset 6"),
        (single_node("Relu", (3,), opset=99), "opset 99"),
        (single_node("Relu", (3,), novelty=1), 'attribute "novelty"'),
        (single_node("Reshape", (3,), (1,)), "known only at run time"),
        (single_node("Cast", (3,), to=TensorProto.STRING), "dtype string"),
    ],
)
def test_what_is_valid_but_not_implemented_is_named(model, message):
    with pytest.raises(UnsupportedError, match=message):
        load_graph(model)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (single_node("Add", (3,)), "lacks input 1"),
        (single_node("Add", (3,), "ghost"), 'needs "ghost"'),
        (single_node("Add", (3,), (4,), name="sum"), 'Add "sum" cannot take'),
        (single_node("Concat", (3,)), "lacks the attribute axis"),
        (single_node("Softmax", (3,), axis=2), "axis 2 is out of range"),
        (single_node("Flatten", (3,), axis=2), "axis 2 is out of range"),
        (single_node("Slice", (3,), [0], [3], [0], [0]), "do not fit each other"),
        (
            single_node("STFT", (32,), 4, None, 8),
            r"each other: it was given float32\[32\], int64\[\], nothing, int64\[\]\. The",
        ),
        (single_node("Conv", (1, 1, 4), (1, 1, 2), kernel_shape=[3]), "kernel_shape"),
    ],
)
def test_a_malformed_node_is_named(model, message):
    with pytest.raises(PipelineError, match=message) as caught:
        load_graph(model)
    assert model.graph.node[0].op_type in str(caught.value)
