import numpy as np
import pytest

import pipeline
from tests.support.control_models import assert_as_onnxruntime, floats
from tests.support.onnx_models import OnnxBuilder


@pytest.mark.parametrize("window", [None, np.hanning(16).astype(np.float32)])
def test_stft_takes_a_signal_of_rank_2(window):
    b = OnnxBuilder()
    model = b.model(b("STFT", b.input("x", ("n", "samples")), np.int64(4), window, np.int64(16)))
    assert_as_onnxruntime(model, {"x": floats(2, 50)}, {"x": floats(1, 16)})


@pytest.mark.slow
def test_a_mel_matrix_is_computed_from_inputs_by_code_that_is_compiled_once():
    b, dtypes = OnnxBuilder(), {"bands": "i8", "length": "i8", "rate": "i8", "low": "f", "high": "f"}
    model = b.model(b("MelWeightMatrix", *(b.input(name, (), dtype) for name, dtype in dtypes.items())))
    cases = (8, 16, 8192, 0, 4096), (80, 400, 16000, 20, 7600), (1, 63, 22050, 133.3, 6855.5)
    assert_as_onnxruntime(
        model, *(dict(zip(dtypes, map(np.array, each, dtypes.values()), strict=True)) for each in cases)
    )


@pytest.mark.slow
@pytest.mark.parametrize("parts", [1, 2])
def test_stft_takes_its_step_from_data(parts):
    b = OnnxBuilder()
    step = b("Cast", b.input("step", ()), to=7) if parts == 2 else b.input("step", (), "int64")
    model = b.model(b("STFT", b.input("x", (2, "samples", parts)), step, floats(8), onesided=2 - parts))
    feeds = [
        {"x": floats(2, 30, parts), "step": np.array(each, np.float32 if parts == 2 else np.int64)}
        for each in (3, 1, 40)
    ]
    compiled = assert_as_onnxruntime(model, *feeds)
    with pytest.raises(pipeline.PipelineError, match="STFT"):
        compiled.run(feeds[0] | {"step": np.zeros_like(feeds[0]["step"])})
