"""Where trials are timed, and with which cache sizes, on made-up machines."""

import functools
import math
import random
from dataclasses import dataclass

import pytest

from pipeline.workers.local import place
from stages.host import system
from stages.ir import Target


@dataclass(frozen=True)
class Core:
    l1: int
    l2: int
    megahertz: int | None = None
    capacity: int | None = None
    threads: int = 1
    is_listed: bool = False  # among Intel's performance cores


def performance(megahertz):
    return Core(48, 1280, megahertz, 1024, threads=2, is_listed=True)


LITTLE, MIDDLE, BIG = Core(32, 128, 1800, 380), Core(48, 512, 1800, 780), Core(64, 1024, 1800, 1024)
INTEL = [*map(performance, (4900, 5100, 4900, 4900)), *[Core(32, 2048, 3800, 1024)] * 4]
BOOSTING = [Core(32, 512, megahertz, threads=2) for megahertz in (4950, 4850, 4700, 4800, 4650, 4600)]
MACHINES = {
    "intel": INTEL,
    "intel with no clocks": [performance(None)] * 4 + [Core(32, 2048, None, 1024)] * 4,
    "intel with a low-power island": [*INTEL, *[Core(32, 2048, 2500, 1024)] * 2],
    "arm": [LITTLE] * 4 + [BIG] * 4,
    "arm with the big cores first": [BIG] * 2 + [LITTLE] * 4,
    "arm of three kinds": [LITTLE] * 2 + [BIG] + [MIDDLE] * 3,
    "amd with dense cores": [Core(48, 1024, 5100, 1024)] * 2 + [Core(48, 1024, 3300, 1024)] * 4,
    "uniform": [Core(32, 512)] * 6,
    "boosting": BOOSTING,
}


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes these the machine's cores, and returns the core of each processor number."""

    def install(cores, allowed=None):
        owners, files = [], {}
        for core in cores:
            siblings = f"{len(owners)}-{len(owners) + core.threads - 1}"
            for _ in range(core.threads):
                facts = {"topology/thread_siblings_list": siblings, "cpu_capacity": core.capacity}
                facts["cpufreq/cpuinfo_max_freq"] = core.megahertz and core.megahertz * 1000
                caches = (1, "Instruction", 16), (1, "Data", core.l1), (2, "Unified", core.l2)
                for index, (level, kind, size) in enumerate(caches):
                    cache = {"level": level, "type": kind, "size": f"{size}K"}
                    facts |= {f"cache/index{index}/{name}": value for name, value in cache.items()}
                files |= {f"system/cpu/cpu{len(owners)}/{name}": value for name, value in facts.items()}
                owners.append(core)
        if listed := [cpu for cpu, core in enumerate(owners) if core.is_listed]:
            files["cpu_core/cpus"] = f"{listed[0]},{listed[1]}-{listed[-1]}"
        for name, value in files.items():
            if value:
                (path := tmp_path / "sys/devices" / name).parent.mkdir(parents=True, exist_ok=True)
                path.write_text(f"{value}\n")
        monkeypatch.setattr("os.sched_getaffinity", lambda _: set(allowed or range(len(owners))))
        for name in ("physical_cores", "cache_size"):
            monkeypatch.setattr(system, name, functools.partial(getattr(system, name), root=tmp_path))
        return owners

    return install


def caches():
    target = Target.parse("cpu", 1)
    return target.l1_bytes >> 10, target.l2_bytes >> 10


@pytest.mark.parametrize(
    ("machine", "allowed", "threads", "timing", "sizes"),
    [
        ("intel", None, 2, {4, 6}, (48, 1280)),
        ("intel", None, 5, {0, 2, 4, 6, 11}, (48, 1280)),
        ("intel", {8, 9, 10, 11}, 1, {11}, (32, 2048)),
        ("intel", {3, 8, 9}, 1, {3}, (48, 1280)),
        ("intel with no clocks", None, 1, {6}, (48, 1280)),
        ("intel with a low-power island", None, 5, {0, 2, 4, 6, 11}, (48, 1280)),
        ("arm", None, 2, {6, 7}, (64, 1024)),
        ("arm", {0, 1, 2}, 1, {2}, (32, 128)),
        ("arm with the big cores first", None, 2, {0, 1}, (64, 1024)),
        ("arm of three kinds", None, 2, {2, 5}, (64, 1024)),
        ("amd with dense cores", None, 2, {0, 1}, (48, 1024)),
        ("uniform", None, 2, {4, 5}, (32, 512)),
        ("uniform", {1, 2, 4}, 1, {4}, (32, 512)),
        ("boosting", None, 2, {8, 10}, (32, 512)),
    ],
)
def test_trials_are_timed_on_the_fastest_allowed_cores_with_their_caches(
    install, machine, allowed, threads, timing, sizes
):
    install(MACHINES[machine], allowed)
    placement = place(system.physical_cores(), math.inf, threads)
    assert (placement.timing, caches()) == (timing, sizes)
    assert placement.general and placement.general.isdisjoint(timing)


@pytest.mark.parametrize("machine", ["uniform", "boosting"])
def test_a_uniform_machine_keeps_its_order_of_cores_and_its_name(install, machine):
    name = Target.parse("cpu", 2).name
    install(MACHINES[machine])
    assert (system.physical_cores(), Target.parse("cpu", 2).name) == (sorted(system.physical_cores(), key=min), name)


@pytest.mark.parametrize("seed", range(8))
def test_no_build_has_a_faster_core_than_a_timing(install, seed):
    draw = random.Random(seed)
    allowed = draw.sample(range(12), draw.randint(3, 12))
    owners = install(draw.choices([LITTLE, MIDDLE, BIG], k=12), allowed)
    placement = place(system.physical_cores(), math.inf, draw.randint(1, len(allowed) - 2))
    timing, general = ([owners[cpu].capacity for cpu in cpus] for cpus in (placement.timing, placement.general))
    fastest = max((owners[cpu] for cpu in allowed), key=lambda core: core.capacity)
    assert min(timing) >= max(general) and placement.timing | placement.general == set(allowed)
    assert caches() == (fastest.l1, fastest.l2)
