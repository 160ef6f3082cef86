"""Libraries in C programs, on this processor and on emulated ones."""

import re
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from pipeline.cli.compile import command
from pipeline.export import library
from stages.host import system
from stages.ir import Target
from tests.support.aarch64 import COMPILER as CROSS
from tests.support.aarch64 import emulator
from tests.support.c_libraries import STEERED, STRICT, UNSUPPORTED_PROCESSOR, program
from tests.support.control_models import parsed
from tests.support.onnx_models import OnnxBuilder
from tests.support.processes import PATIENCE
from tests.support.small_models import perceptron, perceptron_output, saved

HERE, BATCHES = Path(__file__).parent, (3, 40, 41, 42)
IS_X86 = system.architecture() == "x86_64"
# No emulator here knows AVX-512.
TARGET = "cpu:avx2" if Target.parse().isa == "avx512" else "cpu"


def needs(*programs, x86=False):
    return pytest.mark.skipif(not all(map(shutil.which, programs)) or x86 > IS_X86, reason=f"needs {programs}")


def write_both(folder, target, compiler="cc", options=""):
    """With the `compile` command. Returns the program that uses them together."""
    random, b, dense = np.random.default_rng(1), OnnxBuilder(), perceptron("batch")
    table, ids = random.standard_normal((50, 300), np.float32), random.integers(0, 50, 70)
    saved(b.model(b("Softmax", b("Gather", table, b.input("ids", [70], "int64")))), folder / "lookup.onnx")
    powers = np.exp(table[ids].astype(float))
    cases = {"lookup0": (ids, powers / powers.sum(1, keepdims=True))}
    for variant, batch in enumerate(BATCHES):
        x = random.standard_normal((batch, 96), np.float32)
        cases[f"dense{variant}"] = x, perceptron_output(dense, x.astype(float))
    for name, (given, truth) in cases.items():
        given.tofile(folder / f"{name}.in")
        truth.astype(np.float32).tofile(folder / f"{name}.out")
    saved(dense, folder / "dense.onnx")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("CC", f"{compiler} {options}")
        dims = [f"--dim=batch={batch}" for batch in BATCHES]
        for arguments in (["dense.onnx", "-o", "dense.so", *dims], ["lookup.onnx", "-o", "liblookup.so"]):
            command.main([*arguments, "--target", target, "--threads", "2"], standalone_mode=False)
    return program(HERE / "together.c", folder, "dense.so", "-L.", "-llookup", compiler=compiler)


def write_steered(folder, target, compiler="cc"):
    model = saved(parsed(STEERED), folder / "steered.onnx")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CC", compiler)
        arguments = str(model), "-o", str(folder / "net.so"), "--dim=n=3", "--dim=n=40", "--target", target
        command.main([*arguments, "--threads", "2"], standalone_mode=False)
    return program(HERE / "steered.c", folder, "net.so", compiler=compiler)


@pytest.fixture(scope="module")
def steered(tmp_path_factory):
    return write_steered(tmp_path_factory.mktemp("steered"), TARGET)


@pytest.fixture(scope="module")
def together(tmp_path_factory):
    return write_both(tmp_path_factory.mktemp("libraries"), TARGET)


@pytest.fixture(scope="module")
def host(together):
    return program(HERE / "host.c", together.parent, "-ldl", "-lm")


def ended(path, argument, *before):
    done = subprocess.run([*before, path, argument], cwd=path.parent, capture_output=True, text=True, timeout=PATIENCE)
    return done.returncode, done.stdout + done.stderr


def test_a_program_runs_two_models_at_once_from_several_threads(together):
    assert ended(together, "100") == (0, "right\n")


@pytest.mark.slow
@needs("valgrind")
@pytest.mark.parametrize(("name", "argument"), [("together", "2"), ("steered", "threads")])
def test_nothing_leaks_and_nothing_is_touched_out_of_bounds(request, name, argument):
    options = "-q", "--leak-check=full", "--show-leak-kinds=all", "--errors-for-leak-kinds=all", "--error-exitcode=9"
    assert ended(request.getfixturevalue(name), argument, "valgrind", "--fair-sched=try", *options) == (0, "right\n")


@pytest.mark.parametrize("check", ["threads", "forking", "starving", "unmapping"])
def test_a_program_runs_a_model_with_control(steered, check):
    assert ended(steered, check) == (0, "right\n")


