"""What a machine can do at best. A run records it, since the log may be read on another machine."""

from __future__ import annotations

import dataclasses
import json
import os
import time
from dataclasses import dataclass

from pipeline.tuning.settings import Settings
from stages.build import probes
from stages.build.cache import Cache
from stages.ir.function import Function
from stages.ir.offload import Offload, WorkerError
from stages.ir.target import CudaTarget, Target
from stages.run.device import Stopwatch, slots_of
from stages.run.devices import device_of
from stages.run.stage import GPU_START_SECONDS
from store.errors import JobError, PipelineError

_PROBE_CALLS = 12
_IDLE_KERNELS = 256
_LIMIT_SECONDS = 10.0
_FRESH_SECONDS = 3600  # so a measurement that other work disturbed does not last
_BRIEF_SECONDS, _BRIEF_TRIALS, _BRIEF_ROUNDS = 10, 100, 3  # below any of these, measuring is a large part of a run


@dataclass(frozen=True)
class Peaks:
    gflops: float  # of float32 multiply-adds
    gbytes_per_second: float  # read from main memory
    barrier_ms: float  # from the end of one kernel to the start of the next


def measure_peaks(target: Target) -> Peaks:
    (multiplying, flops), (reading, nbytes) = probes.multiplying(target), probes.reading(target)
    return Peaks(
        gflops=flops / best_ms(multiplying, target) / 1e6,
        gbytes_per_second=nbytes / best_ms(reading, target) / 1e6,
        barrier_ms=best_ms(probes.idling(target), target, _IDLE_KERNELS) / _IDLE_KERNELS,
    )


def best_ms(function: Function, target: Target, repeats: int = 1) -> float:
    device = device_of(target)
    with device.on(None):
        buffers = [device.allocate(type.nbytes) for type in (*function.inputs, *function.outputs)]
        function.inputs[0].view(buffers[0])[:] = 0.5  # pages that were never written are all the same one
        calls = device.calls([(function, function.kernels[0], range(len(buffers)))] * repeats)
        slots, watches = slots_of(list(map(device.address, buffers))), []
        for _ in range(_PROBE_CALLS):
            calls.run(slots, 0, target.threads, watch := Stopwatch([0] * repeats))
            watches.append(watch)
    return min(watch.ms[0] for watch in watches)


async def peaks_for_log(timing: Offload, target: Target, settings: Settings) -> dict[str, float]:
    """The peaks of the machine that times the trials. Nothing depends on them, so a failure only leaves them out."""
    bounds = (settings.budget, _BRIEF_SECONDS), (settings.trials, _BRIEF_TRIALS), (settings.rounds, _BRIEF_ROUNDS)
    if any(bound is not None and bound < least for bound, least in bounds):
        return {}
    limit = _LIMIT_SECONDS + GPU_START_SECONDS * isinstance(target, CudaTarget)
    try:
        return await timing(_recent_peaks, target, limit=limit)
    except JobError:
        raise
    except (WorkerError, PipelineError):
        await timing.renew()  # a GPU's context is useless after a fault
        return {}


def _recent_peaks(target: Target) -> dict[str, float]:
    """The host is in the key, for machines may share a home folder."""
    cache, key = Cache.of_user(), f"peaks {target} {os.uname().nodename} {time.time() // _FRESH_SECONDS}"
    if cache and (data := cache.read(key)):
        return dict(json.loads(data))
    peaks = {name: round(value, 6) for name, value in dataclasses.asdict(measure_peaks(target)).items()}
    if cache:
        cache.write(key, json.dumps(peaks).encode())
    return peaks
