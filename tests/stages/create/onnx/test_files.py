import pickle

import numpy as np
import onnx
import pytest

import pipeline
from pipeline import PipelineError
from stages.create import load_graph
from tests.kernels import normal
from tests.onnx_models import single_node

WEIGHTS = normal(400)
DATA = single_node("Add", (400,), WEIGHTS).SerializeToString()


def adds_the_weights(model):
    return np.array_equal(pipeline.compile(model).run({"x0": np.zeros(400)})["t0"], WEIGHTS)


@pytest.fixture
def split_model(tmp_path):
    path = tmp_path / "net.onnx"
    onnx.save(onnx.load_from_string(DATA), path, save_as_external_data=True, location="weights.bin")
    return path


def test_a_model_is_a_path_bytes_or_a_proto(tmp_path):
    path = tmp_path / "模型 #1 '50%?'.ONNX"
    path.write_bytes(DATA)
    assert all(map(adds_the_weights, (path, str(path), DATA, onnx.load_from_string(DATA))))


def test_weights_load_from_an_external_file(split_model):
    assert adds_the_weights(split_model)


def test_a_missing_weight_file_is_named(split_model):
    split_model.with_name("weights.bin").unlink()
    with pytest.raises(PipelineError, match=r"weights\.bin"):
        load_graph(split_model)


def test_bytes_with_external_weights_ask_for_the_path(split_model):
    with pytest.raises(PipelineError, match="Pass its path"):
        load_graph(split_model.read_bytes())


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"\n<!DOCTYPE html><html>", "web page"),
        (b"PK\x03\x04archive/data.pkl", "PyTorch checkpoint"),
        (pickle.dumps({"weights": [1]}), "pickle"),
        (b"SQLite format 3\0", "--log"),
        (DATA[:900], "cut off"),
        (b"", "is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_model_is_told_for_what_it_is(tmp_path, data, message):
    (tmp_path / "net.onnx").write_bytes(data)
    with pytest.raises(PipelineError, match=rf"net\.onnx.*{message}"):
        load_graph(tmp_path / "net.onnx")


@pytest.mark.parametrize("name", ["absent.onnx", "."])
def test_a_path_that_cannot_be_read_is_named(tmp_path, name):
    with pytest.raises(PipelineError, match="cannot read the model"):
        load_graph(tmp_path / name)


def test_any_other_object_is_refused():
    with pytest.raises(PipelineError, match="not dict"):
        load_graph({})
