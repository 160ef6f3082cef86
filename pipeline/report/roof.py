"""The limits of the machine that measured a log. Nothing here asks the machine that writes the report."""

from __future__ import annotations

from dataclasses import dataclass

from stages.build.cpu import costs as cpu
from stages.build.cuda import costs as cuda
from stages.ir.dtypes import DType
from stages.ir.target import CudaTarget, Target
from store.events import Json
from store.state import State


@dataclass(frozen=True)
class Roof:
    gflops: float
    gbytes_per_second: float
    is_measured: bool  # or else it is what the analytical model assumes of such a target

    def least_ms(self, flops: int, nbytes: int) -> float:
        return max(flops / self.gflops, nbytes / self.gbytes_per_second) / 1e6


def measured_roof(state: State, target: str) -> Roof | None:
    """The highest peaks that any run saw, which are those least disturbed by other work."""
    peaks = [run.started.peaks for run in state.runs.values() if run.started.target == target]
    gflops, gbytes = (max(each.get(name, 0) for each in peaks) for name in ("gflops", "gbytes_per_second"))
    return Roof(gflops, gbytes, is_measured=True) if gflops > 0 and gbytes > 0 else None


def assumed_roof(target_definition: Json) -> Roof | None:
    """None for a target that this release does not know."""
    try:
        target = Target.from_json(target_definition)
        if isinstance(target, CudaTarget):
            cycles, lanes, nbytes = target.multiprocessors * cuda.CYCLES_PER_MS, cuda.LANES, cuda.MEMORY_RATE
        else:
            cycles, nbytes = target.threads * cpu.CYCLES_PER_MS, cpu.MEMORY_RATE
            lanes = cpu.VECTOR_PORTS * target.lanes(DType.FLOAT32)
    except (KeyError, TypeError):
        return None
    return Roof(2 * lanes * cycles / 1e6, nbytes * cycles / 1e6, is_measured=False) if cycles > 0 else None
