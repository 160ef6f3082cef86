"""Opsets 7 and 8, and the experimental operators of their time."""

import numpy as np
import onnx
import pytest

import pipeline
from stages.check.comparison import mismatch
from stages.create.frontends.onnx import OnnxBlueprint, Source
from stages.ir.reference import reference
from tests.support.control_models import assert_as_onnxruntime, floats, ints, parsed
from tests.support.onnx_models import assert_agrees_with_onnxruntime, onnxruntime_outputs, single_node

IMAGE = (2, 3, 5, 6)
CASES = [
    ("Upsample", [IMAGE], {"scales": [1.0, 1.0, 2.0, 1.5]}),
    ("Upsample", [IMAGE], {"scales": [1.0, 1.0, 2.0, 1.5], "mode": "linear"}),
    ("BatchNormalization", [IMAGE, *abs(floats(4, 3))], {"spatial": 1}),
    ("BatchNormalization", [IMAGE, *abs(floats(4, *IMAGE[1:]))], {"spatial": 0}),
    ("MaxPool", [IMAGE], {"kernel_shape": [2, 3], "pads": [1, 0, 0, 1]}),
    ("Gemm", [(2, 3), (4, 3), (4,)], {"transB": 1, "beta": 0.5}),
    ("PRelu", [IMAGE, (3, 1, 1)], {}),
    ("Cast", [IMAGE], {"to": onnx.TensorProto.DOUBLE}),
    ("Flatten", [IMAGE], {"axis": 2}),
    ("MatMul", [IMAGE, (6, 2)], {}),
    *((op, [(3, 4), (3, 4)], {}) for op in ("Max", "Min", "Mean", "Sum", "Less", "Greater")),
    ("Affine", [IMAGE], {"alpha": 2.0, "beta": -0.5}),
    ("Scale", [IMAGE], {"scale": 3.0}),
    ("ScaledTanh", [IMAGE], {"alpha": 2.0, "beta": 0.3}),
    ("ParametricSoftplus", [IMAGE], {"alpha": 2.0, "beta": 0.3}),
    ("ThresholdedRelu", [IMAGE], {"alpha": 0.2}),
    ("ImageScaler", [IMAGE], {"scale": 0.5, "bias": [1.0, 2.0, 3.0]}),
    ("Crop", [IMAGE], {"border": [1, 0, 2, 3]}),
    ("Crop", [IMAGE], {"border": [1, 2, 0, 0], "scale": [2, 4]}),
    ("DynamicSlice", [IMAGE, ints(1, -4), ints(9, -1), ints(1, 3)], {}),
    ("MeanVarianceNormalization", [IMAGE], {}),
    ("MeanVarianceNormalization", [IMAGE], {"across_channels": 1, "normalize_variance": 0}),
]


@pytest.mark.parametrize(("op", "inputs", "attributes"), CASES, ids=[each[0] for each in CASES])
def test_an_operator_of_opset_7_agrees_with_onnxruntime(op, inputs, attributes):
    assert_agrees_with_onnxruntime(single_node(op, *inputs, opset=7, **attributes))


def test_a_crop_cannot_leave_the_image():
    with pytest.raises(pipeline.PipelineError, match="crops more than there is"):
        pipeline.compile(single_node("Crop", IMAGE, opset=7, border=[4, 0, 4, 0]))


def scan(batch, steps, lengths):
    text = f"""g (int64[{batch}] n, float[{batch}, 2] first, float[{batch}, {steps}, 2] x)
            => (float[?, 2] last, float[?, ?, 2] all) {{
        last, all = Scan({lengths}, first, x, x) <num_scan_inputs = 2, directions = [0, 1],
            body = b (float[2] sum, float[2] ahead, float[2] back) => (float[2] next, float[2] row) {{
                next = Add(sum, ahead)
                row = Mul(next, back)
            }}>
    }}"""
    return parsed(text, 8)


def feed(*lengths):
    return {"n": ints(*lengths), "first": floats(len(lengths), 2), "x": floats(len(lengths), 4, 2, seed=1)}


@pytest.mark.slow
@pytest.mark.parametrize("lengths", ["n", '""'])
def test_scan_runs_each_item_of_a_batch_to_its_length(lengths):
    assert_as_onnxruntime(scan("b", "t", lengths), feed(4, 1, 3), feed(2), feed(4, 4))
    assert_as_onnxruntime(scan(1, 4, lengths), feed(3))


def test_a_length_beyond_what_is_scanned_is_an_error():
    with pytest.raises(pipeline.PipelineError, match=r"Scan.*a length beyond its inputs"):
        pipeline.compile(scan(2, 4, "n")).run(feed(1, 5))


def test_scan_is_unrolled_without_control():
    model, inputs = scan(3, 4, "n"), feed(4, 1, 3)
    graph = OnnxBlueprint(Source.read(model)).graph({name: x.shape for name, x in inputs.items()}, {"n": inputs["n"]})
    assert not graph.has_control
    assert mismatch(reference(graph, inputs), onnxruntime_outputs(model, inputs), 1e-5) is None


def test_statistics_of_channels_serve_a_normalisation_that_is_not_spatial():
    """MXNet exports them so."""
    models = [single_node("BatchNormalization", IMAGE, *abs(floats(4, 3)), opset=7, spatial=each) for each in (0, 1)]
    inputs = {"x0": floats(*IMAGE)}
    np.testing.assert_allclose(
        pipeline.compile(models[0]).run(inputs)["t0"], onnxruntime_outputs(models[1], inputs)["t0"], 1e-5, 1e-5
    )
