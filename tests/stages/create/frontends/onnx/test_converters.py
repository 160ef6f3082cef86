import numpy as np
import onnx.parser
import pytest
from onnx import TensorProto, numpy_helper

import pipeline
from stages.check.comparison import MODEL_TOLERANCE, mismatch
from stages.create.frontends import load_graph
from stages.ir.reference import reference
from tests.support.drawn_models import Drawing
from tests.support.kernels import normal
from tests.support.onnx_models import OnnxBuilder, assert_agrees_with_onnxruntime, onnxruntime_outputs, single_node

X, IMAGE = (2, 3, 5), (2, 6, 9, 8)
F = np.float32


def case(op, *inputs, **attributes):
    attributes.setdefault("opset", 18 if op.startswith("Bitwise") else 17)
    return pytest.param(op, inputs, attributes, id=op)


CASES = [
    *(case(op, X) for op in ("Neg", "Abs", "Relu", "Sqrt", "Exp", "Log", "Tanh", "Sigmoid", "Identity", "Dropout")),
    *(case(op, X) for op in ("LeakyRelu", "HardSigmoid", "HardSwish", "Softmax", "Flatten", "Transpose", "Shape")),
    *(case(op, X, (3, 1)) for op in ("Add", "Sub", "Mul", "Div", "Pow")),
    *(case(op, X, (5,), (3, 1)) for op in ("Sum", "Max", "Min")),
    *(case(op, X, axes=[0, -1], keepdims=0) for op in ("ReduceMean", "ReduceMax", "ReduceMin")),
    case("Div", np.array([7, -7]), np.array([[2], [-2]])),
    *(case(op, X) for op in ("Floor", "Ceil", "Round", "Sign", "Reciprocal")),
    *(case(op, X, (3, 1)) for op in ("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual")),
    *(case(op, [[True], [False]], [True, False]) for op in ("And", "Or", "Xor")),
    *(case(op, [[12], [-3]], [10, -1]) for op in ("BitwiseAnd", "BitwiseOr", "BitwiseXor", "Mod")),
    case("Not", [True, False]),
    case("BitwiseNot", [12, -3]),
    case("Mod", X, F([[-0.3], [0.2], [5]]), fmod=1),
    case("IsNaN", F([1, np.nan, np.inf])),
    case("IsInf", F([np.nan, np.inf, -np.inf])),
    case("IsInf", F([np.nan, np.inf, -np.inf]), detect_positive=0),
    case("Where", [[True], [False], [True]], X, (5,)),
    case("CastLike", X, np.int32(0)),
    case("Sum", X),
    case("Cast", X, to=TensorProto.INT32),
    case("Cast", X, to=TensorProto.DOUBLE),
    case("Cast", X, to=TensorProto.BOOL),
    case("Pow", X, [3]),
    case("Pow", (), F([2])),
    case("Clip", X, F(-0.5), F(0.5)),
    case("Clip", X, None, ()),
    case("Clip", X, F(1), F(-1)),
    case("Clip", X, min=-0.5, opset=9),
    case("LeakyRelu", X, alpha=1.5),
    case("HardSigmoid", X, alpha=0.7, beta=0.2),
    case("ReduceSum", X),
    case("ReduceSum", X, [1]),
    case("ReduceSum", X, noop_with_empty_axes=1),
    case("ReduceMean", X, [-2], opset=18),
    case("Softmax", X, axis=0),
    case("Softmax", X, opset=11),
    case("Conv", IMAGE, normal(4, 6, 3, 3), normal(4), pads=[0, 1, 2, 3], strides=[2, 1], dilations=[1, 2]),
    case("Conv", IMAGE, (4, 6, 1, 2), (4,), kernel_shape=[1, 2]),
    case("Conv", (1, 15, 6, 6), normal(15, 5, 3, 3), group=3),
    case("Conv", IMAGE, normal(12, 1, 3, 3), normal(12), group=6, pads=[1, 0, 0, 2], dilations=[2, 1]),
    case("Conv", X, normal(4, 3, 2)),
    case("Conv", (1, 2, 4, 5, 6), normal(3, 2, 2, 3, 2), pads=[1, 0, 1, 0, 1, 1]),
    *(
        case("Conv", IMAGE, normal(4, 6, 2, 3), strides=[2, 2], auto_pad=auto_pad)
        for auto_pad in ("SAME_UPPER", "SAME_LOWER", "VALID")
    ),
    case("MaxPool", IMAGE, kernel_shape=[3, 2], strides=[2, 3], pads=[1, 0, 2, 1], ceil_mode=1),
    case("MaxPool", IMAGE, kernel_shape=[2, 2], dilations=[2, 3]),
    case("MaxPool", IMAGE, kernel_shape=[2, 3], strides=[2, 2], auto_pad="SAME_LOWER"),
    case("AveragePool", (1, 2, 17, 17), kernel_shape=[2, 2], strides=[2, 2], pads=[1] * 4, ceil_mode=1, opset=19),
    case("AveragePool", IMAGE, kernel_shape=[3, 3], pads=[1, 2, 0, 1]),
    case("AveragePool", IMAGE, kernel_shape=[3, 3], pads=[1, 2, 0, 1], count_include_pad=1),
    case("AveragePool", IMAGE, kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1, count_include_pad=1, opset=19),
    case("AveragePool", IMAGE, kernel_shape=[3, 2], dilations=[2, 3], pads=[2, 1, 1, 1], opset=19),
    case("GlobalAveragePool", IMAGE),
    case("GlobalMaxPool", X),
    case("BatchNormalization", IMAGE, *np.abs(normal(4, 6)), epsilon=0.1),
    case("BatchNormalization", (4, 3), (3,), (3,), (3,), (3,)),
    case("Gemm", (3, 5), (5, 4)),
    case("Gemm", (5, 3), normal(4, 5), normal(3, 1), transA=1, transB=1, alpha=0.5, beta=2.0),
    case("MatMul", (2, 1, 3, 5), (4, 5, 2)),
    case("MatMul", (5,), (5,)),
    case("Dropout", X, F(0.5), False),
    case("Constant", value=numpy_helper.from_array(normal(2, 3))),
    case("Constant", value_ints=[1, 2]),
    case("Constant", value_float=0.0),
    case("Shape", X, start=-2, end=9),
    case("Reshape", X, [0, -1]),
    case("Reshape", (0, 3), [3, 0], allowzero=1),
    case("Flatten", X, axis=0),
    case("Flatten", X, axis=3),
    case("Flatten", X, axis=-1),
    case("Squeeze", (1, 3, 1)),
    case("Squeeze", (1, 3, 1), [-1]),
    case("Unsqueeze", X, [-1, 0]),
    case("Unsqueeze", X, axes=[1], opset=11),
    case("Transpose", X, perm=[1, 2, 0]),
    case("Concat", X, normal(2, 1, 5), (2, 0, 5), X, axis=-2),
    case("Slice", X, [1, -1], [2**63 - 1, -(2**63)], [1, -1], [1, -2]),
    case("Slice", X, [-9], [-20], [2], [-1]),
    case("Slice", X, [2], [1]),
    case("Slice", X, starts=[1], ends=[-1], axes=[2], opset=9),
    case("Pad", X, [0, 1, -1, 2, 0, 1], F(3)),
    case("Pad", X, [1, 2], None, [-1], opset=18),
    case("Pad", X, pads=[0, 1, 0, 0, 0, 1], value=2.0, opset=9),
    case("Gather", X, [[0, -1], [2, 2]], axis=1),
    case("Gather", X, 1),
    case("Size", X),
    case("ConstantOfShape", [2, 3]),
    case("ConstantOfShape", [2], value=numpy_helper.from_array(np.array([7]))),
    case("Range", 10, 3, -3),
    case("Range", F(0.5), F(2), F(0.4)),
    case("Expand", (3, 1), [2, 1, 19]),
    case("Tile", X, [2, 1, 3]),
    case("Split", X, axis=1),
]


