import numpy as np
import pytest

import pipeline
from tests.support.onnx_models import OnnxBuilder, assert_agrees_with_onnxruntime, single_node

ACTIVATIONS = [
    ("Elu", {"alpha": 0.7}),
    ("Selu", {}),
    ("Celu", {"alpha": 2.0}),
    ("Gelu", {}),
    ("Gelu", {"approximate": "tanh"}),
    ("ThresholdedRelu", {"alpha": 0.3}),
    ("Shrink", {"bias": 0.2, "lambd": 0.6}),
    ("Softplus", {}),
    ("Softsign", {}),
    ("Mish", {}),
]


@pytest.mark.parametrize(("op", "attributes"), ACTIVATIONS)
def test_activations_agree_with_onnxruntime(op, attributes):
    assert_agrees_with_onnxruntime(single_node(op, (3, 41), opset=20, **attributes))


def test_a_whole_power_of_an_integer_is_not_truncated_to_one_less():
    b = OnnxBuilder()
    model = b.model(b("Pow", b.input("x", (40, 1), "int64"), b.input("y", (8,))))
    x, y = np.arange(1, 41).reshape(40, 1) ** 2, np.float32([0, 0.5, 1, 1.5, 2, 3, 4, -1])
    (result,) = pipeline.compile(model).run({"x": x, "y": y}).values()
    assert result.tolist() == [[int(root ** int(2 * each)) for each in y] for root in range(1, 41)]


def test_an_unknown_choice_is_named():
    with pytest.raises(pipeline.PipelineError, match="has 'fast' as its approximate"):
        pipeline.compile(single_node("Gelu", (3,), opset=20, approximate="fast"))
