"""Tests of the CUDA target as a whole. They need a GPU, or the stand-in on which tests/emulator runs most of them."""

import pytest

from pipeline import PipelineError
from stages.host.gpu import load_cupy
from stages.ir import Target


@pytest.fixture(scope="session", autouse=True)
def target():
    try:
        (target := Target.parse("cuda")).require_runnable()
    except PipelineError as error:
        pytest.skip(str(error))
    return target


@pytest.fixture
def cupy():
    return load_cupy()
