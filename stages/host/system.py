"""Everything that asks the operating system. Linux is supported; the POSIX fallbacks serve macOS."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import itertools
import math
import mmap
import os
import platform
import re
import resource
import sys
import tempfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stages.errors import PipelineError, UnsupportedError

WORKER_SHARE = 0.9  # of the spare memory

_AVAILABLE = r"MemAvailable: +(\d+) kB"
_UNRECLAIMABLE = {False: r"(?m)^(?:anon|shmem) (\d+)$", True: r"(?m)^total_(?:rss|shmem) (\d+)$"}  # by `is_old`
_USUAL_STACK = 8 << 20
_HUGE_PAGE = 2 << 20
_CPUS = "sys/devices/system/cpu"
_SAME_KIND = 0.9  # of a core's speed. Cores of one kind boost to clocks that are a few percent apart
_CLEAN_MAPPING = r"^(\w+)-(\w+) r-.p .*{}.*\n(?:[A-Z].*\n)*?Anonymous: +0 kB\n(?:[A-Z].*\n)*?Swap: +0 kB$"
_ARCHITECTURES = {"x86_64": "x86_64", "aarch64": "aarch64", "arm64": "aarch64"}
_AT_HWCAP, _HWCAP_ASIMDDP = 16, 1 << 20


def architecture() -> str:
    if sys.platform not in ("linux", "darwin") or platform.machine() not in _ARCHITECTURES:
        raise UnsupportedError(
            f"Tuneline runs on Linux, on x86-64 or AArch64, and this is {sys.platform} on {platform.machine()}."
        )
    return _ARCHITECTURES[platform.machine()]


def has_arm_dot_product() -> bool:
    """Asked on AArch64. Every Mac of that kind has it."""
    return sys.platform == "darwin" or bool(ctypes.CDLL(None).getauxval(ctypes.c_ulong(_AT_HWCAP)) & _HWCAP_ASIMDDP)


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def physical_cores(root: Path = Path("/")) -> list[frozenset[int]]:
    """The cores that this process may use, each as the numbers of its hardware threads. The fastest kind is last."""
    return [core for kind in _kinds_of_core(root) for core in kind]


def _kinds_of_core(root: Path) -> list[list[frozenset[int]]]:
    """From the slowest to the fastest, which is where the system puts busy threads for as long as it has room."""
    allowed = os.sched_getaffinity(0) if sys.platform == "linux" else range(os.cpu_count() or 1)
    cores: dict[str, set[int]] = {}
    for cpu in sorted(allowed):
        cores.setdefault(_read(root / _CPUS / f"cpu{cpu}/topology/thread_siblings_list") or str(cpu), set()).add(cpu)
    speeds = [_speeds(root, min(core)) for core in cores.values()]
    ranks = zip(*map(_ranks, zip(*speeds, strict=True)), strict=True)
    kinds: dict[tuple[int, ...], list[frozenset[int]]] = {}
    for core, rank in zip(cores.values(), ranks, strict=True):
        kinds.setdefault(rank, []).append(frozenset(core))
    return [kinds[rank] for rank in sorted(kinds)]


@functools.cache
def _speeds(root: Path, cpu: int) -> tuple[int, ...]:
    """Signs of a fast core, the surest first, and 0 where the system has none. No one of them is on all machines.

    Intel lists its performance cores, ARM rates each core's capacity, and AMD's dense cores only have a slower clock.
    """
    spans = re.findall(r"(\d+)(?:-(\d+))?", _read(root / "sys/devices/cpu_core/cpus"))
    figures = (_read(root / _CPUS / f"cpu{cpu}" / name) for name in ("cpu_capacity", "cpufreq/cpuinfo_max_freq"))
    is_listed = any(int(first) <= cpu <= int(last or first) for first, last in spans)
    return is_listed, *(int(figure) if figure.isdigit() else 0 for figure in figures)


def _ranks(speeds: Sequence[int]) -> list[int]:
    """For each, how many clear steps it is above the slowest."""
    steps = [fast for slow, fast in itertools.pairwise(sorted(speeds)) if slow < fast * _SAME_KIND]
    return [sum(speed >= step for step in steps) for speed in speeds]


def _cgroups(root: Path, controller: str) -> Iterator[tuple[Path, bool]]:
    """The folders of this process's cgroups and their ancestors, and whether each is of version 1."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            for each in (Path(group), *Path(group).parents):
                yield root / "sys/fs/cgroup" / controllers / each.relative_to("/"), bool(controllers)


def cpu_quota(root: Path = Path("/")) -> float:
    """How many processors' time the cgroup and its ancestors allow."""
    quota = math.inf
    for folder, is_old in _cgroups(root, "cpu"):
        files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if is_old else ("cpu.max",)
        match " ".join(_read(folder / name) for name in files).split():
            case [allowed, period] if allowed.isdigit():
                quota = min(quota, int(allowed) / int(period))
    return quota


@functools.cache
def _memory_limits(root: Path) -> list[tuple[Path, bool, int]]:
    limits = (
        (folder, is_old, _read(folder / ("memory.limit_in_bytes" if is_old else "memory.max")))
        for folder, is_old in _cgroups(root, "memory")
    )
    return [(folder, is_old, int(limit)) for folder, is_old, limit in limits if limit.isdigit()]


@functools.cache
def usable_memory(root: Path = Path("/")) -> int:
    """The machine's bytes, or the fewer that the cgroup and its ancestors allow."""
    return min([os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE, *(limit for *_, limit in _memory_limits(root))])


