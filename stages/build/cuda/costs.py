"""The analytical model's picture of a GPU, in cycles. The figures are those of the A100's and H100's data sheets."""

from __future__ import annotations

from stages.ir.scalar.index import ceil_div
from stages.ir.target import CudaTarget, Target

CYCLES_PER_MS = 1.6e6
WARP = 32
LAUNCH = 3000
MEMORY_LATENCY = 600

# Of one multiprocessor.
LANES = 128  # instructions a cycle, counted by thread
MEMORY_RATE = 12.0  # bytes a cycle
L2_RATE = 32.0
SHARED_RATE = 128.0
REGISTERS = 65536
_MOST_THREADS = 1536
_MOST_BLOCKS = 16


def gpu(target: Target) -> CudaTarget:
    assert isinstance(target, CudaTarget)
    return target


def resident_blocks(target: Target, threads: int, registers: int = 40, shared_bytes: int = 0) -> int:
    """How many blocks fit one multiprocessor at once."""
    by_memory = target.l1_bytes // shared_bytes if shared_bytes else _MOST_BLOCKS
    return min(_MOST_BLOCKS, _MOST_THREADS // threads, REGISTERS // (threads * registers), by_memory)


def kernel(target: Target, blocks: int, resident: int, work: float, latency: float) -> float:
    """A block keeps its multiprocessor busy for `work`, and alone on it would also wait for `latency`."""
    rounds = ceil_div(blocks, gpu(target).multiprocessors)
    waiting = ceil_div(rounds, resident) * latency
    return LAUNCH + max(rounds * work, waiting) + 0.25 * min(rounds * work, waiting)


def streaming_kernel(
    target: Target, blocks: int, threads: int, nbytes: float, instructions: float, trips: float
) -> float:
    """A kernel that moves `nbytes` in all. Each thread runs `instructions`, and waits for memory `trips` times."""
    work = max(nbytes / blocks / MEMORY_RATE, threads * instructions / LANES)
    return kernel(target, blocks, resident_blocks(target, threads), work, trips * MEMORY_LATENCY + 4 * instructions)
