import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import onnx
import pytest

from pipeline import PipelineError, TuningWarning
from pipeline.cli.commands import tuneline
from pipeline.cli.streams import read_samples
from tests.support.kernels import normal
from tests.support.onnx_models import OnnxBuilder
from tests.support.small_models import perceptron

MODEL = perceptron("batch").SerializeToString()
CALLS = [{"x": normal(1 + number % 7, 96, seed=number)} for number in range(40)]


def kept(folder):
    return sorted(each.name for each in folder.glob("*/*.npz"))


def commands(folder):
    return [shlex.split(line) for line in (folder / "tune.sh").read_text().splitlines() if not line.startswith("#")]


def test_nothing_is_kept_unless_that_is_asked_for(replace, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    replace().InferenceSession(MODEL).run(None, CALLS[0])
    assert list(tmp_path.iterdir()) == []


def test_the_sample_is_bounded_and_the_same_for_any_order_threads_and_sessions(replace, tmp_path):
    session = replace(keep_samples=tmp_path / "one", max_samples=8).InferenceSession(MODEL)
    for call in CALLS:
        session.run(None, call)
    ort = replace(keep_samples=tmp_path / "many", max_samples=8)
    sessions = [ort.InferenceSession(MODEL) for _ in range(2)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda number: sessions[number % 2].run(None, CALLS[-number % 40]), range(80)))
    assert kept(tmp_path / "one") == kept(tmp_path / "many")
    (command,) = commands(tmp_path / "many")
    found = {each["x"].tobytes() for each in read_samples(command[command.index("--samples") + 1])}
    assert len(found) == 8
    assert found < {each["x"].tobytes() for each in CALLS}
    assert found & {each["x"].tobytes() for each in CALLS[8:]}


def test_the_bytes_are_bounded_and_a_call_that_fails_is_not_kept(replace, tmp_path):
    session = replace(keep_samples=tmp_path, max_sample_mb=0.01).InferenceSession(MODEL)
    with pytest.raises(PipelineError):
        session.run(None, {"x": normal(1, 5)})
    with pytest.warns(UserWarning, match="too large"):
        session.run(None, {"x": normal(100, 96)})
    assert kept(tmp_path) == []
    for call in CALLS:
        session.run(None, call)
    assert 6000 < sum(each.stat().st_size for each in tmp_path.glob("*/*.npz")) <= 10_000


def test_a_folder_that_fails_does_not_fail_the_application(replace, tmp_path):
    session = replace(keep_samples=tmp_path / "calls").InferenceSession(MODEL)
    shutil.rmtree(tmp_path / "calls")
    (tmp_path / "calls").touch()
    with pytest.warns(UserWarning, match="no more samples") as caught:
        assert [len(session.run(None, call)[0]) for call in CALLS[:3]] == [1, 2, 3]
    assert len(caught) == 1


def test_any_name_dtype_and_kind_of_value_can_be_read_back(replace, tmp_path):
    b, values = OnnxBuilder(), {"file": np.float32(2), "a/b": np.ones(3, ml_dtypes.bfloat16), "list": [1, 2]}
    names = b.input("file", ()), b.input("a/b", (3,), ml_dtypes.bfloat16), b.input("list", (2,), np.int64)
    model = b.model(*(b("Identity", name) for name in names))
    replace(keep_samples=tmp_path).InferenceSession(model.SerializeToString()).run(None, values)
    (sample,) = read_samples(next(tmp_path.glob("*/")))
    assert {name: each.tolist() for name, each in sample.items()} == {"file": 2, "a/b": [1, 1, 1], "list": [1, 2]}


def test_a_model_with_weights_in_another_file_is_named_where_it_is(replace, tmp_path):
    onnx.save(perceptron(), tmp_path / "net.onnx", save_as_external_data=True)
    replace(keep_samples=tmp_path / "calls").InferenceSession(tmp_path / "net.onnx")
    assert commands(tmp_path / "calls")[0][2] == str(tmp_path / "net.onnx")


@pytest.mark.slow
def test_the_command_tunes_what_the_application_then_uses(replace, tmp_path):
    def application(**options):
        ort = replace(direct=True, **options)
        settings = ort.SessionOptions()
        settings.intra_op_num_threads = 1
        session = ort.InferenceSession(MODEL, settings)
        return [session.run(None, call) for call in CALLS]

    folder = tmp_path / "it's $a folder"
    exact = application(keep_samples=folder)
    ((program, *arguments, rest),) = commands(folder)
    assert (program, rest) == ("tuneline", "$@")
    tuneline.main([*arguments, "--trials=2", "--max-error=5%"], standalone_mode=False)
    np.testing.assert_allclose(
        np.concatenate(application(log=folder / "tuning.db", strict=True), 1), np.concatenate(exact, 1), atol=1e-5
    )
    with pytest.warns(TuningWarning, match="nothing faster than the exact model"):  # so it has found the run's result
        application(log=folder / "tuning.db", max_error="5%")
