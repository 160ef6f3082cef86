"""The analytical model's picture of one core, in cycles. It ranks schedules; trials give the real times.

A cycle is the time of two vector operations, which is two of the clock's on a core that takes a vector in halves.

Cores are looked up by the processor's name, unless a target brings constants that `tuneline fit` has measured. None is
measured while compiling: a default must be the same in every run and on every worker. They only order a space. What it
holds, and each schedule's code, follow `USUAL` on all cores, so a logged schedule outlives a new fit. (`parts` has no
knobs, and follows its parts' defaults with the built-in constants.)
"""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from stages.ir.scalar.index import ceil_div
from stages.ir.target import Target

CYCLES_PER_MS = 2.5e6
CACHE_LINE = 64

VECTOR_PORTS = 2
FMA_LATENCY = 4

BARRIER = 1000
HANDOVER = 2000  # for another core to fetch the lines that a small kernel works on


@dataclass(frozen=True)
class Core:
    """What differs between kinds. Each is a fit to paired timings of the convolutions and matmuls of real networks."""

    # Bytes a cycle that one core sustains while others work too.
    l2_rate: float
    l3_rate: float
    memory_rate: float
    # What each thing adds to the time of a tile's multiplications.
    read: float
    prefetch: float
    row_address: float  # of a row that lies no constant distance from the tile's first
    first_piece: float  # the part of its arrival that nothing hides, since no tile before it can prefetch it
    l2_room: float = 0.6  # the share that keeps what is used again, while inputs and outputs stream through
    dots: Mapping[str, float] = field(default_factory=dict)  # their costs, where those differ from the table's


#: A Skylake Xeon. Its `prefetch` is half of the fit, since weights come from further away in a model than in a trial.
USUAL = Core(l2_rate=28, l3_rate=6, memory_rate=3, read=0.55, prefetch=0.5, row_address=19, first_piece=0)
# A Zen 4. It takes AVX-512's vectors in halves, beside which all else is about twice as quick.
_ZEN = Core(l2_rate=40, l3_rate=8, memory_rate=4, read=0.55, prefetch=0.35, row_address=14, first_piece=0.6)
_ZEN_512 = Core(l2_rate=80, l3_rate=16, memory_rate=8, read=0.275, prefetch=0.175, row_address=9.5, first_piece=0.6)
_ZEN_DOTS = {"vdpbf16ps": 1}
_ICE_LAKE = Core(
    l2_rate=18, l3_rate=9.4, memory_rate=2.4, read=0.58, prefetch=0.45, row_address=14, first_piece=0.15, l2_room=0.79
)

# By LLVM's name for the processor, and the instruction set. Zen 3 has the ports and the loads of Zen 4.
CORES = {
    ("icelake-server", "avx512"): _ICE_LAKE,
    ("znver3", "avx2"): _ZEN,
    ("znver4", "avx2"): _ZEN,
    ("znver4", "avx512"): replace(_ZEN_512, dots=_ZEN_DOTS),
    ("znver5", "avx512"): replace(USUAL, dots=_ZEN_DOTS),
}


RATES, OVERHEADS = ("l2_rate", "l3_rate", "memory_rate"), ("read", "prefetch", "row_address", "first_piece", "l2_room")


@functools.lru_cache(maxsize=32)
def core_of(target: Target) -> Core:
    fitted: dict[str, Any] = {name: value for name, value in target.fitted if name in RATES + OVERHEADS and value > 0}
    return replace(CORES.get((target.processor, target.isa), USUAL), **fitted)


def streaming(nbytes: float, target: Target) -> float:
    """Cycles for one thread to read or write data of its own of this size. Only products were fitted on other cores."""
    return nbytes / (USUAL.l2_rate if nbytes <= target.l2_bytes / 2 else USUAL.l3_rate)


def refetching(nbytes: float, live: float, target: Target) -> float:
    """Cycles to bring so much to L1 again. The more that what is `live` crowds L2, the more comes from further away."""
    core, crowded = core_of(target), min(max(live / target.l2_bytes - 1, 0), 1)
    return nbytes * (1 / core.l2_rate + crowded / core.l3_rate)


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