@pytest.mark.parametrize("check", ["unloading", "sleeping", "forking", "floating", "signalling", "pinning", "starving"])
def test_the_library_is_a_good_guest(host, check):
    assert ended(host, check) == (0, "")


def test_where_a_file_cannot_have_huge_pages_a_read_only_copy_takes_its_place(tmp_path):
    built = program(HERE / "pages.c", tmp_path, "-I", *library.__path__)
    (tmp_path / "data").write_bytes(np.arange(7 << 18, dtype=np.int32).tobytes())
    assert ended(built, "data") == (-signal.SIGSEGV, "the same\n")


@needs("qemu-x86_64", x86=True)
@pytest.mark.skipif(Target.parse(TARGET).isa != "avx2", reason="needs AVX2")
@pytest.mark.parametrize(
    ("processor", "lacking"),
    [("Nehalem", r"\w+"), ("qemu64", r"\w+"), ("max,-xsave", r"\w+")]
    + [(f"max,-{name}", name) for name in ("avx2", "fma", "f16c", "bmi2", "movbe")]
    + [("max,-bmi1", "bmi"), ("max,-abm", "lzcnt")],
)
def test_a_processor_that_lacks_a_feature_gets_a_status(together, processor, lacking):
    status, said = ended(together, "1", "qemu-x86_64", "-cpu", processor)
    assert status == 1
    assert re.match(rf"{UNSUPPORTED_PROCESSOR}, no model: .* cpu:avx2, and this processor lacks {lacking}\.", said)


@needs("qemu-x86_64", x86=True)
def test_code_for_an_old_processor_runs_there_whatever_the_compiler_would_choose(tmp_path):
    built = write_both(tmp_path, "cpu:sse4", options="-march=skylake-avx512")
    assert ended(built, "4", "qemu-x86_64", "-cpu", "Nehalem") == (0, "right\n")


@pytest.mark.slow
@needs(CROSS, "qemu-aarch64")
def test_a_library_for_aarch64_is_right(tmp_path):
    built, qemu = write_both(tmp_path, "cpu:neon", CROSS), emulator()
    assert ended(built, "4", *qemu) == (0, "right\n")
    assert ended(program(HERE / "host.c", tmp_path, "-ldl", "-lm", compiler=CROSS), "floating", *qemu) == (0, "")


@pytest.mark.slow
@needs(CROSS, "qemu-aarch64")
def test_a_library_with_control_for_aarch64_is_right(tmp_path):
    assert ended(write_steered(tmp_path, "cpu:neon", CROSS), "threads", *emulator()) == (0, "right\n")


def test_the_library_needs_little_and_exports_only_its_functions(together):
    def elf(option):
        return subprocess.check_output(["readelf", "-W", option, "liblookup.so"], cwd=together.parent, text=True)

    dynamic, segments = elf("--dynamic"), elf("--segments")
    assert set(re.findall(r"NEEDED.*\[(.*)\]", dynamic)) <= {"libc.so.6", "libm.so.6", "libpthread.so.0"}
    assert re.findall(r"SONAME.*\[(.*)\]", dynamic) == ["liblookup.so"]
    assert "TEXTREL" not in dynamic
    assert re.search(r"GNU_STACK.* RW  ", segments)
    sizes = {flags.strip(): int(size, 16) for size, flags in re.findall(r"LOAD +(?:\S+ ){3}(\S+) \S+ (...)", segments)}
    assert sizes["RW"] < 50 * 300 * 4 and "RWE" not in sizes  # the weights are not among what is writable
    defined = re.findall(r"(?:GLOBAL|WEAK) +\w+ +(?:\d+|ABS) (\S+)", elf("--dyn-syms"))
    names = "create declared_input declared_output destroy find_variant free_results input output output_shapes"
    names += " run run_alloc run_sized"
    assert sorted(defined) == [f"lookup_{name}" for name in names.split()]


@needs("c++")
def test_a_program_in_cpp_links(together):
    source = together.with_name("user.cpp")
    source.write_text('#include "dense.h"\n#include "liblookup.h"\nint main() { return dense_input(0, 0)->rank; }\n')
    command = ["c++", "-std=c++11", *STRICT, source, "dense.so", "-Wl,-rpath,$ORIGIN", "-o", "user"]
    subprocess.run(command, cwd=source.parent, check=True)
    assert ended(source.with_name("user"), "") == (2, "")
