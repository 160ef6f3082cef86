"""The limits of the machine that measured a log. Nothing here asks the machine that writes the report."""

from __future__ import annotations

from dataclasses import dataclass, field

from stages.build.cpu import costs as cpu
from stages.build.cuda import costs as cuda
from stages.ir.dots import quickest
from stages.ir.dtypes import DType
from stages.ir.target import CudaTarget, Target
from store.events import Json
from store.state import State

_BITS = 8, 16


@dataclass(frozen=True)
class Roof:
    gflops: float
    gbytes_per_second: float
    is_measured: bool  # or else it is what the analytical model assumes of such a target
    integer_gops: dict[int, float] = field(default_factory=dict)  # by the bits of the operands, where it is known

    def least_ms(self, flops: int, nbytes: int, integer_bits: int | None = None) -> float:
        return max(flops / self.integer_gops.get(integer_bits or 0, self.gflops), nbytes / self.gbytes_per_second) / 1e6


def measured_roof(state: State, target: str) -> Roof | None:
    """The highest peaks that any run saw, which are those least disturbed by other work."""
    peaks = [run.started.peaks for run in state.runs.values() if run.started.target == target]
    gflops, gbytes = (max(each.get(name, 0) for each in peaks) for name in ("gflops", "gbytes_per_second"))
    integers = {bits: rate for bits in _BITS if (rate := max(each.get(f"int{bits}_gops", 0) for each in peaks)) > 0}
    return Roof(gflops, gbytes, True, integers) if gflops > 0 and gbytes > 0 else None


def assumed_roof(target_definition: Json) -> Roof | None:
    """None for a target that this release does not know."""
    try:
        target = Target.from_json(target_definition)
        if isinstance(target, CudaTarget):
            cycles, lanes, nbytes = target.multiprocessors * cuda.CYCLES_PER_MS, cuda.LANES, cuda.MEMORY_RATE
        else:
            cycles, nbytes = target.threads * cpu.CYCLES_PER_MS, cpu.USUAL.memory_rate
            lanes = cpu.VECTOR_PORTS * target.lanes(DType.FLOAT32)
    except (KeyError, TypeError):
        return None
    gflops = 2 * lanes * cycles / 1e6
    integers = {bits: gflops * dot.terms / dot.cost for bits in _BITS if (dot := quickest(target, bits))}
    return Roof(gflops, nbytes * cycles / 1e6, False, integers) if cycles > 0 else None
