import functools
import inspect
import json
import re
from pathlib import Path

import pytest

from tests.emulator.processes import assert_tests_pass_emulated, emulated_python

# Prints the parameters of each public function and method of the stand-in, and the value of each constant.
_SURFACE = """
import inspect, json, cupy
from cupy import cuda
found = {}
def visit(path, owner):
    for name, value in inspect.getmembers(owner, lambda value: not inspect.ismodule(value)):
        home = getattr(value, "__module__", None) or ""
        if name.startswith("_") or name in ("pointer_of", "PROPERTIES"):
            continue
        if inspect.isclass(value) and home.startswith("cupy"):
            visit(f"{path}.{name}", value)
        elif inspect.isroutine(value) and home.startswith("cupy"):
            found[f"{path}.{name}"] = [each for each in inspect.signature(value).parameters if each != "self"]
        elif isinstance(value, int):
            found[f"{path}.{name}"] = value
for module in (cupy, cuda, cuda.runtime, cuda.driver, cuda.nvrtc):
    visit(module.__name__, module)
print(json.dumps(found))
"""


def test_the_stand_in_is_as_strict_as_cuda():
    assert_tests_pass_emulated(Path(__file__).with_name("standin_cases.py"))


def test_a_test_that_skips_on_the_stand_in_does_not_count_as_passed(tmp_path):
    (cases := tmp_path / "cases.py").write_text("import pytest\ndef test_it(): pytest.skip('no GPU')\n")
    with pytest.raises(AssertionError, match=r"(?s)tests were skipped.*no GPU"):
        assert_tests_pass_emulated(cases)


def test_the_stand_in_has_only_the_names_parameters_and_constants_of_cupy():
    cupy = pytest.importorskip("cupy")
    done, wrong = emulated_python("-c", _SURFACE), {}
    assert done.returncode == 0, done.stderr
    for path, ours in json.loads(done.stdout).items():
        real = functools.reduce(lambda owner, name: getattr(owner, name, None), path.split(".")[1:], cupy)
        theirs = parameters_of(real) if callable(real) else real
        if real is None or (theirs is not None and theirs != ours):
            wrong[path] = ours, theirs
    assert not wrong


def parameters_of(function):
    """From its signature, or from the one that Cython writes into its docstring. None if there is neither."""
    try:
        names = list(inspect.signature(function).parameters)
    except ValueError:
        if not (written := re.match(r"[\w.]+\((.*)\)", function.__doc__ or "")):
            return None
        names = [each.partition("=")[0].split()[-1].lstrip("*") for each in written[1].split(",") if each]
    return [name for name in names if name not in ("", "self", "cls")]
