from unittest import mock

import numpy as np
import pytest

import pipeline
from stages.host import system
from stages.ir import Target
from tests.support.control_models import NOISY, parsed
from tests.support.kernels import RUNNABLE, normal
from tests.support.onnx_models import OnnxBuilder
from tests.support.small_models import branching, perceptron, perceptron_output, saved


@pytest.fixture
def two_shapes(cli):
    ended = cli(
        "compile", saved(perceptron("batch"), "net.onnx"), "--dim", "batch=1", "--dim", "batch=5", "-o", "net.tuneline"
    )
    assert (ended.status, "2 shapes" in ended.out, "untuned" in ended.err) == (0, True, True)
    return "net.tuneline"


def test_the_file_has_the_logs_schedules(cli, tuned):
    assert cli("compile", tuned.model, "--log", tuned.log, "--threads", 1, "--strict", "-o", "net.tuneline").status == 0
    model, x = pipeline.load("net.tuneline"), normal(8, 96)
    assert model.tuning["adopted"] == 2
    np.testing.assert_allclose(model.run({"x": x})["y"], perceptron_output(perceptron(), x), atol=1e-5)


def test_repeated_sizes_pair_up_and_a_single_one_holds_for_all(cli, refusal):
    b = OnnxBuilder()
    saved(b.model(b("Add", b.input("x", ("rows", "columns")), b.input("y", ("depth", 1, None)))), "net.onnx")
    flags = "--dim", "rows=2", "--shape", "y=1x1x1", "--dim", "columns=4", "--dim", "rows=3", "--shape", "y=5x1x4"
    assert cli("compile", "net.onnx", *flags, "-o", "net.tuneline").status == 0
    assert pipeline.load("net.tuneline").prepared == [{"x": (2, 4), "y": (1, 1, 1)}, {"x": (3, 4), "y": (5, 1, 4)}]
    assert '"y" has 2, "rows" has 3' in refusal("compile", "net.onnx", *flags, "--dim", "rows=7", "-o", "b.tuneline")


def test_a_dimension_with_no_size_stays_open(cli, refusal):
    b = OnnxBuilder()
    saved(b.model(b("Neg", b.input("x", ("rows", "columns")))), "net.onnx")
    assert "with code for any size\n" in cli("compile", "net.onnx", "-o", "net.tuneline").out
    assert cli("infer", "net.tuneline", "--shape", "7x3").out.startswith("t0: float32[7x3]")
    assert "--dim rows=1 --dim columns=1" in refusal("infer", "net.tuneline")
    assert cli("compile", "net.onnx", "--dim", "rows=2", "-o", "net.tuneline").status == 0
    assert cli("infer", "net.tuneline", "--dim", "columns=9").out.startswith("t0: float32[2x9]")
    assert "does not fit" in refusal("infer", "net.tuneline", "--shape", "7x3")


@pytest.mark.parametrize("flags", [(), ("--shape", "x=5")])
def test_a_number_that_decides_a_shape_stays_open(cli, refusal, flags):
    saved(branching(), "net.onnx")
    assert cli("compile", "net.onnx", *flags, "-o", "net.tuneline").status == 0
    if not flags:
        assert "--input rate=FILE.npy" in refusal("infer", "net.tuneline", "--shape", "x=5")
    np.savez("in.npz", x=np.ones(5, np.float32), rate=np.array(3))
    assert cli("infer", "net.tuneline", "--input", "in.npz").out.endswith("float32[3] [0., 1., 2.]\n")


def test_a_model_that_cannot_stay_open_says_why_and_takes_named_shapes(cli):
    b = OnnxBuilder()
    saved(b.model(b("Neg", b.input("x", None))), "net.onnx")
    ended = cli("compile", "net.onnx", "-o", "net.tuneline")
    assert (ended.status, "has no rank" in ended.err, "Pass --shape" in ended.err) == (2, True, True)
    ended = cli("compile", "net.onnx", "--shape", "2", "--shape", "3x4", "-o", "net.tuneline")
    assert ("with 2 shapes" in ended.out, "only the named shapes" in ended.err) == (True, True)


def test_strict_leaves_out_open_code_that_the_log_has_no_schedules_for(cli, tuned):
    saved(perceptron("batch"), "net.onnx")
    flags = "compile", "net.onnx", "--log", tuned.log, "--threads", 1, "--strict", "-o", "net.tuneline"
    assert cli(*flags).status == 2
    with mock.patch("pipeline.cli.compile._fixed", lambda sizes: {}):  # the log has only one shape to name twice
        ended = cli(*flags, "--dim", "batch=8", "--dim", "batch=8")
    assert ("with 1 shape" in ended.out, "only the named shapes" in ended.err) == (True, True)


def test_an_input_that_decides_a_shape_needs_no_file_and_one_adds_code_for_its_value(cli):
    b = OnnxBuilder()
    saved(b.model(b("Reshape", b.input("x", (2, 6)), b.input("shape", (2,), "int64"))), "net.onnx")
    np.save("shape.npy", [3, 4])
    np.savez("in.npz", x=normal(2, 6), shape=[-1, 2])
    for flags in ((), ("--input", "shape=shape.npy")):
        assert "with 1 shape\n" in cli("compile", "net.onnx", *flags, "-o", "net.tuneline").out
        assert cli("infer", "net.tuneline", "--input", "in.npz").out.startswith("t0: float32[6x2]")
    assert cli("infer", "net.tuneline").out.startswith("t0: float32[3x4]")


