"""What users stored with a release opens whole, and what its commands answered still holds."""

import contextlib
import json
import shutil
import sqlite3
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest

import pipeline
import store
from pipeline.export import container
from stages.ir import Target
from store.format import VERSION
from tests.released.write import MODEL, OTHERS, READINGS, STEERED_MODEL, json_lines, noise_of, views_of
from tests.support.c_libraries import Library
from tests.support.kernels import normal
from tests.support.onnx_models import onnxruntime_outputs
from tests.support.processes import ENVIRONMENT

HERE = Path(__file__).parent
VERSIONS = sorted(each.name for each in HERE.iterdir() if each.name.isdigit())
LATER = [each for each in VERSIONS if each != "1"]
needs_cc = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
needs_avx2 = pytest.mark.skipif(Target.parse().isa not in ("avx2", "avx512"), reason="the files are for AVX2")


@pytest.fixture(params=VERSIONS)
def answers(request, tmp_path, cli):
    """The release's files are copied into the working folder."""
    shutil.copytree(HERE / request.param, tmp_path, dirs_exist_ok=True)
    return json.loads(Path("answers.json").read_text())


def without_additions(now, then):
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: without_additions(now[name], then[name]) for name in then if name in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_additions, now, then))
    return now


def fields_of(value, path=""):
    """Knobs and outcomes are data, and differ from run to run."""
    if isinstance(value, list):
        return {field for each in value for field in fields_of(each, path)}
    if not isinstance(value, dict) or "template" in value or path.endswith("outcomes"):
        return set()
    return {field for name in value for field in (f"{path}.{name}", *fields_of(value[name], f"{path}.{name}"))}


def assert_is_the_model_s(x, y):
    (expected,) = onnxruntime_outputs(onnx.load("model.onnx"), {"x": x}).values()
    np.testing.assert_allclose(y, expected, atol=1e-5)


def test_the_formats_that_are_written_today_are_on_record():
    newest = HERE / max(VERSIONS, key=int)
    assert int.from_bytes((newest / "tuning.db").read_bytes()[60:64], "big") == VERSION
    assert int.from_bytes((newest / "model.tuneline").read_bytes()[12:16], "little") == container.FORMAT


@pytest.mark.parametrize("name", READINGS)
def test_the_log_reads_and_verifies_as_it_did(answers, cli, name):
    ended = cli(*READINGS[name])
    assert ended.status == 0, ended.err
    assert without_additions(json_lines(ended.out), answers[name]) == answers[name]


def test_the_views_show_what_they_did(answers):
    assert without_additions(views_of(Path("tuning.db").absolute()), answers["views"]) == answers["views"]


def test_each_task_is_shown_and_reported_from_the_log_alone(answers, cli):
    assert cli("report", "tuning.db", "-o", "report.html").status == 0
    for task in answers["replay"][0]["tasks"]:
        shown = cli("show", "tuning.db", task["key"])
        assert shown.status == 0 and task["name"] in shown.out
        assert task["key"] in Path("report.html").read_text()


def test_commands_keep_their_fields_and_a_new_run_keeps_the_old_events(answers, cli):
    for name, arguments in OTHERS.items():
        assert fields_of(answers[name]) - fields_of([cli(*arguments).json]) == set()
    events = json_lines(cli("events", "tuning.db").out)[: len(answers["events"])]
    assert without_additions(events, answers["events"]) == answers["events"]
    assert cli("replay", "tuning.db", "--verify").status == 0


@needs_avx2
def test_the_log_compiles_to_a_right_model(answers):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pipeline.TuningWarning)  # of another processor, or newer code
        model = pipeline.compile("model.onnx", dims={"batch": 8}, target="cpu:avx2", threads=2, log="tuning.db")
    (y,) = model.run({"x": (x := normal(8, 3, 12, 12))}).values()
    assert_is_the_model_s(x, y)


@needs_avx2
@pytest.mark.parametrize(("batch", "threads"), [(1, 1), (8, 3)])
def test_the_saved_model_runs_on_its_own_pool_and_on_today_s(answers, batch, threads):
    np.save("x.npy", x := normal(batch, 3, 12, 12))
    infer = ["infer", "model.tuneline", "--input", "x.npy", "--threads", str(threads), "-o", "y.npz"]
    subprocess.run([sys.executable, "-m", "pipeline", *infer], env=ENVIRONMENT, check=True)
    assert_is_the_model_s(x, *np.load("y.npz").values())

    pipeline.compile("model.onnx", dims={"batch": 1})
    assert_is_the_model_s(x, *pipeline.load("model.tuneline", threads=threads).run({"x": x}).values())


