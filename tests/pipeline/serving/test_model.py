"""Copies and pickles of a compiled model, a loaded one and a session."""

import copy
import multiprocessing
import operator
import pickle
import shutil
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest

import pipeline
from pipeline import PipelineError
from store import MemoryLog, merge
from tests.support.kernels import normal
from tests.support.onnx_models import OnnxBuilder
from tests.support.paddle_files import FILES, Recording
from tests.support.processes import PATIENCE
from tests.support.small_models import perceptron, perceptron_output

X = normal(8, 96)
Y = perceptron_output(perceptron(), X)


def pickled(model):
    return pickle.loads(pickle.dumps(model))


each_way = pytest.mark.parametrize("copied", [pickled, copy.copy, copy.deepcopy])


def assert_gives(expected, model, x=X):
    np.testing.assert_allclose(model.run({"x": x})["y"], expected, atol=1e-5)


@each_way
def test_a_copy_has_the_shapes_parameters_and_inputs_and_then_goes_its_own_way(copied):
    model = pipeline.compile(perceptron("batch"))
    model.prepare(dims={"batch": 2})
    model.set("x", X)
    model.set("w2", 2 * model.get("w2"))
    other = copied(model)
    assert other.prepared == model.prepared == [{"x": (2, 96)}]
    other.execute()
    np.testing.assert_allclose(other.get("y"), 2 * Y, atol=1e-5)
    assert_gives(2 * Y[:3], other, X[:3])
    other.set("w2", np.zeros((96, 80)))
    assert_gives(0 * Y, other)
    assert_gives(2 * Y, model)


def test_a_copy_keeps_the_inputs_that_decided_a_shape():
    b = OnnxBuilder()
    model = pipeline.compile(b.model(b("Reshape", b.input("x", (8, 96)), b.input("shape", (2,), "int64"))))
    assert pickled(model).inputs == model.inputs
    model.prepare(values={"shape": [4, 192]})
    other = pickled(model)
    assert other.prepared == model.prepared
    assert [other.run({"x": X, "shape": [rows, -1]})["t0"].shape for rows in (4, 2)] == [(4, 192), (2, 384)]


@each_way
def test_a_copy_keeps_the_schedules_of_a_log_that_is_gone(copied, tuned, copied_log):
    model = pipeline.compile(tuned.model, log=copied_log, threads=1, strict=True)
    copied_log.unlink()
    other = copied(copied(model))
    assert (other.schedules, other.tuning, other.target) == (model.schedules, model.tuning, model.target)
    assert_gives(Y, other)


def test_a_log_in_memory_travels_with_its_model(tuned):
    merge(log := MemoryLog(), [tuned.log])
    other = pickled(pipeline.compile(perceptron("batch"), log=log, threads=1, strict=True))
    assert_gives(Y, other)
    assert other.tuning["adopted"] == 2
    with warnings.catch_warnings(action="ignore"):
        assert_gives(Y, pickled(pipeline.compile(perceptron("batch"), log=MemoryLog())))


@pytest.mark.parametrize("external", [False, True])
def test_a_pickle_needs_none_of_an_onnx_model_s_files(tmp_path, monkeypatch, external):
    monkeypatch.setattr("stages.host.spill.LEAST_BYTES", 0)
    onnx.save(perceptron("batch"), tmp_path / "net.onnx", save_as_external_data=external)
    model = pipeline.compile(tmp_path / "net.onnx", outputs=["y", "b"])
    shutil.rmtree(tmp_path)
    assert_gives(Y, other := pickled(pickled(model)))
    assert list(other.outputs) == ["y", "b"]


@pytest.mark.parametrize("format", ["json", "protobuf"])
def test_a_pickle_needs_none_of_a_paddle_model_s_files(tmp_path, format):
    folder = shutil.copytree(FILES / format, tmp_path / "models")
    model = pipeline.compile(folder / "tiny")
    shutil.rmtree(folder)
    Recording.of(FILES / format / "tiny").assert_matched_by(pickled(model).run)


def test_a_net_builder_s_model_is_pickled():
    b = pipeline.NetBuilder()
    y = b.add(b.input("x", X.shape), b.constant(X))
    assert_gives(2 * X, pickled(pipeline.compile(b.build({"y": y}))))


@pytest.fixture
def saved(tmp_path):
    pipeline.compile(perceptron()).save(tmp_path / "net.tuneline")
    return tmp_path / "net.tuneline"


@each_way
def test_a_copy_of_a_saved_model_runs_and_saves_the_same_file(copied, saved):
    model, data = pipeline.load(saved), saved.read_bytes()
    saved.unlink()
    assert_gives(Y, other := copied(model))
    other.save(saved)
    assert saved.read_bytes() == data


def test_a_saved_model_is_refused_by_a_processor_that_cannot_run_it(saved, monkeypatch):
    data = pickle.dumps(pipeline.load(saved))
    monkeypatch.setattr("pipeline.export.saved.lacking_features", lambda features: ["avx2"])
    with pytest.raises(PipelineError, match="needs a processor with avx2"):
        pickle.loads(data)


@each_way
def test_a_copy_of_a_session_runs_with_and_without_an_overridden_weight(copied):
    proto = perceptron()
    proto.graph.input.append(onnx.helper.make_tensor_value_info("w2", onnx.TensorProto.FLOAT, (96, 80)))
    session = pipeline.InferenceSession(proto.SerializeToString(), onnxruntime.SessionOptions())
    session.run(None, overriding := {"x": X, "w2": np.zeros((96, 80), np.float32)})
    other = copied(session)
    np.testing.assert_allclose(*other.run(None, {"x": X}), Y, atol=1e-5)
    assert not other.run(None, overriding)[0].any()
    assert (other.get_inputs(), other.get_modelmeta()) == (session.get_inputs(), session.get_modelmeta())


@pytest.mark.slow
def test_each_kind_of_model_works_in_a_spawned_process(saved):
    models = pipeline.compile(perceptron("batch")), pipeline.load(saved)
    sessions = pipeline.InferenceSession(perceptron().SerializeToString()), pipeline.InferenceSession(saved)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        named = pool.map(operator.methodcaller("run", {"x": X}), models, timeout=PATIENCE)
        listed = pool.map(operator.methodcaller("run", None, {"x": X}), sessions, timeout=PATIENCE)
        np.testing.assert_allclose([*(each["y"] for each in named), *(y for (y,) in listed)], [Y] * 4, atol=1e-5)
