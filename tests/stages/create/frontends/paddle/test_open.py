import numpy as np
import pytest

from stages.create.frontends import load_graph, open_model
from stages.ir.reference import reference
from tests.support.open_cases import OpenReference
from tests.support.open_models import compile_open, compiling_nothing
from tests.support.paddle_files import FILES, SUFFIXES, Recording

GROUPS = [f"{format}/{name}" for format in SUFFIXES for name in ("arithmetic", "layers", "movement", "resizing")]


@pytest.mark.slow
@pytest.mark.parametrize("model", ["json/blocks", "protobuf/encoder"])
def test_a_network_is_compiled_once_for_all_sizes(model):
    compiled = compile_open(FILES / model, threads=1)
    with compiling_nothing():
        Recording.of(FILES / model).assert_matched_by(compiled.run)


@pytest.mark.slow
@pytest.mark.parametrize("model", [*GROUPS, "protobuf/legacy", "protobuf/blocks", "json/encoder", "json/cells"])
def test_operators_stay_open_and_mean_what_they_do_to_paddles_predictor(model):
    recording = Recording.of(FILES / model)
    recording.assert_matched_by(OpenReference(open_model(FILES / model)))


@pytest.mark.slow
def test_resizing_finds_the_same_pixels_as_with_fixed_sizes():
    path, served = FILES / "json" / "resizing", 0
    run, ((inputs, _), *_) = OpenReference(open_model(path)), Recording.of(path).runs
    for width in (2, 5, 14, 26):
        inputs = inputs | {"x": np.random.default_rng(width).normal(size=(2, 4, 7, width)).astype(np.float32)}
        if outputs := run(inputs):
            expected, served = (
                reference(load_graph(path, {name: x.shape for name, x in inputs.items()}), inputs),
                served + 1,
            )
            for name, ours in outputs.items():
                np.testing.assert_allclose(ours, expected[name], atol=1e-5)
    assert served >= 3
