import itertools

import numpy as np
import onnx
import onnxruntime
import pytest

import pipeline
from stages.check.comparison import mismatch
from stages.create.frontends import load_graph
from stages.create.partition.tasks import plan_of
from stages.create.passes import Passes, optimise
from stages.errors import PipelineError, UnsupportedError
from stages.ir.reference import reference
from tests.support.microsoft_models import Case, MicrosoftBuilder, weights, whole
from tests.support.onnx_models import NETWORKS, assert_agrees_with_onnxruntime, onnxruntime_outputs

X, BIAS, IMAGE, FILTERS = ("b", "s", 12), weights(12), (2, 4, 5, 6), weights(6, 2, 3, 3)
CALLS = {"b": 2, "s": 5}, {"b": 1, "s": 1}

CASES = {
    "Gelu": Case("Gelu", X),
    "BiasGelu": Case("BiasGelu", X, BIAS),
    "FastGelu": Case("FastGelu", X, BIAS),
    "QuickGelu": Case("QuickGelu", X),
    "FusedMatMul": Case("FusedMatMul", X, ("b", "s", 12), transB=1, alpha=0.3),
    "TransposeMatMul": Case("TransposeMatMul", ("s",), ("b", 12, "s"), transA=1, transB=1),
    "FusedConv": Case(
        "FusedConv", ("b", 2, "s", 4), FILTERS, BIAS[:6], ("b", 6, "s", 4), pads=[1] * 4, activation="Relu"
    ),
    "ExpandDims": Case("ExpandDims", X, np.int32(-2)),
    "GatherND": Case("GatherND", X, whole(("s", 2), 0, 0)),
    "GridSample": Case("GridSample", IMAGE, (2, "b", "s", 2), padding_mode="border"),
    "Pad": Case("Pad", X, np.array([[0, 1, 2, 0, 0, -1]]), np.float32([4])),
    "Range": Case("Range", np.int32(2), whole((), 3, 20)),
    "Trilu": Case("Trilu", X, np.int64(1), upper=0),
}


@pytest.mark.parametrize("name", CASES)
def test_layers_agree_with_onnxruntime_at_any_size(name):
    CASES[name].check(*CALLS)


def assert_means_the_same(case):
    inputs = case.inputs()
    assert mismatch(reference(load_graph(case.model), inputs), onnxruntime_outputs(case.model, inputs), 1e-5) is None


@pytest.mark.parametrize("flips", list(itertools.product((0, 1), repeat=4)))
def test_every_transposition_of_a_product_agrees_with_onnxruntime(flips):
    def shape(matrix, flip, batch_flip):
        rows, columns = matrix[:: -1 if flip else 1]
        return (rows, 2, 3, columns) if batch_flip else (2, 3, rows, columns)

    attributes = dict(zip(("transA", "transBatchA", "transB", "transBatchB"), flips, strict=True))
    assert_means_the_same(Case("FusedMatMul", shape((4, 5), *flips[:2]), shape((5, 6), *flips[2:]), **attributes))


@pytest.mark.parametrize(
    "activation",
    [
        *("Relu", "Tanh", "Sigmoid", "Softplus", "Softsign", "LeakyRelu:alpha", "ThresholdedRelu:alpha", "Elu:alpha"),
        *("Celu:alpha", "Selu:alpha:gamma", "HardSigmoid:alpha:beta", "ScaledTanh:alpha:beta"),
        "ParametricSoftplus:alpha:beta",
    ],
)
def test_every_activation_of_a_gemm_agrees_with_onnxruntime(activation):
    name, *parameters = activation.split(":")
    attributes = {f"activation_{each}": value for each, value in zip(parameters, (0.3, 0.7), strict=False)}
    assert_means_the_same(
        Case("FusedGemm", (5, 7), weights(12, 7), BIAS, transB=1, beta=0.5, activation=name, **attributes)
    )


