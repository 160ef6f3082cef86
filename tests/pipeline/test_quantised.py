"""Quantised models as users meet them: on each instruction set, tuned, altered, saved, and in C libraries."""

import dataclasses
import itertools
import shutil
import subprocess
from pathlib import Path

import anyio
import numpy as np
import pytest

import pipeline
from pipeline.cli.compile import command
from pipeline.compiling.selection import Selected, select_schedules
from pipeline.export.library import write_library
from pipeline.export.saved import read_saved, write_saved
from stages.build import build_function, cpu
from stages.build.compiler import default_of
from stages.create.frontends import load_graph
from stages.create.partition.tasks import plan_of
from stages.host import system
from stages.ir import DType, Target
from stages.ir.function import Extension
from store.events import Adopted, Adoption
from tests.support import aarch64, inline
from tests.support.c_libraries import UNSUPPORTED_PROCESSOR, program
from tests.support.history import write
from tests.support.kernels import RUNNABLE, RUNNABLE_WITH_DOTS, normal
from tests.support.narrow_models import Weights
from tests.support.onnx_models import OnnxBuilder
from tests.support.processes import PATIENCE
from tests.support.small_models import perceptron, saved

SIGNS = list(itertools.product((np.uint8, np.int8), repeat=2))
ROWS, TERMS, COLUMNS = 13, 150, 37
EXTENDED = {"cpu:avx512+vnni": "avx512vnni", "cpu:avx2+vnni": "avxvnni", "cpu:neon+dot": "dotprod"}
needs_x86_emulator = pytest.mark.skipif(
    system.architecture() != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs qemu-x86_64"
)


def extreme(shape, dtype, seed=0):
    """Mostly the ends of the range. The first two rows and columns each keep to one end."""
    random, lo, hi = np.random.default_rng([seed, *shape]), np.iinfo(dtype).min, np.iinfo(dtype).max
    values = np.where(random.random(shape) < 0.7, random.choice([lo, hi], shape), random.integers(lo, hi, shape))
    values[:, :2], values[0], values[1] = (lo, hi), lo, hi
    return values.astype(dtype)


def product(w, left=np.uint8, rows=ROWS, zeros=()):
    """Its parameters are w0, and the zero points w1 and w2."""
    b = OnnxBuilder()
    return b.model(b("MatMulInteger", b.input("x", (rows, len(w)), left), w, *zeros))


def sums(x, w, x_zero=0, w_zero=0):
    return (x.astype(np.int64) - x_zero) @ (w.astype(np.int64) - w_zero)


def only_output(model, x):
    (y,) = model.run({"x": x}).values()
    return y


def all_signs():
    """One input of bytes, read as either sign, times weights of either sign; the input; and what it must give."""
    b, x, parts, expected = OnnxBuilder(), extreme((ROWS, TERMS), np.uint8), [], []
    given = b.input("x", x.shape, np.uint8)
    for left, right in SIGNS:
        w, operand = extreme((TERMS, COLUMNS), right), b("Cast", given, to=3) if left is np.int8 else given
        parts.append(b("MatMulInteger", operand, w))
        expected.append(sums(x.view(left), w))
    return b.model(b("Concat", *parts, axis=1)), x, np.concatenate(expected, 1)


def written(model, path, target):
    source = saved(model, path.with_suffix(".onnx"))
    command.main([str(source), "-o", str(path), "--target", target, "--threads", "2"], standalone_mode=False)
    return path


def c_program(model, folder, target, compiler="cc"):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CC", compiler)
        written(model, folder / "net.so", target)
    return program(Path(__file__).with_name("once.c"), folder, "net.so", compiler=compiler)


def answer(built, x, *emulator):
    """The output as int32, or else the status with the message."""
    done = subprocess.run([*emulator, built], input=x.tobytes(), capture_output=True, timeout=PATIENCE)
    return (done.returncode, done.stderr.decode()) if done.returncode else np.frombuffer(done.stdout, np.int32)


@pytest.mark.parametrize("target", RUNNABLE_WITH_DOTS)
def test_sums_are_exact_at_the_extremes_when_compiled_and_when_loaded(tmp_path, target):
    source, x, expected = all_signs()
    (model := pipeline.compile(source, target=target)).save(tmp_path / "net.tuneline")
    for each in (model, pipeline.load(tmp_path / "net.tuneline")):
        np.testing.assert_array_equal(only_output(each, x), expected)


