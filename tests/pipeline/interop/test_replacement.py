import copy
import importlib.metadata
import importlib.util
import pickle
import subprocess
import sys
import textwrap

import numpy as np
import onnx
import onnxruntime as real
import pytest
from onnx import TensorProto, helper

import pipeline
from pipeline import FallbackWarning, PipelineError, UnsupportedError
from tests.support.kernels import normal
from tests.support.processes import ENVIRONMENT, PATIENCE
from tests.support.small_models import perceptron, perceptron_output


def run_script(source, folder):
    (folder / "script.py").write_text(textwrap.dedent(source))
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, timeout=4 * PATIENCE
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def of_strings():
    """ONNX Runtime has strings, and Tuneline does not."""
    node = helper.make_node("Cast", ["x"], ["y"], to=TensorProto.STRING)
    x, y = helper.make_tensor_value_info("x", 7, [2]), helper.make_tensor_value_info("y", TensorProto.STRING, [2])
    graph = helper.make_graph([node], "words", [x], [y])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8).SerializeToString()


@pytest.mark.parametrize("is_installed", [True, False])
def test_libraries_find_it_however_they_look(replace, monkeypatch, is_installed):
    if not is_installed:
        monkeypatch.setattr("pipeline.interop.replacement.installed", lambda: None)
    ort = replace()
    from onnxruntime.capi import _pybind_state, build_and_package_info
    from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

    assert issubclass(ort.InferenceSession, pipeline.InferenceSession)
    assert issubclass(InvalidArgument, PipelineError)
    assert _pybind_state.get_available_providers() == pipeline.get_available_providers()
    assert importlib.util.find_spec("onnxruntime").name == "onnxruntime"
    assert importlib.metadata.version("onnxruntime") == ort.__version__ == build_and_package_info.__version__
    assert [int(each) for each in ort.__version__.split(".")] > [1, 23]
    assert set(ort.get_all_providers()) > set(ort.get_available_providers())
    assert bool(importlib.util.find_spec("onnxruntime.quantization")) == is_installed


def test_it_is_an_error_after_the_real_import():
    with pytest.raises(PipelineError, match=r"already been imported by .*before that import"):
        pipeline.replace_onnxruntime()
    assert sys.modules["onnxruntime"] is real


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"thread": 2}, 'Expected: "threads"'),
        ({"threads": -1}, "thread"),
        ({"outputs": ["y"]}, "not an option for every session"),
        ({"max_error": 0.01}, "Pass that run's log"),
        ({"keep_samples": True}, "the path of a folder"),
        ({"keep_samples": "calls", "max_samples": 0}, "above 0"),
    ],
)
def test_a_bad_option_is_an_error_at_once(replace, options, message):
    with pytest.raises(PipelineError, match=message):
        replace(**options)
    assert "onnxruntime" not in sys.modules


def test_each_model_takes_the_options_that_apply_to_it_until_they_are_undone(replace, tmp_path):
    def batch(**keywords):
        return ort.InferenceSession(perceptron("batch").SerializeToString(), **keywords).get_inputs()[0].shape[0]

    ort = replace(dims={"batch": 3, "absent": 1}, shapes={"absent": [1]}, direct=True)
    assert (batch(), batch(dims={"batch": 4})) == (3, 4)
    with pipeline.replace_onnxruntime(shapes={"x": [5, 96]}):
        assert batch() == 5
    assert batch() == 3
    pipeline.compile(perceptron()).save(tmp_path / "net.tuneline")
    assert ort.InferenceSession(tmp_path / "net.tuneline").get_inputs()[0].shape == [8, 96]


def test_there_is_no_fallback_by_default(replace):
    with pytest.raises(UnsupportedError, match="string"):
        replace().InferenceSession(of_strings())


def test_a_refused_model_falls_back_with_one_warning(replace):
    ort = replace(fallback=True)
    with pytest.warns(FallbackWarning, match="runs on ONNX Runtime, because .*string") as caught:
        session = ort.InferenceSession(of_strings())
        for each in (session, copy.deepcopy(session), pickle.loads(pickle.dumps(session))):
            assert each.run(None, {"x": np.int64([4, 2])})[0].tolist() == ["4", "2"]
        ort.InferenceSession(perceptron().SerializeToString())
    assert [each.filename for each in caught] == [__file__]
    assert (session.get_outputs()[0].type, session.get_modelmeta().graph_name) == ("tensor(string)", "words")
    with pytest.raises(ort.capi.onnxruntime_pybind11_state.InvalidArgument):
        session.run(None, {"x": np.int64([4])})
    assert sys.modules["onnxruntime"] is ort


