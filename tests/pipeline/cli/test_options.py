import json
import os
import shutil

import click
import numpy as np
import pytest

from pipeline.cli.options import duration
from tests.support.onnx_models import single_node
from tests.support.paddle_files import FILES, Recording
from tests.support.small_models import perceptron, perceptron_output, saved

X = np.random.default_rng(0).random((8, 96), np.float32)
COMMANDS = ["run", "inspect", "infer", "bench"]


@pytest.mark.parametrize("shape", ["3x96", "3,96", "[3, 96]", "x=(3, 96,)", "x=3X96", " 3 96", "x=3 x 96"])
def test_a_shape_has_many_spellings_and_needs_no_name_for_the_only_input(cli, shape):
    assert "input x: float32[3x96]" in cli("inspect", saved(perceptron("batch"), "open.onnx"), "--shape", shape).out


@pytest.mark.parametrize("shape", ["", "3x", "[3, 96", "3,,96", "-1x96", "3.5x96", "batchx96"])
def test_what_is_no_shape_is_shown_the_spellings(refusal, shape):
    assert "1,3,224,224" in refusal("inspect", "resnet18", "--shape", shape)


@pytest.mark.parametrize("flag", [("--shape", "4"), ("--input", "x.npy")])
def test_with_several_inputs_a_flag_needs_a_name(refusal, flag):
    np.save("x.npy", X)
    message = refusal("infer", saved(single_node("Add", ("n",), ("n",)), "add.onnx"), *flag)
    assert f'{flag[0]} NAME={flag[1]}. The model has: "x0", "x1"' in message


@pytest.mark.parametrize(
    ("text", "seconds"),
    {"90": 90, "90s": 90, "5m": 300, "1h": 3600, "1.5H": 5400, "1h30m": 5400, "2 min 5 s": 125, ".5": 0.5}.items(),
)
def test_a_time_has_units(text, seconds):
    assert duration(text) == seconds


@pytest.mark.parametrize("text", ["", "m", "5ms", "1h30", "1,5h", "1:30"])
def test_an_ambiguous_time_is_refused(text):
    with pytest.raises(click.BadParameter, match="90s, 5m"):
        duration(text)


@pytest.mark.parametrize("given", ["a=b.npy", "x=a=b.npy", "bare.NPZ", "x=bare.NPZ", "x=both.npz"])
def test_an_input_has_many_spellings(cli, tuned, given):
    np.save("a=b.npy", np.asfortranarray(X, ">f8"))
    np.savez("both.npz", other=-X, x=X)
    with open("bare.NPZ", "wb") as file:
        np.savez(file, X)
    assert cli("infer", tuned.model, "--input", given, "--output", "y.npz").status == 0
    np.testing.assert_allclose(np.load("y.npz")["y"], perceptron_output(perceptron(), X), atol=1e-5)


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("batch", "advice"), [("batch", "--dim batch=1"), (-1, "--shape x=1x96"), (None, "--shape x=1x96")]
)
def test_every_command_shows_the_flag_for_an_open_dimension(refusal, command, batch, advice):
    assert advice in refusal(command, saved(perceptron(batch), "open.onnx"))


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_refuses_what_cannot_fit_in_memory(refusal, cli, command):
    call = command, saved(single_node("Neg", ("n",)), "neg.onnx"), "--shape", 2**38
    assert cli(*call).status == 0 if command == "inspect" else "GiB of memory" in refusal(*call)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_says_what_an_array_should_have_been(refusal, command):
    np.save("x.npy", np.ones(3))
    model = single_node("Neg", (3,))
    model.graph.input[0].type.tensor_type.elem_type = 7
    assert "must be int64[3], and is float64[3]" in refusal(command, saved(model, "neg.onnx"), "--input", "x.npy")


