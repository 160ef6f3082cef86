import math

import pytest


@pytest.fixture
def never_disturbed(monkeypatch):
    """For kernels that differ many times over, so that other tests' work on the same cores casts no doubt on a win."""
    monkeypatch.setattr("pipeline.tuning.adoption.race._BUSY", math.inf)