def test_an_input_that_decides_an_axis_comes_from_a_file(cli, refusal):
    b = OnnxBuilder()
    saved(b.model(b("ReduceSum", b.input("x", (2, 6, 3)), b.input("axes", (2,), "int64"))), "net.onnx")
    assert "--input axes=FILE.npy" in refusal("compile", "net.onnx", "-o", "net.tuneline")
    np.save("axes.npy", [0, 2])
    assert "only the given value" in cli("compile", "net.onnx", "--input", "axes=axes.npy", "-o", "net.tuneline").err
    assert cli("infer", "net.tuneline").out.startswith("t0: float32[1x6x1]")


def test_the_seed_is_the_one_that_python_takes(cli):
    saved(parsed(NOISY), "net.onnx")
    assert cli("compile", "net.onnx", "--seed", -7, "-o", "net.tuneline").status == 0
    models = pipeline.load("net.tuneline"), pipeline.compile("net.onnx", seed=-7)
    np.testing.assert_array_equal(*(each.run({"x": normal(9)})["z"] for each in models))
    kept, same, other = (
        cli("infer", "net.tuneline", "--dim", "n=4", *x).out for x in ((), ["--seed=-7"], ["--seed=1"])
    )
    assert kept == same != other and other.startswith("y: ")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("-o", "net.bin"), "must end in .tuneline or .so"),
        (("-o", "no/net.tuneline"), "cannot write"),
        (("-o", "net.tuneline", "--target", "cuda"), "only code for a CPU"),
        (("-o", "net.tuneline", "--target", "cpu:avx2/znver3/8t"), "Pass one with --log"),
    ],
)
def test_a_wrong_call_leaves_no_file(refusal, flags, message):
    assert message in refusal("compile", saved(perceptron(), "net.onnx"), *flags)


@pytest.mark.skipif(len(RUNNABLE) < 2, reason="needs two instruction sets")
@pytest.mark.usefixtures("small_images_are_chained")
def test_a_machine_that_cannot_run_the_target_packs_weights_as_the_target_reads_them(cli, monkeypatch):
    b = OnnxBuilder()
    x = b.conv_norm(b.conv_norm(b.input("x", (1, 32, 14, 14)), 32, 40, 3), 40, 40, 3, groups=40)
    saved(b.classifier(x, 40), "net.onnx")
    with monkeypatch.context() as older:
        older.setattr("stages.ir.target._host_instruction_sets", lambda: (RUNNABLE[-1].removeprefix("cpu:"),))
        assert cli("compile", "net.onnx", "--target", RUNNABLE[0], "-o", "net.tuneline").status == 0
    inputs, native = {"x": normal(1, 32, 14, 14)}, pipeline.compile("net.onnx")
    loaded = pipeline.load("net.tuneline")
    assert set(loaded._bundle.objects) == {function.code for function in native.functions.values()}
    np.testing.assert_allclose(*(next(iter(each.run(inputs).values())) for each in (loaded, native)), atol=1e-5)


def test_a_file_for_another_architecture_is_written_and_not_run(cli, refusal):
    target, architecture = ("cpu:neon", "aarch64") if system.architecture() == "x86_64" else ("cpu:avx2", "x86_64")
    assert cli("compile", saved(perceptron(), "net.onnx"), "--target", target, "-o", "net.tuneline").status == 0
    assert f"is for linux on {architecture}" in refusal("infer", "net.tuneline")


def test_the_target_may_be_another_machine_that_the_log_knows(cli, refusal, tuned, monkeypatch):
    server = Target.parse(threads=1)
    isa = f"cpu:{server.isa}"
    monkeypatch.setattr("llvmlite.binding.get_host_cpu_name", lambda: "laptop")
    flags = "compile", tuned.model, "--log", tuned.log, "--strict", "-o", "net.tuneline"
    assert f"It has: {server.name}." in refusal(*flags, "--target", f"{isa}/other/1t")
    assert "Leave out --threads" in refusal(*flags, "--target", server.name, "--threads", 2)
    assert f"tuned only for {server.name}" in refusal(*flags)
    for target in (isa, server.name):
        assert server.name in cli(*flags, "--target", target).out
        assert pipeline.load("net.tuneline").tuning["adopted"] == 2


def test_infer_runs_a_saved_model(cli, two_shapes):
    np.save("x.npy", x := normal(5, 96))
    assert cli("infer", two_shapes, "--input", "x.npy", "--output", "y.npz").status == 0
    np.testing.assert_allclose(np.load("y.npz")["y"], perceptron_output(perceptron(), x), atol=1e-5)
    assert cli("infer", two_shapes).out.startswith("y: float32[1x80]")
    assert cli("infer", two_shapes, "--shape", "5x96").out.startswith("y: float32[5x80]")
    assert cli("infer", two_shapes, "--dim", "batch=2").out.startswith("y: float32[2x80]")


def test_infer_takes_the_sizes_that_compile_was_given(cli, refusal):
    assert cli("compile", saved(perceptron("batch"), "net.onnx"), "--dim", "batch=5", "-o", "net.tuneline").status == 0
    assert cli("infer", "net.tuneline", "--dim", "batch=5").out.startswith("y: float32[5x80]")
    assert 'only for "batch" = 5, not 2' in refusal("infer", "net.tuneline", "--dim", "batch=2")


def test_bench_times_a_saved_model(cli, two_shapes):
    report = cli("bench", two_shapes, "--dim", "batch=5", "--blocks", 1, "--json").json
    assert (report["model"], report["tuned"], list(report["engines"])) == ("net", False, ["tuneline"])


@pytest.mark.parametrize(
    "arguments",
    [
        ("infer", "--check"),
        ("infer", "--log", "tuning.db"),
        ("bench", "--profile"),
        ("bench", "--no-prerun"),
        ("inspect",),
        ("run",),
        ("compile", "-o", "b.tuneline"),
    ],
)
def test_what_needs_the_compiler_refuses_a_saved_model(refusal, two_shapes, arguments):
    assert "compiled already" in refusal(arguments[0], two_shapes, *arguments[1:])