@pytest.mark.parametrize(("op", "inputs", "attributes"), CASES)
def test_an_operator_agrees_with_onnxruntime(op, inputs, attributes):
    assert_agrees_with_onnxruntime(single_node(op, *inputs, **attributes))


@pytest.mark.parametrize(
    ("op", "inputs", "attributes"),
    [each for each in CASES if each.id.startswith(("And", "Or", "Xor", "Not", "Bitwise", "Mod", "Is", "Div", "Where"))],
)
def test_generated_code_agrees_with_onnxruntime_on_operands_that_would_be_folded(op, inputs, attributes):
    b = OnnxBuilder(attributes["opset"])
    arrays = {f"x{n}": normal(*each) if isinstance(each, tuple) else np.asarray(each) for n, each in enumerate(inputs)}
    names = [b.input(name, array.shape, array.dtype) for name, array in arrays.items()]
    model = b.model(b(op, *names, **{key: value for key, value in attributes.items() if key != "opset"}))
    result, expected = pipeline.compile(model).run(arrays), onnxruntime_outputs(model, arrays)
    assert mismatch(result, expected, MODEL_TOLERANCE) is None


@pytest.mark.parametrize("seed", range(60))
def test_the_reference_agrees_with_onnxruntime_on_drawn_windows(seed):
    d, op = Drawing(seed), ("Conv", "MaxPool", "AveragePool")[seed % 3]
    extents, groups = d.shape(d.dice.randint(1, 3), 600), d.dice.randint(1, 3)
    kernel, attributes = d.geometry(extents, pooling=op != "Conv")
    channels, weights = d.dice.randint(1, 3), []
    if op == "Conv":
        weights, attributes["group"] = [normal(groups * d.dice.randint(1, 3), channels, *kernel)], groups
    else:
        attributes["ceil_mode"] = d.dice.randint(0, 1)
    if op == "AveragePool":
        attributes["count_include_pad"] = d.dice.randint(0, 1)
    inputs = {"x0": normal(2, groups * channels, *extents)}
    model = single_node(op, inputs["x0"].shape, *weights, kernel_shape=kernel, opset=22, **attributes)
    # A window that sees only padding has the least finite maximum there, and minus infinity here.
    result = np.maximum(reference(load_graph(model), inputs)["t0"], np.finfo(F).min)
    np.testing.assert_allclose(result, onnxruntime_outputs(model, inputs)["t0"], 1e-5, 1e-4)


