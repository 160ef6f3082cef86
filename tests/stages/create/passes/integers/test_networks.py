"""Networks as ONNX Runtime's quantisers write them, in each of their forms."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

import pipeline
from stages.create.frontends import graph_for, open_model
from stages.create.partition.tasks import plan_of
from tests.support.onnx_models import OnnxBuilder, onnxruntime_outputs
from tests.support.open_models import compile_open


def finished(b, y, *shape):
    model = b.model(y)
    model.graph.output[0].CopyFrom(helper.make_tensor_value_info(y, TensorProto.FLOAT, shape))
    return model


def image_network():
    b = OnnxBuilder(21)

    def conv(x, inputs, outputs, kernel, stride=1, group=1):
        weights = b.normal(outputs, inputs // group, kernel, kernel, spread=(2 * group / inputs) ** 0.5 / kernel)
        geometry = {"pads": [kernel // 2] * 4, "strides": [stride] * 2, "group": group}
        return b("Conv", x, weights, b.normal(outputs, spread=0.1), **geometry)

    x = b("Relu", conv(b.input("x", ("batch", 3, "height", "width")), 3, 16, 3))
    x = b("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    y = b("Clip", conv(conv(x, 16, 24, 1), 24, 24, 3, group=24), np.float32(0), np.float32(6))
    x = b("Add", x, conv(y, 24, 16, 1))
    x = b("Concat", conv(x, 16, 8, 3, stride=2), b("Relu", conv(x, 16, 8, 1, stride=2)), axis=1)
    x = b(
        "Gemm",
        b("Flatten", b("GlobalAveragePool", x)),
        b.normal(40, 16, spread=0.3),
        b.normal(40, spread=0.1),
        transB=1,
    )
    return finished(b, x, "batch", 40), (16, 3, 11, 19)


def text_network():
    b = OnnxBuilder(21)

    def dense(x, inputs, outputs):
        return b("Add", b("MatMul", x, b.normal(inputs, outputs, spread=inputs**-0.5)), b.normal(outputs, spread=0.1))

    x = b.input("x", ("batch", "length", 24))
    queries, keys, values = (dense(x, 24, 24) for _ in range(3))
    scores = b("Mul", b("MatMul", queries, b("Transpose", keys, perm=[0, 2, 1])), np.float32(0.2))
    x = b("Add", x, b("MatMul", b("Softmax", scores), values))
    return finished(b, dense(b("Relu", dense(x, 24, 40)), 40, 24), "batch", "length", 24), (3, 13, 24)


def static(format, activations, weights, per_channel=True, **extra):
    def write(model, path, feeds):
        reader = type("Reader", (quantization.CalibrationDataReader,), {"get_next": lambda self: next(feeds, None)})
        types = {"activation_type": activations, "weight_type": weights, "extra_options": extra}
        # 7 bits, or ONNX Runtime saturates on some processors.
        quantization.quantize_static(model, path, reader(), format, per_channel=per_channel, reduce_range=True, **types)

    return write


def dynamic(weights, **options):
    return lambda model, path, feeds: quantization.quantize_dynamic(
        model, path, weight_type=weights, reduce_range=True, **options
    )


FORMS = {
    "qdq": static(QuantFormat.QDQ, QuantType.QUInt8, QuantType.QInt8),
    "qdq signed": static(QuantFormat.QDQ, QuantType.QInt8, QuantType.QInt8, per_channel=False),
    "qdq symmetric": static(QuantFormat.QDQ, QuantType.QInt8, QuantType.QInt8, ActivationSymmetric=True),
    "qdq unsigned": static(QuantFormat.QDQ, QuantType.QUInt8, QuantType.QUInt8, per_channel=False),
    "qdq 16": static(QuantFormat.QDQ, QuantType.QUInt16, QuantType.QInt8),
    "qlinear": static(QuantFormat.QOperator, QuantType.QUInt8, QuantType.QInt8),
    "qlinear unsigned": static(QuantFormat.QOperator, QuantType.QUInt8, QuantType.QUInt8),
    "dynamic": dynamic(QuantType.QInt8, per_channel=True),
    "dynamic unsigned": dynamic(QuantType.QUInt8),
}


def quantised(network, form, folder):
    model, shape = network()
    random = np.random.default_rng(0)
    *samples, feed = ({"x": random.standard_normal(shape, np.float32)} for _ in range(4))
    onnx.save(model, folder / "float.onnx")
    FORMS[form](folder / "float.onnx", folder / "quantised.onnx", iter(samples))
    return model, onnx.load(folder / "quantised.onnx"), feed


def assert_is_as_near_as_onnxruntime(compiled, original, model, feed):
    (truth,), (theirs,) = (onnxruntime_outputs(each, feed).values() for each in (original, model))
    (ours,) = compiled.run(feed).values()
    error = np.linalg.norm(theirs - truth)
    # A tie that is rounded the other way moves a few values by a step. Anything worse moves them all.
    assert np.linalg.norm(ours - theirs) <= 0.3 * error
    assert np.linalg.norm(ours - truth) <= 1.05 * error


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("network", [image_network, text_network])
def test_products_are_of_integers_and_results_are_those_of_onnxruntime(network, form, tmp_path):
    original, model, feed = quantised(network, form, tmp_path)
    compiled = pipeline.compile(model, shapes={"x": feed["x"].shape})
    assert_is_as_near_as_onnxruntime(compiled, original, model, feed)
    graph = plan_of(graph_for(open_model(model, None, None), feed)).graph
    floats = [node for node in graph.nodes if node.op in ("conv", "matmul") and graph.types[node.output].dtype.is_float]
    # Dynamic quantisation leaves products of two activations alone, and in 16 bits those could overflow.
    assert len(floats) == 2 * (network is text_network and form.startswith(("dynamic", "qdq 16")))


@pytest.mark.slow
@pytest.mark.parametrize("form", ["qdq signed", "dynamic unsigned"])
@pytest.mark.parametrize("network", [image_network, text_network])
def test_one_compilation_serves_any_size(network, form, tmp_path):
    original, model, feed = quantised(network, form, tmp_path)
    compiled = compile_open(model)
    for x in (feed["x"], feed["x"][1:, :, 3:, 1:] if network is image_network else feed["x"][:2, 4:]):
        assert_is_as_near_as_onnxruntime(compiled, original, model, {"x": x.copy()})


@pytest.mark.parametrize("form", ["qdq", "dynamic"])
def test_a_checked_run_finds_that_the_passes_changed_nothing(form, tmp_path, capsys):
    _, model, feed = quantised(image_network, form, tmp_path)
    pipeline.compile(model, shapes={"x": feed["x"].shape}).run(feed, check=True)
    assert "Every instruction agrees" in capsys.readouterr().out
