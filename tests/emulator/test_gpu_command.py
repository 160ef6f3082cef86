"""`python -m tests.gpu` and its parts. They are tested here, since all in tests/gpu is skipped without a GPU."""

import os
import sys

import pytest

from tests.benchmarks.gpu import SECTIONS, Skipped, print_case
from tests.emulator.processes import ROOT, STANDIN, emulated_python
from tests.gpu import __main__ as command
from tests.gpu.machine import packages
from tests.gpu.steps import Phase, run, succeeded
from tests.support.node_suite import CORRECTED, trusted
from tests.support.processes import PATIENCE, eventually, is_running

# Leaves a process behind, and ends only once its own line is in the files that it is given.
_AWAITS_ITS_LINE = """
import os, signal, sys, time
if not (child := os.fork()):
    signal.pause()
print(line := f"skipped {child}", flush=True)
while not all(os.path.exists(path) and line in open(path).read() for path in sys.argv[1:]):
    time.sleep(0.01)
"""
_CASES = """
import os, signal, pytest
poisoned = []
def test_faults():
    poisoned.append(True)
    raise RuntimeError("an illegal address")
def test_next(): assert not poisoned
def test_dies(): os.kill(os.getpid(), signal.SIGKILL)
def test_skips(): pytest.skip("no library")
def test_last(): assert not poisoned
"""
_HANGS = """
import signal
from tests.support.isolation import isolated
print(*isolated(lambda hangs: signal.pause(), [[1, 2]], bool, limit=0.05), sep="\\n")
"""


def script(code, *arguments):
    return [sys.executable, "-I", "-S", "-c", code, *arguments]


def test_a_step_that_hangs_or_fails_does_not_hide_the_next(tmp_path):
    phases = [
        Phase(0.1, {"hangs": script("import signal; signal.pause()")}),
        Phase(PATIENCE, {"raises": script("1 / 0"), "dies": script("import os; os.kill(os.getpid(), 9)")}),
        Phase(PATIENCE, {"only says so": script("print('wrong c')")}),
        Phase(PATIENCE, {"skips": script("print('skipped a: no library')"), "works": script("print('passed b')")}),
    ]
    steps = run(phases, tmp_path)
    assert [step.status for step in steps] == ["out of time", "failed", "failed", "failed", "skipped", "passed"]
    assert not succeeded(steps) and succeeded(steps[-2:]) and not succeeded(steps[-2:-1])
    summary = (tmp_path / "summary.md").read_text()
    assert all(text in summary for text in ("ZeroDivisionError", "skipped a: no library", "| 1 passed |"))
    assert {path.name for path in tmp_path.iterdir()} == {"log.txt", "summary.md"}


def test_results_are_written_while_a_step_runs_and_its_processes_end_with_it(tmp_path):
    files = tmp_path / "log.txt", tmp_path / "summary.md"
    (step,) = run([Phase(PATIENCE, {"waits": script(_AWAITS_ITS_LINE, *files)})], tmp_path)
    assert step.status == "skipped"
    assert eventually(lambda: not is_running(int(step.lines[0].split()[1])))


@pytest.mark.slow
def test_a_test_that_fails_or_dies_does_not_spoil_the_next(tmp_path):
    (cases := tmp_path / "cases.py").write_text(_CASES)
    done = emulated_python(
        *command.pytest(cases, limit=PATIENCE)[1:], PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", PYTEST_ADDOPTS=""
    )
    lines = [line for line in done.stdout.splitlines() if "cases.py::" in line]
    assert done.returncode == 1 and [(line.split()[0], line.partition("::")[2]) for line in lines] == [
        ("failed", "test_faults: RuntimeError: an illegal address"),
        ("passed", "test_next"),
        ("failed", "test_dies: its process ended with status -9"),
        ("skipped", "test_skips: no library"),
        ("passed", "test_last"),
    ]


def test_a_case_that_hangs_is_ended_and_shows_where():
    done = emulated_python("-c", _HANGS)
    assert done.stdout.count("or hung for 0.05 s") == 2 and done.stderr.count("most recent call first") >= 2


def test_a_case_of_the_benchmark_that_fails_or_lacks_its_rival_ends_only_itself(capsys):
    def rows(error=None):
        yield "cube", "cublas", 2.0, 1.0, 0.5, 0.9
        if error:
            raise error

    assert print_case("a", rows(RuntimeError("a fault")), goals=False)
    assert not print_case("b", rows(Skipped("no rival")), goals=False)
    assert print_case("c", rows(), goals=True) and not print_case("d", rows(), goals=False)
    lines = capsys.readouterr().out.splitlines()
    assert {"failed a: RuntimeError: a fault", "skipped b: no rival"} <= {*lines}
    assert [line for line in lines if line.startswith("passed")] == ["passed d"]


def test_the_steps_fit_into_eight_minutes_and_leave_nothing_out():
    phases = command.phases("models")
    assert sum(phase.seconds for phase in phases) < 8 * 60
    words = {word for phase in phases for each in phase.commands.values() for word in each}
    files = {f"tests/gpu/{path.name}" for path in (ROOT / "tests/gpu").glob("test_*.py")}
    assert files and files | SECTIONS.keys() <= words


@pytest.mark.slow
def test_the_command_runs_on_the_stand_in_and_a_missing_library_is_only_skipped(tmp_path):
    (tmp_path / "cudnn.py").write_text("raise ImportError('no cudnn here')")
    path = os.pathsep.join(map(str, (tmp_path, STANDIN, *filter(None, sys.path))))
    done = emulated_python(
        "-m", "tests.gpu", tmp_path, "--only", "machine", "convolution", "--small", "--time", 10, PYTHONPATH=path
    )
    assert done.returncode == 0, done.stdout + done.stderr
    summary = (tmp_path / "summary.md").read_text()
    assert done.stdout.endswith(summary) and "skipped cudnn: ImportError: no cudnn here" in summary
    assert "| machine | passed |" in summary and "| convolution | skipped |" in summary


@pytest.mark.slow
def test_selecting_the_gpus_tests_imports_no_others():
    options = "-m", "gpu", "--collect-only", "-q", "-p", "no:cacheprovider"
    done = emulated_python("-m", "pytest", *options, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", PYTEST_ADDOPTS="")
    assert done.returncode == 0 and "tests/gpu/test_running.py::" in done.stdout and "deselected" not in done.stdout


def test_a_package_that_is_missing_or_too_old_is_named():
    found = [*packages(["pytest>=1", "pytest>=999", "no-such-package"])]
    assert found == [f"pytest {pytest.__version__}", f"pytest {pytest.__version__} (NOT >=999)", "no no-such-package"]


def test_node_tests_with_wrong_expectations_are_left_out_only_until_onnx_corrected_them():
    names = ["test_abs", *CORRECTED]
    assert trusted(names, "1.23.1") == ["test_abs"] and trusted(names, "1.24.0") == names