def test_a_refused_option_is_honoured_by_the_fallback(replace):
    ort, model, x = replace(fallback=True), perceptron(), normal(8, 96)
    options, other = ort.SessionOptions(), normal(96, 80)
    options.add_initializer("w2", ort.OrtValue.ortvalue_from_numpy(other))
    with pytest.warns(FallbackWarning, match="add_initializer"):
        session = ort.InferenceSession(model.SerializeToString(), options)
    model.graph.initializer[2].CopyFrom(onnx.numpy_helper.from_array(other, "w2"))
    np.testing.assert_allclose(session.run(None, {"x": x})[0], perceptron_output(model, x), atol=1e-4)


def test_a_model_that_is_refused_only_when_it_is_called_falls_back_then(replace, monkeypatch):
    def refuse(*arguments):
        raise UnsupportedError("this size is not supported.")

    session, x = replace(fallback=True).InferenceSession(perceptron().SerializeToString()), normal(8, 96)
    monkeypatch.setattr(pipeline.Computation, "run", refuse)
    with pytest.warns(FallbackWarning, match="this size") as caught:
        for _ in range(2):
            np.testing.assert_allclose(session.run(None, {"x": x})[0], perceptron_output(perceptron(), x), atol=1e-5)
    assert len(caught) == 1


def test_a_mistake_of_the_caller_is_no_reason_to_fall_back(replace, tmp_path):
    (tmp_path / "text.db").write_text("no log at all")
    with pytest.raises(pipeline.LogError):
        replace(fallback=True, log=tmp_path / "text.db").InferenceSession(perceptron().SerializeToString())
    with pytest.raises(PipelineError, match="strict"):
        replace(fallback=True, strict=True).InferenceSession(perceptron().SerializeToString())


def test_a_fallback_that_fails_says_so_beside_the_refusal(replace, monkeypatch):
    ort = replace(fallback=True)
    with pytest.raises(PipelineError, match=r"(?s)not an ONNX model.*ONNX Runtime refuses it too"):
        ort.InferenceSession(b"no model at all")
    monkeypatch.setattr("pipeline.interop.session.fallback._modules", {})
    monkeypatch.setattr("pipeline.interop.session.fallback.installed", lambda: None)
    with pytest.raises(UnsupportedError, match=r"(?s)string.*pip install onnxruntime"):
        ort.InferenceSession(of_strings())


@pytest.mark.slow
def test_workers_inherit_it_and_the_real_one_is_back_once_it_is_undone(tmp_path):
    (tmp_path / "words.onnx").write_bytes(of_strings())
    script = """
        import multiprocessing, sys
        import numpy as np

        def report():
            import onnxruntime
            (words,) = onnxruntime.InferenceSession("words.onnx").run(None, {"x": np.int64([4, 2])})
            print("Tuneline" in onnxruntime.get_build_info(), *words, flush=True)

        def in_worker(method):
            worker = multiprocessing.get_context(method).Process(target=report)
            worker.start()
            worker.join()

        if __name__ == "__main__":
            import pipeline
            with pipeline.replace_onnxruntime(fallback=True):
                in_worker("forkserver")
                report()
            in_worker("spawn")
            report()
    """
    assert run_script(script, tmp_path).splitlines() == ["True 4 2"] * 2 + ["False 4 2"] * 2


@pytest.mark.slow
def test_rapidocr_reads_the_same_text_unchanged(tmp_path):
    script = """
        import sys
        from tests.support.pages import page
        {}
        from rapidocr import RapidOCR

        reader = RapidOCR(params={{"Det.limit_side_len": 64, "EngineConfig.onnxruntime.intra_op_num_threads": 1}})
        for seed, size in enumerate([(320, 100), (500, 170), (250, 230)]):
            image, lines = page(*size, seed)
            print(read := reader(image).txts)
            assert len(read) >= len(lines)
        assert ("Tuneline" in sys.modules["onnxruntime"].get_build_info()) == ("pipeline" in sys.modules)
    """
    ours = run_script(script.format("import pipeline; pipeline.replace_onnxruntime()"), tmp_path)
    assert ours == run_script(script.format(""), tmp_path)
