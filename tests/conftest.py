import atexit
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# The peers read these as they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

# One kernel cache for the whole run, which xdist's workers and every subprocess inherit, and never the user's own.
if "PYTEST_XDIST_WORKER" not in os.environ:
    os.environ["XDG_CACHE_HOME"] = tempfile.mkdtemp(prefix="tuneline-tests-")
    os.environ.pop("TUNELINE_CACHE_MB", None)
    atexit.register(shutil.rmtree, os.environ["XDG_CACHE_HOME"], ignore_errors=True)

# A shell's background job starts with Ctrl-C ignored, and so would every process of the tests that press it.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "repeatable", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")

QUICK_SEEDS = 3
GPU_TESTS = Path(__file__).with_name("gpu")


def pytest_ignore_collect(collection_path, config):
    """`-m gpu` does not even import the other tests, which need packages that a GPU's host may lack."""
    is_related = collection_path.is_relative_to(GPU_TESTS) or GPU_TESTS.is_relative_to(collection_path)
    return True if config.option.markexpr == "gpu" and not is_related else None


def pytest_itemcollected(item):
    """Of a test that draws its cases from a parameter `seed`, the quick subset has the first few."""
    if hasattr(item, "callspec") and item.callspec.params.get("seed", 0) >= QUICK_SEEDS:
        item.add_marker(pytest.mark.slow)


@pytest.fixture
def small_images_are_chained(monkeypatch):
    monkeypatch.setattr("stages.create.partition.chains._WIDE_BYTES", 0)
    monkeypatch.setattr("stages.create.partition.chains._SHORTEST_LINE", 1)
