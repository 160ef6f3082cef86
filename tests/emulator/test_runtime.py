"""The CUDA target's whole path, on the stand-ins for CuPy, cuBLAS and cuDNN."""

import pytest

from tests.emulator.processes import assert_tests_pass_emulated


@pytest.mark.slow
def test_models_run_on_the_stand_in():
    assert_tests_pass_emulated(
        "tests/gpu/test_running.py", "tests/gpu/test_libraries.py", "tests/emulator/runtime_cases.py"
    )


@pytest.mark.slow
def test_models_are_tuned_on_the_stand_in():
    assert_tests_pass_emulated("tests/gpu/test_tuning.py")