def test_sums_are_exact_at_the_extremes_in_a_c_library(tmp_path):
    source, x, expected = all_signs()
    np.testing.assert_array_equal(answer(c_program(source, tmp_path, "cpu"), x), expected.ravel())


@pytest.mark.slow
@aarch64.needs_qemu
@pytest.mark.parametrize("has_sdot", [False, True])
def test_a_library_for_aarch64_is_exact_and_needs_sdot_only_if_it_is_named(tmp_path, has_sdot):
    source, x, expected = all_signs()
    built = c_program(source, tmp_path, "cpu:neon" + "+dot" * has_sdot, aarch64.COMPILER)
    np.testing.assert_array_equal(answer(built, x, *aarch64.emulator(has_sdot)), expected.ravel())
    if has_sdot:
        status, message = answer(built, x, *aarch64.emulator(has_sdot=False))
        assert status == UNSUPPORTED_PROCESSOR and "for cpu:neon+dot, and this processor lacks dotprod." in message


@pytest.mark.slow
@needs_x86_emulator
def test_a_haswell_runs_a_library_for_avx2_and_refuses_one_with_vnni(tmp_path):
    (source, x, expected), haswell = all_signs(), ("qemu-x86_64", "-cpu", "Haswell")
    np.testing.assert_array_equal(answer(c_program(source, tmp_path, "cpu:avx2"), x, *haswell), expected.ravel())
    status, message = answer(c_program(source, tmp_path, "cpu:avx2+vnni"), x, *haswell)
    assert status == UNSUPPORTED_PROCESSOR and "for cpu:avx2+vnni, and this processor lacks avxvnni." in message


@pytest.mark.parametrize(("target", "feature"), EXTENDED.items())
def test_a_saved_model_needs_an_extension_only_if_it_uses_it(tmp_path, monkeypatch, target, feature):
    plain, integers = Target.parse(target).instructions, product(extreme((TERMS, COLUMNS), np.int8))
    cases = {
        "floats": (perceptron(), target),
        "plain": (integers, target.partition("+")[0]),
        "dots": (integers, target),
    }
    files = {name: written(model, tmp_path / f"{name}.tuneline", text) for name, (model, text) in cases.items()}
    monkeypatch.setattr("stages.ir.target._host_features", lambda: frozenset(plain.features))
    monkeypatch.setattr("stages.ir.target._host_instruction_sets", lambda: (target[4:].partition("+")[0],))
    monkeypatch.setattr(system, "architecture", lambda: plain.architecture)
    assert read_saved(files["floats"]).features == read_saved(files["plain"]).features == plain.features
    with pytest.raises(pipeline.PipelineError, match=rf"with {feature}, which this one lacks.* {cases['plain'][1]}\."):
        pipeline.load(files["dots"])


def bfloat16_model():
    """For a core on which its dot instruction is the default; with an input, and the exact sums."""
    random, b = np.random.default_rng(0), OnnxBuilder()
    x, w = (random.integers(-2, 3, shape).astype(DType.BFLOAT16.numpy) for shape in ((ROWS, 64), (64, COLUMNS)))
    sums = x.astype(np.float32) @ w.astype(np.float32)
    return b.model(b("Cast", b("MatMul", b.input("x", x.shape, x.dtype), w), to=1)), x, sums


@pytest.mark.skipif(system.architecture() != "x86_64", reason="needs x86-64")
def test_files_with_the_bfloat16_instruction_run_only_where_there_is_one(tmp_path, monkeypatch):
    monkeypatch.setattr("llvmlite.binding.get_host_cpu_name", lambda: "znver4")
    (source, x, expected), name = bfloat16_model(), "cpu:avx512+vnni+bf16"
    found = answer(c_program(source, tmp_path, name), x)
    if Target.parse("cpu:avx512+bf16").is_foreign:
        assert found[0] == UNSUPPORTED_PROCESSOR and "for cpu:avx512+bf16, and this processor lacks" in found[1]
    else:
        np.testing.assert_array_equal(found.view(np.float32), expected.ravel())
    file, plain = written(source, tmp_path / "net.tuneline", name), Target.parse(name).instructions.features
    monkeypatch.setattr("stages.ir.target._host_features", lambda: frozenset([*plain, "avx512vnni"]))
    with pytest.raises(pipeline.PipelineError, match="with avx512bf16, which this one lacks"):
        pipeline.load(file)


