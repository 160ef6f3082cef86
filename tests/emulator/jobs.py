"""Launching CUDA C on the host, under AddressSanitizer."""

import struct
import subprocess
from dataclasses import dataclass, field

import numpy as np

from stages.flow.tensors import POISON
from tests.emulator import toolchain


class KernelError(AssertionError):
    """A kernel did what a GPU would punish, at once or some day."""


@dataclass
class Job:
    """Buffers, each an exact allocation of its own, and the launches to make on them."""

    label: str = ""
    buffers: list = field(default_factory=list)  # of (array, whether it may be written)
    launches: list = field(default_factory=list)

    def buffer(self, array, *, writable=False):
        self.buffers.append((np.asarray(array), writable))
        return len(self.buffers) - 1

    def poisoned(self, shape, dtype=np.uint8):
        array = np.empty(shape, dtype)
        array.reshape(-1).view(np.uint8)[:] = POISON
        return self.buffer(array, writable=True)

    def launch(self, source, symbol, blocks, threads, shared_bytes, buffers):
        self.launches.append((source, symbol, (blocks, threads, shared_bytes, len(buffers), *buffers)))

    @property
    def written(self):
        return {number: array for number, (array, writable) in enumerate(self.buffers) if writable}


def _words(*values):
    return struct.pack(f"{len(values)}Q", *values)


def _encoded(job, sources):
    yield _words(len(job.buffers))
    for array, writable in job.buffers:
        yield _words(array.nbytes, writable) + array.tobytes()
    yield _words(len(job.launches))
    for source, symbol, numbers in job.launches:
        name = toolchain.exported(sources.index(source), symbol).encode()
        yield _words(len(name)) + name + _words(*numbers)


def run_jobs(jobs):
    """For each job, its writable buffers by number. They must come out the same in both orders of the threads."""
    sources = list(dict.fromkeys(source for job in jobs for source, _, _ in job.launches))
    done = subprocess.run(
        [toolchain.driver(), toolchain.library(sources, sanitised=True)],
        input=b"".join([_words(len(jobs)), *(part for job in jobs for part in _encoded(job, sources))]),
        capture_output=True,
    )
    results, at = [], 0
    for job in jobs:
        size = sum(array.nbytes for array in job.written.values())
        if at + 2 * size > len(done.stdout):
            break
        if done.stdout[at : at + size] != done.stdout[at + size : at + 2 * size]:
            raise KernelError(f"a race: the result depends on the order in which threads run\n{job.label}")
        results.append({})
        for number, array in job.written.items():
            results[-1][number] = np.frombuffer(done.stdout, array.dtype, array.size, at).reshape(array.shape)
            at += array.nbytes
        at += size
    if done.returncode:
        report = done.stderr.decode(errors="replace").partition("Shadow bytes around")[0][:3000]
        raise KernelError(f"{report}\n{jobs[min(len(results), len(jobs) - 1)].label}")
    return results
