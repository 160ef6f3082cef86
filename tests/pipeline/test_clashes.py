import subprocess
import sys

import pytest

from tests.support.processes import ENVIRONMENT, PATIENCE


def python(folder, own_file, *arguments):
    (folder / own_file).parent.mkdir(exist_ok=True)
    (folder / own_file).touch()
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, timeout=PATIENCE)


@pytest.mark.parametrize("own_file", ["store.py", "stages/__init__.py"])
def test_a_module_that_hides_one_of_ours_is_named(tmp_path, own_file):
    command = python(tmp_path, own_file, "-m", "pipeline", "run")
    assert (command.returncode, len(command.stderr.splitlines())) == (2, 1)
    assert command.stderr.startswith(f"error: {tmp_path / own_file} hides")
    script = python(tmp_path, own_file, "-c", "from pipeline import compile")
    assert f"ImportError: {tmp_path / own_file} hides" in script.stderr


def test_a_folder_of_data_hides_nothing(tmp_path):
    assert python(tmp_path, "store/prices.csv", "-c", "from pipeline import PipelineError").returncode == 0
