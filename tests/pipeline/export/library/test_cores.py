import os
import subprocess
from pathlib import Path

import pytest

from pipeline.export import library
from stages.host import system
from tests.support.c_libraries import program

NONE = 2**63 - 1
V1 = {"cpu,cpuacct/cpu.cfs_period_us": "100000"}


@pytest.fixture(scope="module")
def cores(tmp_path_factory):
    """Gives the physical cores, the quota, the usable cores and the usable memory."""
    built = program(Path(__file__).with_name("cores.c"), tmp_path_factory.mktemp("cores"), "-I", *library.__path__)

    def under(root, files):
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text + "\n")
        return tuple(map(int, subprocess.check_output([built, root]).split()))

    return under


@pytest.mark.parametrize(
    ("membership", "files", "quota"),
    [
        ("", {}, NONE),
        ("0::/", {"cpu.max": "max 100000"}, NONE),
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/a b", {"a b/cpu.max": "20000 100000"}, 0),
        ("0::/pod/box", {"pod/cpu.max": "150000 100000", "pod/box/cpu.max": "400000 100000"}, 1),
        ("5:memory:/\n4:cpu,cpuacct:/docker/unseen", V1 | {"cpu,cpuacct/cpu.cfs_quota_us": "300000"}, 3),
        ("4:cpu,cpuacct:/", V1 | {"cpu,cpuacct/cpu.cfs_quota_us": "-1"}, NONE),
        ("3:cpuset:/", {"cpuset/cpu.cfs_quota_us": "100000", "cpuset/cpu.cfs_period_us": "100000"}, NONE),
    ],
)
def test_the_least_quota_of_the_cgroup_and_its_ancestors_limits_the_cores(cores, tmp_path, membership, files, quota):
    contents = {"proc/self/cgroup": membership} | {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    allowed = len(os.sched_getaffinity(0))
    assert cores(tmp_path, contents)[:3] == (allowed, quota, max(1, min(allowed, quota)))


def test_the_hardware_threads_of_a_core_count_once(cores, tmp_path):
    allowed = os.sched_getaffinity(0)
    files = {f"sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list": f"0-{max(allowed)}" for cpu in allowed}
    assert cores(tmp_path, files)[:3] == (1, NONE, 1)


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/pod/box", {"pod/memory.max": "4096", "pod/box/memory.max": "max"}),
        ("4:cpu:/\n5:memory:/a", {"memory/a/memory.limit_in_bytes": "4096", "memory/memory.limit_in_bytes": "8192"}),
    ],
)
def test_the_least_limit_of_the_cgroup_and_its_ancestors_limits_the_memory(cores, tmp_path, membership, files):
    contents = {"proc/self/cgroup": membership} | {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    assert cores(tmp_path, contents)[3] == 4096


def test_this_machine_has_as_many_cores_and_as_much_memory_as_from_python(cores):
    assert cores("", {})[2:] == (system.usable_cores(), system.usable_memory())
