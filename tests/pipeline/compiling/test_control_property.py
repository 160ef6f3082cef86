import pytest

from tests.support.control_models import assert_as_onnxruntime
from tests.support.drawn_control import drawn_model


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(16))
def test_drawn_models_with_control_agree_with_onnxruntime(seed):
    model, feed = drawn_model(seed)
    assert_as_onnxruntime(model, *(feed() for _ in range(8)), threads=1 + seed % 2)