@pytest.mark.parametrize(("inputs", "attributes"), [([[1, 0, 4]], {}), ([], {"num_outputs": 3})])
def test_split_gives_every_part(inputs, attributes):
    b = OnnxBuilder(opset=18)
    first = b("Split", b.input("x", X), *inputs, axis=-1, **attributes)
    b.nodes[-1].output.extend(["second", "third"])
    assert_agrees_with_onnxruntime(b.model(first, "second", "third"))


def test_sequences_agree_with_onnxruntime():
    b = OnnxBuilder()
    x = b.input("x", X)
    parts = b("SequenceErase", b("SequenceInsert", b("SplitToSequence", x, 2, axis=2), x, -1), 0)
    stacks = (b("SequenceConstruct", x, b("Neg", x)), b("SequenceInsert", b("SequenceEmpty"), x))
    outputs = [b("ConcatFromSequence", parts, axis=-1), b("SequenceAt", parts, -1), b("SequenceLength", parts)]
    outputs += [b("ConcatFromSequence", each, axis=1, new_axis=1) for each in stacks]
    assert_agrees_with_onnxruntime(b.model(*outputs))


def body(text):
    return onnx.parser.parse_graph(f"body {text}")


@pytest.mark.parametrize("threshold", [-9, 9])
def test_a_branch_on_data_agrees_with_onnxruntime(threshold):
    b = OnnxBuilder()
    condition = b("Less", b("ReduceMax", b.input("x", (3,)), keepdims=0), F(threshold))
    then, otherwise = (body(f"() => (float[3] y) {{ y = {op}(x) }}") for op in ("Neg", "Exp"))
    assert_agrees_with_onnxruntime(b.model(b("If", condition, then_branch=then, else_branch=otherwise)))


def test_loops_agree_with_onnxruntime():
    b = OnnxBuilder()
    loop = body("(int64 i, bool c, float[3] s) => (bool d, float[3] t) { d = Identity(c) t = Add(s, x) }")
    scan = body("(float[3] s, float[3] row) => (float[3] t) { t = Sub(row, s) }")
    looped = b("Loop", 4, True, b.input("x", (3,)), body=loop)
    assert_agrees_with_onnxruntime(b.model(b("Scan", looped, b.input("rows", (5, 3)), body=scan, num_scan_inputs=1)))