def spare_memory(root: Path = Path("/")) -> int:
    """The bytes that can be had now without the system or a cgroup ending some process. Caches count as spare."""
    spare = [usable_memory(root), *(int(kb) << 10 for kb in re.findall(_AVAILABLE, _read(root / "proc/meminfo")))]
    for folder, is_old, limit in _memory_limits(root):
        spare.append(limit - sum(map(int, re.findall(_UNRECLAIMABLE[is_old], _read(folder / "memory.stat")))))
    return max(min(spare), 0)


@contextlib.contextmanager
def confined_memory(threads: int) -> Iterator[None]:
    """For a worker. What it allocates in the block fails while the rest of the machine still has room.

    The limit is on addresses. The stacks of the `threads` take many and use few, so they come on top.
    """
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if sys.platform == "linux" and (sizes := _read(Path("/proc/self/statm")).split()):
        stacks = threads * max(resource.getrlimit(resource.RLIMIT_STACK)[0], _USUAL_STACK)
        most = int(sizes[5]) * mmap.PAGESIZE + stacks + int(spare_memory() * WORKER_SHARE)
        resource.setrlimit(resource.RLIMIT_DATA, (most if soft == resource.RLIM_INFINITY else min(most, soft), hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


def be_first_to_go() -> None:
    """If memory runs out all the same, the system ends this process before any other."""
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def require_memory(nbytes: int, owner: str) -> None:
    """Ask before allocating: the system grants more than it has, and kills the process that then uses it."""
    if nbytes > usable_memory():
        raise PipelineError(
            f"{owner} needs {nbytes / 2**30:,.1f} GiB of memory, and this process may use "
            f"{usable_memory() / 2**30:,.1f}. Use smaller shapes or more memory."
        )


def usable_cores() -> int:
    return max(1, int(min(len(physical_cores()), cpu_quota())))


def cache_size(level: int, root: Path = Path("/")) -> int | None:
    """The bytes of the data cache at that level of the fastest core that this process may use, if the system says."""
    cpu = min(_kinds_of_core(root)[-1][0])
    for index in (root / _CPUS).glob(f"cpu{cpu}/cache/index*"):
        size = _read(index / "size")
        if _read(index / "level") == str(level) and _read(index / "type") != "Instruction" and size.endswith("K"):
            return int(size[:-1]) << 10
    return None


def pin(cpus: Collection[int]) -> None:
    """Keep this thread, and those it starts, on these processors."""
    if sys.platform == "linux":
        os.sched_setaffinity(0, cpus)


def allocate(nbytes: int) -> NDArray[Any]:
    """Page-aligned zero bytes, on huge pages if there are enough of them for that to pay."""
    alignment = _HUGE_PAGE if nbytes >= _HUGE_PAGE // 4 else mmap.PAGESIZE
    pages = max(1, -(-nbytes // alignment))
    try:
        mapping = mmap.mmap(-1, (pages + 1) * alignment, flags=mmap.MAP_PRIVATE)
    except (OSError, OverflowError):
        raise PipelineError(f"cannot allocate {nbytes / 2**30:.1f} GiB. Use smaller shapes or more memory.") from None
    if sys.platform == "linux" and alignment == _HUGE_PAGE:
        with contextlib.suppress(OSError):
            mapping.madvise(mmap.MADV_HUGEPAGE)
    memory = np.frombuffer(mapping, np.uint8)
    start = -memory.ctypes.data % alignment
    return memory[start : start + nbytes]


def map_file(descriptor: int) -> mmap.mmap:
    """All of it, read-only and shared with other processes, on huge pages where the file system has them."""
    mapping = mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ)
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            mapping.madvise(mmap.MADV_HUGEPAGE)
    return mapping


def release_heap() -> None:
    """Hand the heap's free pages back. Only glibc needs telling, and it keeps them all otherwise."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(ctypes.c_size_t(0))


def release_code(library: str) -> None:
    """Give up the pages of a shared library whose path holds these words. They come back from its file if needed.

    Only read-only mappings count in which no page is the process's own, so nothing that was written is lost.
    """
    mappings = re.findall(_CLEAN_MAPPING.format(re.escape(library)), _read(Path("/proc/self/smaps")), re.MULTILINE)
    for start, end in ((int(start, 16), int(end, 16)) for start, end in mappings):
        ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)


def forbid_writes(memory: NDArray[Any]) -> None:
    """Make any write to memory from `allocate` a segmentation fault."""
    memory.flags.writeable = False
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.mprotect(ctypes.c_void_p(memory.ctypes.data), ctypes.c_size_t(memory.nbytes), mmap.PROT_READ):
        raise OSError(ctypes.get_errno(), "mprotect failed")


def cache_folder() -> Path | None:
    """Tuneline's part of the user's cache folder, which may not exist yet. None if the user has no home."""
    for folder in (os.environ.get("XDG_CACHE_HOME", ""), os.path.expanduser("~/.cache")):
        if os.path.isabs(folder):
            return Path(folder, "tuneline")
    return None


def anonymous_file(nbytes: int) -> int:
    """The descriptor of a file that has no name, so that nothing is left behind however the process ends."""
    if sys.platform == "linux":
        descriptor = os.memfd_create("tuneline")
    else:
        with tempfile.TemporaryFile() as file:
            descriptor = os.dup(file.fileno())
    os.ftruncate(descriptor, nbytes)
    return descriptor