@needs_avx2
@pytest.mark.parametrize("version", LATER)
def test_the_saved_model_takes_other_sizes(version):
    x, source = normal(5, 3, 12, 12), onnx.load(HERE / version / "model.onnx")
    (y,) = pipeline.load(HERE / version / "model.tuneline").run({"x": x}).values()
    np.testing.assert_allclose(y, *onnxruntime_outputs(source, {"x": x}).values(), atol=1e-5)


@needs_avx2
@pytest.mark.parametrize("answers", LATER, indirect=True)
def test_the_saved_model_with_control_is_right_and_keeps_its_noise(answers):
    assert noise_of("steered.tuneline") == answers["noise"]
    model, source = pipeline.load("steered.tuneline"), onnx.load("steered.onnx")
    for x, turns, length in ((abs(normal(3)), 2, 700), (-abs(normal(4)), 0, 1), (abs(normal(50)), 9, 0)):
        inputs = {"x": x, "turns": np.array(turns), "length": np.array(length)}
        found, expected = model.run(inputs), onnxruntime_outputs(source, inputs)
        for name in ("all", "picked"):
            np.testing.assert_array_equal(found[name], expected[name], strict=True)


BOTH_FORMATS = """
import sys
import numpy as np
import pipeline

feeds = {"model": {"x": np.load("x.npy")}, "steered": {"x": np.ones(2, np.float32), "turns": 2, "length": 3}}
models = {}
for name in sys.argv[1:]:
    models[name] = pipeline.load(f"{name}.tuneline", threads=2)
    outputs = {name: model.run(feeds[name]) for name, model in models.items()}
np.save("y.npy", *outputs["model"].values())
print(*outputs["steered"]["all"], [name for name in ("stages.create", "stages.build", "onnx") if name in sys.modules])
"""


@needs_avx2
@pytest.mark.parametrize("order", [("model", "steered"), ("steered", "model")])
@pytest.mark.parametrize("answers", ["1"], indirect=True)
def test_a_model_with_control_shares_a_process_with_one_whose_pool_has_none(answers, order):
    shutil.copy(HERE / "2" / "steered.tuneline", ".")
    np.save("x.npy", x := normal(8, 3, 12, 12))
    printed = subprocess.check_output([sys.executable, "-c", BOTH_FORMATS, *order], env=ENVIRONMENT, text=True)
    assert printed == "1.0 1.0 2.0 2.0 4.0 4.0 []\n"
    assert_is_the_model_s(x, np.load("y.npy"))


@needs_avx2
@needs_cc
@pytest.mark.parametrize("answers", ["1"], indirect=True)
def test_a_saved_model_with_the_first_pool_still_becomes_a_library(answers):
    pipeline.load("model.tuneline").save("net.so")
    with Library("net.so") as library:
        assert_is_the_model_s(x := normal(8, 3, 12, 12), *library.run_alloc(x).values())


@needs_cc
@pytest.mark.parametrize("answers", LATER, indirect=True)
def test_a_c_program_that_takes_sizes_from_data_works_with_a_new_library(answers, cli):
    Path("new").mkdir()
    assert cli("compile", *STEERED_MODEL, "-o", "new/steered.so").status == 0
    linking = "-I.", "new/steered.so", "-Wl,-rpath,$ORIGIN/new", "-o", "caller"
    subprocess.run(["cc", HERE / "steered_caller.c", *linking], check=True)
    assert subprocess.check_output(["./caller"], text=True) == "1 2 3 2 4 6 4 8 12 \n0 1 2 3 \n"


@needs_cc
def test_a_c_program_for_the_old_header_works_with_a_new_library(answers, cli):
    Path("new").mkdir()
    assert cli("compile", *MODEL, "--dim", "batch=1", "-o", "new/net.so").status == 0
    subprocess.run(["cc", HERE / "caller.c", "-I.", "new/net.so", "-Wl,-rpath,$ORIGIN/new", "-o", "caller"], check=True)
    done = subprocess.run(["./caller"], input=(x := normal(8, 3, 12, 12)).tobytes(), capture_output=True, check=True)
    assert_is_the_model_s(x, np.frombuffer(done.stdout, np.float32).reshape(8, 10))


def test_writing_to_an_old_log_renews_its_views(answers, cli):
    assert cli(*OTHERS["run"]).status == 0
    with contextlib.closing(sqlite3.connect("tuning.db")) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (VERSION,)
        assert "fastest_ms" in connection.execute("SELECT sql FROM sqlite_master WHERE name = 'tasks'").fetchone()[0]
    shown = {(row["key"], row["target"]): row["best_ms"] for row in views_of(Path("tuning.db").absolute())["tasks"]}
    assert shown == {filed: task.best_ms for filed, task in store.replay("tuning.db").tasks.items()}
