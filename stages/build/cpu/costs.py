"""The analytical model's picture of one core, in cycles. It ranks schedules; trials give the real times."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from stages.ir.scalar.index import ceil_div
from stages.ir.target import Target

CYCLES_PER_MS = 2.5e6
CACHE_LINE = 64

VECTOR_PORTS = 2
FMA_LATENCY = 4

# Bytes a cycle that one core sustains.
L2_RATE = 28.0
L3_RATE = 6.0
MEMORY_RATE = 3.0

BARRIER = 1000
HANDOVER = 2000  # for another core to fetch the lines that a small kernel works on


@dataclass(frozen=True)
class Core:
    dots: Mapping[str, float] = field(default_factory=dict)  # their costs, where those differ from the table's


SKYLAKE = Core()
_ZEN = Core(dots={"vdpbf16ps": 1})


def core_of(target: Target) -> Core:
    return _ZEN if target.processor.startswith("znver") else SKYLAKE


def streaming(nbytes: float, target: Target) -> float:
    """Cycles for one thread to read or write data of its own of this size."""
    return nbytes / (L2_RATE if nbytes <= target.l2_bytes / 2 else L3_RATE)


def skewed(elements: int, itemsize: int) -> int:
    """At least as many, in an odd number of cache lines: what lies this far apart uses all sets of the cache."""
    line = CACHE_LINE // itemsize
    return (ceil_div(elements, line) // 2 * 2 + 1) * line


def largest_share(units: int, threads: int) -> float:
    """The part of the work that the busiest thread has."""
    return ceil_div(units, threads) / units


def simple_kernel(compute: float, nbytes: int, units: int, target: Target, parallel: bool = True) -> float:
    """A kernel that passes over its data once."""
    share = largest_share(units, target.threads) if parallel else 1.0
    return compute * share + streaming(nbytes * share, target) + BARRIER + HANDOVER * (share < 1)
