"""Networks as ONNX Runtime's quantisers and its optimiser write them."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper
from onnxruntime import quantization

from tests.support.microsoft_models import MicrosoftBuilder
from tests.support.onnx_models import onnxruntime_outputs
from tests.support.open_models import compile_open


def finished(b, y, *shape):
    model = b.model(y)
    model.graph.output[0].CopyFrom(helper.make_tensor_value_info(y, TensorProto.FLOAT, shape))
    return model


def image_network():
    b = MicrosoftBuilder()

    def conv(x, inputs, outputs, kernel):
        weights = b.normal(outputs, inputs, kernel, kernel, spread=(2 / inputs) ** 0.5 / kernel)
        return b("Conv", x, weights, b.normal(outputs, spread=0.1), pads=[kernel // 2] * 4)

    x = b("LeakyRelu", conv(b.input("x", ("batch", 3, 12, 12)), 3, 8, 3), alpha=0.2)
    x = b("Add", x, b("Mul", x, b("Sigmoid", conv(x, 8, 8, 1))))
    window = {"kernel_shape": [3, 3], "strides": [2, 2]}  # the mean of an odd number is never a tie
    x = b("Concat", b("MaxPool", conv(x, 8, 8, 3), **window), b("AveragePool", x, **window), axis=1)
    x = b("Flatten", b("GlobalAveragePool", conv(x, 16, 16, 3)))
    x = b("Gemm", x, b.normal(10, 16, spread=0.2), b.normal(10, spread=0.1), transB=1)
    return finished(b, b("Softmax", x), "batch", 10), lambda random: {"x": random.standard_normal((8, 3, 12, 12), "f")}


def text_network():
    b = MicrosoftBuilder()
    tables = b.normal(40, 16, spread=1), b.normal(12, 16, spread=1), None, *(1 + b.normal(2, 16, spread=0.1))
    x, _ = b.own("EmbedLayerNormalization", b.input("ids", ("batch", "length"), "int32"), None, *tables, outputs=2)
    y = b.own("Attention", x, b.normal(16, 48, spread=0.25), b.normal(48, spread=0.1), num_heads=2)
    b.nodes[-1].name = "attention"
    x = b("Add", x, y)
    gate, value = (b("Add", b("MatMul", x, b.normal(16, 24, spread=0.25)), b.normal(24, spread=0.1)) for _ in range(2))
    x = b("MatMul", b("Mul", b("Relu", gate), value), b.normal(24, 16, spread=0.2))
    return finished(b, x, "batch", "length", 16), lambda random: {"ids": random.integers(0, 40, (3, 11), np.int32)}


def recurrent_network():
    b = MicrosoftBuilder()
    weights = b.normal(2, 32, 12, spread=0.3), b.normal(2, 32, 8, spread=0.3), b.normal(2, 64, spread=0.1)
    y = b("LSTM", b.input("x", ("steps", 2, 12)), *weights, hidden_size=8, direction="bidirectional")
    return finished(b, y, "steps", 2, 2, 8), lambda random: {"x": random.standard_normal((9, 2, 12), "f")}


class Samples(quantization.CalibrationDataReader):
    def __init__(self, draw):
        self.feeds = (draw(np.random.default_rng(seed)) for seed in range(3))

    def get_next(self):
        return next(self.feeds, None)


def quantised(model, draw, form, path, per_channel=True):
    """With weights of 7 bits, since ONNX Runtime saturates with larger ones on some processors."""
    options = {"per_channel": per_channel, "reduce_range": True, "weight_type": quantization.QuantType.QInt8}
    if form == "dynamic":
        quantization.quantize_dynamic(model, path, extra_options={"DefaultTensorType": TensorProto.FLOAT}, **options)
    else:
        options |= {"quant_format": quantization.QuantFormat[form], "activation_type": quantization.QuantType.QUInt8}
        quantization.quantize_static(model, path, Samples(draw), **options)
    return onnx.load(path)


def optimised(model, path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return onnx.load(path)


QLINEAR = "QGemm QLinearAdd QLinearMul QLinearSigmoid QLinearLeakyRelu QLinearConcat QLinearGlobalAveragePool"


@pytest.mark.parametrize(
    ("network", "form", "is_optimised", "operators"),
    [
        (image_network, "QOperator", False, f"{QLINEAR} QLinearAveragePool QLinearSoftmax"),
        (image_network, "QDQ", True, QLINEAR),
        (text_network, "dynamic", False, "QAttention QEmbedLayerNormalization"),
        (text_network, "dynamic", True, "QAttention DynamicQuantizeMatMul MatMulIntegerToFloat"),
        (recurrent_network, "dynamic", False, "DynamicQuantizeLSTM"),
    ],
)
def test_a_quantised_network_has_integer_products_and_is_as_near_to_its_original_as_on_onnxruntime(
    network, form, is_optimised, operators, tmp_path
):
    original, draw = network()
    inputs = draw(np.random.default_rng(0))
    (exact,) = onnxruntime_outputs(original, inputs).values()
    model = quantised(original, draw, form, tmp_path / "quantised.onnx")
    (theirs,) = onnxruntime_outputs(model, inputs).values()
    model = optimised(model, tmp_path / "optimised.onnx") if is_optimised else model
    assert set(operators.split()) <= {node.op_type for node in model.graph.node}
    compiled = compile_open(model)
    (ours,), (code,) = compiled.run(inputs).values(), compiled._specialisations.open_code
    error = np.linalg.norm(theirs - exact)
    assert error < 0.1 * np.linalg.norm(exact)
    assert np.linalg.norm(ours - exact) < 1.1 * error  # a tie may be rounded the other way
    assert np.linalg.norm(ours - theirs) < 0.5 * error
    layers = [task.anchor for task in code.plan.tasks.values() if task.anchor and not task.cuts]
    assert {node.attrs.get("into") for node in layers if node.op in ("conv", "matmul")} == {"int32"}


@pytest.mark.parametrize(("activations", "weights"), [("QUInt8", "QInt4"), ("QUInt16", "QUInt4"), ("QInt16", "QInt16")])
def test_the_widths_that_old_opsets_lack_are_taken_from_microsofts_own_quantisers(activations, weights, tmp_path):
    (original, draw), path = image_network(), tmp_path / "quantised.onnx"
    dtypes = {"activation_type": quantization.QuantType[activations], "weight_type": quantization.QuantType[weights]}
    inputs, extra = draw(np.random.default_rng(0)), {"UseQDQContribOps": True}
    (exact,) = onnxruntime_outputs(original, inputs).values()
    quantization.quantize_static(original, path, Samples(draw), per_channel=True, extra_options=extra, **dtypes)
    model = onnx.load(path)
    assert {node.domain for node in model.graph.node if node.op_type == "DequantizeLinear"} == {"com.microsoft"}
    (theirs,), (ours,) = onnxruntime_outputs(model, inputs).values(), compile_open(model).run(inputs).values()
    assert np.linalg.norm(ours - theirs) < 0.5 * np.linalg.norm(theirs - exact)


def attention_network(spread):
    """With a norm that is spelt out, whose epsilon is quantised too."""
    b = MicrosoftBuilder()
    x = b.input("x", (2, "length", 16))
    q, k, v = (b("MatMul", x, b.normal(16, 16, spread=spread)) for _ in range(3))
    y = b("MatMul", b("Softmax", b("MatMul", q, b("Transpose", k, perm=[0, 2, 1]))), v)
    y = b("Div", y, b("Sqrt", b("Add", b("ReduceMean", b("Mul", y, y), axes=[2]), np.float32(0.01))))
    return finished(b, y, 2, "length", 16), lambda random: {"x": random.standard_normal((2, 9, 16), "f") + spread}


@pytest.mark.parametrize("form", ["dynamic", "QDQ", "QOperator"])
def test_other_weights_and_ranges_leave_the_keys_as_they_are(form, tmp_path):
    keys = []
    for spread in (0.2, 0.7):
        model = quantised(*attention_network(spread), form, tmp_path / "quantised.onnx", per_channel=False)
        keys.append(set(compile_open(model)._specialisations.open_code[0].plan.tasks))
    assert keys[0] == keys[1]
