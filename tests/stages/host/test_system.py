import contextlib
import math
import threading

import pytest

from stages.errors import PipelineError, UnsupportedError
from stages.host import system

V1 = {"cpu,cpuacct/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("membership", "files", "quota"),
    [
        ("", {}, math.inf),
        ("0::/", {"cpu.max": "max 100000"}, math.inf),
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/pod/box", {"pod/cpu.max": "150000 100000", "pod/box/cpu.max": "400000 100000"}, 1.5),
        ("5:memory:/\n4:cpu,cpuacct:/docker/unseen", V1 | {"cpu,cpuacct/cpu.cfs_quota_us": "300000"}, 3),
        ("4:cpu,cpuacct:/", V1 | {"cpu,cpuacct/cpu.cfs_quota_us": "-1"}, math.inf),
    ],
)
def test_the_quota_is_the_least_of_the_cgroup_and_its_ancestors(tmp_path, membership, files, quota):
    contents = {"proc/self/cgroup": membership} | {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in contents.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert system.cpu_quota(tmp_path) == quota


@pytest.mark.parametrize(("quota", "cores"), [(2, 2), (2.5, 2), (0.2, 1), (math.inf, 64)])
def test_the_quota_limits_the_cores(monkeypatch, quota, cores):
    monkeypatch.setattr(system, "physical_cores", lambda: [frozenset([cpu]) for cpu in range(64)])
    monkeypatch.setattr(system, "cpu_quota", lambda: quota)
    assert system.usable_cores() == cores


@pytest.mark.parametrize("nbytes", [0, 1, 4097, 3 << 20])
def test_allocated_memory_is_aligned_and_zero(nbytes):
    memory = system.allocate(nbytes)
    assert (memory.nbytes, memory.ctypes.data % 4096, memory.any()) == (nbytes, 0, False)


def test_an_impossible_allocation_is_a_pipeline_error():
    with pytest.raises(PipelineError, match="cannot allocate"):
        system.allocate(1 << 62)


def test_another_processor_gets_one_clear_error(monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "riscv64")
    with pytest.raises(UnsupportedError, match="riscv64"):
        system.architecture()


@pytest.mark.parametrize(
    ("membership", "files", "spare"),
    [
        ("0::/", {}, 500 << 10),
        ("0::/box", {"box/memory.max": "9000", "box/memory.stat": "anon 1000\nfile 7000\nshmem 300\nanon_thp 5"}, 7700),
        (
            "4:memory:/",
            {
                "memory/memory.limit_in_bytes": "9000",
                "memory/memory.stat": "rss 1\nshmem 1\ntotal_cache 7000\ntotal_rss 2000\ntotal_shmem 300",
            },
            6700,
        ),
    ],
)
def test_spare_memory_is_what_the_machine_and_each_cgroup_have_left(tmp_path, membership, files, spare):
    contents = {"proc/self/cgroup": membership, "proc/meminfo": "MemFree: 1 kB\nMemAvailable:    500 kB"}
    for name, text in (contents | {f"sys/fs/cgroup/{name}": text for name, text in files.items()}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert system.spare_memory(tmp_path) == spare


def test_confined_memory_leaves_room_for_the_stacks_of_all_threads_and_ends_with_its_block(monkeypatch):
    monkeypatch.setattr(system, "spare_memory", lambda: 16 << 20)
    done = threading.Event()
    threads = [threading.Thread(target=done.wait) for _ in range(32)]
    with system.confined_memory(len(threads)), contextlib.ExitStack() as stack:
        for thread in threads:
            thread.start()
            stack.callback(thread.join)
            stack.callback(done.set)
        with pytest.raises(PipelineError, match="cannot allocate"):
            system.allocate(1 << 30)
    assert len(system.allocate(1 << 30)) == 1 << 30
