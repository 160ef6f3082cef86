import numpy as np
import pytest

import pipeline
from tests.support.onnx_models import OnnxBuilder, assert_agrees_with_onnxruntime


def log_softmax(axis=1, minuend=None, source="x"):
    b = OnnxBuilder()
    x, _ = b.input("x", (2, 2)), b.input("z", (2, 2))
    shifted = b("Sub", x, b("ReduceMax", source, axes=[axis]))
    return b.model(b("Sub", minuend or shifted, b("Log", b("ReduceSum", b("Exp", shifted), [1]))))


def test_a_log_softmax_in_steps_keeps_a_log_probability_near_zero():
    x = np.float32([[0, -30], [-30, 0]])
    (y,) = pipeline.compile(log_softmax()).run({"x": x, "z": x}).values()
    np.testing.assert_allclose(y.diagonal(), -np.exp(-30), rtol=1e-5)


@pytest.mark.parametrize("change", [{"axis": 0}, {"minuend": "x"}, {"source": "z"}])
def test_what_only_looks_like_one_keeps_its_meaning(change):
    assert_agrees_with_onnxruntime(log_softmax(**change))
