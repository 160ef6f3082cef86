import importlib.util
from pathlib import Path

import pytest

from tests.support.ray_cluster import run_confined, why_unconfined


@pytest.mark.slow
def test_a_real_cluster_of_two_nodes_from_its_start_to_its_loss():
    if not importlib.util.find_spec("ray"):
        pytest.skip("Ray is not installed")
    if why := why_unconfined():
        pytest.skip(f"Ray must run in a network namespace of its own, and none can be made here: {why}")
    done = run_confined(Path(__file__).with_name("cluster_life.py"), capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-6000:]