@pytest.mark.slow
def test_odd_paths_and_names_stay_text_in_every_command(cli, tuned):
    prefix, folder = "a=\"b'/../\n</script>[red]\x1b[2J名", "模型 #1 '50%?\" [a]"
    os.mkdir(folder)
    model, log, x, y = (f"{folder}/{folder}.{suffix}" for suffix in ("ONNX", "db", "npy", "npz"))
    shutil.move(saved(perceptron("batch", prefix), "plain.onnx"), model)
    np.save(x, X)
    shared = model, "--input", f"{prefix}x={x}", "--shape", f"{prefix}x=8x96", "--threads", 1
    ended = [
        cli("run", *shared, "--log", log, "--trials", 1, "--budget", "5m"),
        cli("inspect", *shared),
        cli("infer", *shared, "--log", log, "--output", y, "--check"),
        cli("bench", *shared, "--log", log, "--blocks", 1),
        cli("replay", log),
        events := cli("events", log),
    ]
    assert [each.status for each in ended] == [0] * len(ended)
    assert not any("\x1b" in each.out + each.err for each in (*ended, cli("inspect", model)))
    assert folder in json.loads(events.out.splitlines()[0]).values()
    np.testing.assert_allclose(np.load(y)[f"{prefix}y"], perceptron_output(perceptron(), X), atol=1e-5)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_shows_the_flag_for_a_paddle_models_open_dimension(refusal, command):
    assert "--shape image=" in refusal(command, FILES / "json" / "tiny")


@pytest.mark.slow
def test_every_command_takes_a_paddle_model_in_an_odd_folder(cli):
    folder, recording = os.fsdecode("模型 #1 '50%?\" ".encode() + b"\xe9"), Recording.of(FILES / "protobuf" / "tiny")
    shutil.copytree(FILES / "separate", folder)
    inputs, expected = recording.runs[0]
    np.savez("x.npz", **{name: np.asfortranarray(array, ">f8") for name, array in inputs.items()})
    shared = folder, "--input", "x.npz", "--threads", 1
    assert cli("run", *shared, "--log", "log.db", "--budget", "0.001s").status == 0
    assert cli("inspect", *shared, "--json").json["model"].endswith(r"\xe9")
    assert cli("bench", *shared, "--blocks", 1).status == 0
    assert cli("infer", *shared, "--log", "log.db", "--output", "y.npz").status == 0
    for name, array in expected.items():
        np.testing.assert_allclose(np.load("y.npz")[name], array, atol=1e-4)


def test_a_flag_with_no_name_heeds_the_layout_of_parameters_that_was_stated(refusal):
    shutil.copytree(FILES / "separate", "both")
    shutil.copy(FILES / "combined" / "params", "both")
    shutil.copy("both/linear_1.w_0", "both/linear_2.w_0")
    assert "say which input" in refusal("inspect", "both", "--params-combined", "--shape", "1x4")


@pytest.mark.parametrize("flag", [("--dim", " batch = 8 "), ("--shape", "x = 8 x 96"), ("--input", "x = x.npy")])
def test_there_may_be_spaces_around_an_equals_sign(cli, flag):
    np.save("x.npy", X)
    assert "y: float32[8x80]" in cli("infer", saved(perceptron("batch"), "open.onnx"), *flag).out


def test_of_an_archive_only_the_named_array_is_read(cli, refusal):
    np.savez("a.npz", labels=np.array([{"cat": 1}]), x=X)
    assert "y: float32[8x80]" in cli("infer", saved(perceptron(), "net.onnx"), "--input", "x=a.npz").out
    assert "no plain arrays" in refusal("infer", "net.onnx", "--input", "labels=a.npz")


@pytest.mark.slow
def test_every_path_may_start_with_a_tilde(cli, tuned, tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(home))
    np.save(home / "x.npy", X)
    shutil.copy(tuned.model, home / "net.onnx")
    shutil.copy(tuned.log, home / "a.db")
    model = "~/net.onnx", "--threads=1", "--input=x=~/x.npy"
    for command in (
        ("inspect", *model),
        ("infer", *model, "--log=~/a.db", "--output=~/y.npz"),
        ("compile", *model, "--log=~/a.db", "--output=~/net.tuneline"),
        ("infer", "~/net.tuneline", "--input=~/x.npy"),
        ("merge", "~/b.db", "~/a.db"),
        ("replay", "~/b.db"),
        ("events", "~/b.db"),
        ("show", "~/b.db", tuned.result.tasks[0].key, "--top=1"),
        ("report", "~/b.db", "--output=~/report.html"),
    ):
        assert (ended := cli(*command)).status == 0, ended.err
    assert {"y.npz", "net.tuneline", "b.db", "report.html"} < set(os.listdir(home))
    assert "not a database" in cli("run", *model, "--log=~/x.npy").err