def test_files_whose_self_check_fails_are_refused(tmp_path):
    """The check stands in for a faulty processor. It is filed under a feature that this one has."""
    host = Target.parse(RUNNABLE[0])
    bundle = read_saved(written(perceptron(), tmp_path / "sound.tuneline", RUNNABLE[0]))
    if not host.instructions.features:
        pytest.skip("needs an instruction set with named features")
    failing = cpu.BACKEND.machine_code(f"define i32 @{Extension.symbol_of('popcnt')}() {{ ret i32 1 }}", host)
    bundle, said = dataclasses.replace(bundle, extensions=(Extension("popcnt", failing),)), "wrong sums in a test of"
    write_saved(bundle, tmp_path / "net.tuneline")
    with pytest.raises(pipeline.PipelineError, match=said):
        pipeline.load(tmp_path / "net.tuneline")
    write_library(bundle, tmp_path / "net.so")
    status, message = answer(program(Path(__file__).with_name("once.c"), tmp_path, "net.so"), np.zeros(0))
    assert status == UNSUPPORTED_PROCESSOR and said in message


@pytest.mark.parametrize("target", [RUNNABLE[-1], "cpu"])
@pytest.mark.parametrize(("left", "right"), SIGNS)
def test_sums_stay_exact_when_mild_weights_and_zero_points_are_set_to_extremes(target, left, right):
    x, w = extreme((ROWS, TERMS), left), extreme((TERMS, COLUMNS), right)
    model = pipeline.compile(product(w // 8, left, "rows", (left(0), right(0))), target=target)
    np.testing.assert_array_equal(only_output(model, x), sums(x, w // 8))
    model.set("w0", w)
    np.testing.assert_array_equal(only_output(model, x), sums(x, w))
    model.set("w1", x_zero := x.max())
    model.set("w2", w_zero := w.max())
    np.testing.assert_array_equal(only_output(model, x[:5]), sums(x[:5], w, x_zero, w_zero))


@pytest.mark.parametrize("target", [RUNNABLE[-1], "cpu"])
def test_a_log_that_was_tuned_on_mild_weights_is_exact_for_extreme_ones(log, target):
    x, w = extreme((ROWS, TERMS), np.uint8), extreme((TERMS, COLUMNS), np.int8)
    result = anyio.run(lambda: inline.tune(product(w // 8), log, target=target, trials=4))
    assert result.outcomes == {"ok": 4}
    model = pipeline.compile(product(w), target=target, threads=1, log=log, strict=True)
    np.testing.assert_array_equal(only_output(model, x), sums(x, w))


@pytest.mark.parametrize(("target", "dot"), [("cpu:avx2", "vpdpbusd"), ("cpu:neon", "sdot")])
def test_a_logged_schedule_is_not_used_by_a_target_without_its_instruction(log, target, dot):
    extended = Target.parse(next(each for each in EXTENDED if each.startswith(target)), 1)
    plan = plan_of(load_graph(product(extreme((TERMS, COLUMNS), np.int8))))
    ((key, task),) = plan.tasks.items()
    schedule = default_of(task, extended)
    adopted = {key: Adopted(schedule.to_json(), build_function(task, extended).digest)}
    anyio.run(write, log, [Adoption(plan.key, extended.name, True, None, adopted, 2.0, 1.0, [])])
    assert select_schedules(plan, extended, log)[key] == Selected(schedule, "adopted")
    other = select_schedules(plan, Target.parse(target, 1), log)[key]
    assert dict(other.schedule.knobs)["dot"] != dict(schedule.knobs)["dot"] == dot
    assert f"the instruction {dot}, which {target} does not use" in other.why


def test_narrow_weights_are_tuned_on_others_and_run_in_a_c_library(log, tmp_path):
    other, source = (Weights.drawn(96, 40, seed=seed).model(rows=(ROWS,), accuracy_level=4) for seed in (0, 1))
    assert anyio.run(lambda: inline.tune(other, log, trials=4)).outcomes == {"ok": 4}
    x = normal(ROWS, 96)
    tuned = only_output(pipeline.compile(source, threads=1, log=log, strict=True), x)
    np.testing.assert_allclose(tuned, x @ Weights.drawn(96, 40, seed=1).matrix(), atol=0.02)
    np.testing.assert_array_equal(answer(c_program(source, tmp_path, "cpu"), x).view(np.float32), tuned.ravel())