@pytest.mark.parametrize(
    ("name", "count"),
    [("Tanh", 0), ("Sigmoid", 0), ("HardSwish", 0), ("LeakyRelu", 1), ("Clip", 2), ("HardSigmoid", 2)],
)
def test_every_activation_of_a_convolution_agrees_with_onnxruntime(name, count):
    attributes = {"activation_params": [0.3, 0.7][:count]} if count else {}
    assert_means_the_same(Case("FusedConv", IMAGE, FILTERS, None, (2, 6, 3, 4), group=2, activation=name, **attributes))


def test_what_only_gpus_have_kernels_for_means_what_its_parts_do():
    def gelu(op, x):
        return Case(op, x.shape).by_onnxruntime(np.ascontiguousarray(x))[0]

    def convolved(x):
        plain = Case("Conv", ("b", 4, "s", 6), FILTERS, BIAS[:6], domain="", **geometry)
        return [np.moveaxis(plain.by_onnxruntime(np.moveaxis(x, 3, 1).copy())[0], 1, 3)]

    w, geometry = weights(12, 12), {"group": 2, "auto_pad": "SAME_UPPER", "strides": [1, 2]}
    Case("BiasAdd", X, BIAS, X).check(*CALLS, truth=lambda x, skip: [x + BIAS + skip])
    Case("BiasSplitGelu", X, BIAS).check(
        *CALLS, truth=lambda x: [(x + BIAS)[..., :6] * gelu("Gelu", (x + BIAS)[..., 6:])]
    )
    Case("GemmFastGelu", X, w, BIAS).check(*CALLS, truth=lambda x: [gelu("FastGelu", x @ w + BIAS)])
    Case("NhwcConv", ("b", "s", 6, 4), np.moveaxis(FILTERS, 1, 3), BIAS[:6], **geometry).check(*CALLS, truth=convolved)


@pytest.mark.parametrize(("bias", "is_inner"), [(("b", 1, 1, "s"), 1), ((3, "s", "s"), 0)])
def test_a_softmax_broadcasts_its_bias(bias, is_inner):
    case = Case("BiasSoftmax", ("b", 3, "s", "s"), bias, axis=3, is_inner_broadcast=is_inner)
    case.check(*CALLS, truth=lambda x, bias: [np.exp(x + bias) / np.exp(x + bias).sum(3, keepdims=True)])


@pytest.mark.parametrize(
    ("case", "error", "words"),
    [
        (Case("FusedConv", IMAGE, FILTERS, group=2, activation="Mish"), UnsupportedError, 'the activation "Mish"'),
        (Case("FusedConv", IMAGE, FILTERS, group=2, activation="Clip"), PipelineError, "needs 2 activation_params"),
        (
            Case("FusedGemm", (2, 12), weights(12, 3), activation="Relu", activation_alpha=1.0),
            UnsupportedError,
            "alpha",
        ),
        (Case("Gelu", X, BIAS), UnsupportedError, "uses input 1"),
        (Case("Conv", IMAGE, FILTERS, domain="com.microsoft.nchwc"), UnsupportedError, "original model, or .* lower"),
    ],
)
def test_what_is_not_honoured_is_refused(case, error, words):
    with pytest.raises(error, match=words):
        pipeline.compile(case.model)


@pytest.mark.parametrize("kept", ["", "com.microsoft"])
def test_one_opset_may_be_left_out(kept):
    b = MicrosoftBuilder()
    model = b.model(b("Softmax", b.own("Gelu", b.input("x", (2, 3, 4)))))
    expected = onnxruntime_outputs(model, inputs := {"x": weights(2, 3, 4)})
    del model.opset_import[0 if kept else 1]
    assert mismatch(pipeline.compile(model).run(inputs), expected, 1e-5) is None


def steps_of(model):
    return len(plan_of(optimise(load_graph(model), Passes())[0]).steps)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["basic", "mobilenet"])
def test_a_network_that_onnxruntime_saved_has_the_steps_of_its_original(name, tmp_path):
    model, options = NETWORKS[name](), onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "saved.onnx")
    onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    saved = onnx.load(options.optimized_model_filepath)
    assert "FusedConv" in {node.op_type for node in saved.graph.node}
    assert steps_of(saved) == steps_of(model)
    assert_agrees_with_onnxruntime(saved)
