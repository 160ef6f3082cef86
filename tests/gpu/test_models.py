"""The five benchmark models, with seeded weights unless TUNELINE_MODELS names a folder that holds them."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pipeline
from stages.check.comparison import MODEL_TOLERANCE, mismatch

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    if "TUNELINE_MODELS" in os.environ:
        return Path(os.environ["TUNELINE_MODELS"])
    if lacking := [name for name in ("torch", "transformers", "onnxscript") if not importlib.util.find_spec(name)]:
        pytest.skip(f"writing the models needs {', '.join(lacking)}")
    folder = tmp_path_factory.mktemp("models")
    subprocess.run([sys.executable, "-m", "tests.benchmarks.models", folder, "--seeded"], check=True)
    return folder


@pytest.mark.parametrize("name", ["resnet18", "resnet50", "mobilenetv2", "vit", "minilm"])
def test_a_benchmark_model_agrees_with_onnx_runtime(folder, name):
    onnxruntime, path = pytest.importorskip("onnxruntime"), folder / f"{name}.onnx"
    feed = dict(np.load(path.with_suffix(".npz")))
    model = pipeline.compile(path, target="cuda", shapes={key: array.shape for key, array in feed.items()})
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    expected = dict(zip(model.outputs, session.run(list(model.outputs), feed), strict=True))
    for _ in ("launched", "replayed"):
        assert mismatch(model.run(feed), expected, MODEL_TOLERANCE) is None
