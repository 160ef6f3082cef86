"""The five benchmark models. TUNELINE_MODELS names the folder that tests/benchmarks/models.py wrote."""

import os
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import pipeline
from stages.check.comparison import MODEL_TOLERANCE, mismatch

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("name", ["resnet18", "resnet50", "mobilenetv2", "vit", "minilm"])
def test_a_benchmark_model_agrees_with_onnx_runtime(name):
    if "TUNELINE_MODELS" not in os.environ:
        pytest.skip("TUNELINE_MODELS names no folder of models")
    path = Path(os.environ["TUNELINE_MODELS"], f"{name}.onnx")
    feed = dict(np.load(path.with_suffix(".npz")))
    model = pipeline.compile(path, target="cuda", shapes={key: array.shape for key, array in feed.items()})
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    expected = dict(zip(model.outputs, session.run(list(model.outputs), feed), strict=True))
    for _ in ("launched", "replayed"):
        assert mismatch(model.run(feed), expected, MODEL_TOLERANCE) is None
