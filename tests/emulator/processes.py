"""Starting a Python whose `cupy` is the stand-in. Tuneline's workers inherit its path, and so the stand-in too.

By hand: PYTHONPATH=tests/emulator/standin:. python ...
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).parents[2]
STANDIN = Path(__file__).parent / "standin"


def emulated_python(*arguments, timeout=600, **variables):
    path = os.pathsep.join(filter(None, [str(STANDIN), str(ROOT), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path, **variables}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True, timeout=timeout)


def assert_tests_pass_emulated(*arguments):
    """Run pytest on files that need the stand-in, or that would otherwise need a GPU.

    None may skip: the GPU's tests do if the stand-in is not found, and pytest then ends with success.
    """
    with tempfile.NamedTemporaryFile() as report:
        options = "-q", "-rfEs", "--tb=short", "-p", "no:cacheprovider", f"--junitxml={report.name}"
        done = emulated_python("-m", "pytest", *options, *arguments)
        assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]
        assert ElementTree.parse(report.name).find(".//skipped") is None, f"tests were skipped:\n{done.stdout[-6000:]}"
