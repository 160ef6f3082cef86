"""Targets: what code runs on."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from stages.errors import PipelineError, UnsupportedError
from stages.host import fits, system
from stages.host.gpu import TYPICAL_GPUS, Gpu, find_gpu, require_compiler
from stages.ir.dtypes import DType

MAX_THREADS = 256
_TF32 = "+tf32"


@dataclass(frozen=True)
class InstructionSet:
    architecture: str
    llvm_cpu: str
    features: tuple[str, ...]  # what a processor needs to run the code, in LLVM's names
    vector_bytes: int
    registers: int
    pointers: int  # general registers that an inner loop can spare for addresses

    @property
    def converts_float16(self) -> bool:
        return self.architecture == "aarch64" or "f16c" in self.features


# All that LLVM may use at each level of x86-64.
_SSE4 = ("sse3", "ssse3", "sse4.1", "sse4.2", "crc32", "popcnt", "cx16", "sahf")
_AVX2 = (*_SSE4, "avx", "avx2", "fma", "f16c", "bmi", "bmi2", "lzcnt", "movbe", "xsave")
_AVX512 = (*_AVX2, "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl")

# Best first. Code depends on the instruction set alone, so it runs on every processor that has it.
INSTRUCTION_SETS = {
    "avx512": InstructionSet("x86_64", "x86-64-v4", _AVX512, vector_bytes=64, registers=32, pointers=10),
    "avx2": InstructionSet("x86_64", "x86-64-v3", _AVX2, vector_bytes=32, registers=16, pointers=10),
    "sse4": InstructionSet("x86_64", "x86-64-v2", _SSE4, vector_bytes=16, registers=16, pointers=10),
    "neon": InstructionSet("aarch64", "generic", (), vector_bytes=16, registers=32, pointers=24),
}
# What may follow a set's name and a plus, and LLVM's name for that.
EXTENSIONS = {
    "avx512": {"vnni": "avx512vnni", "bf16": "avx512bf16"},
    "avx2": {"vnni": "avxvnni"},
    "sse4": {},
    "neon": {"dot": "dotprod"},
}
_NAMES = [
    "+".join((isa, *words))
    for count in range(max(map(len, EXTENSIONS.values())) + 1)
    for isa in INSTRUCTION_SETS
    for words in itertools.combinations(EXTENSIONS[isa], count)
]


@dataclass(frozen=True)
class Target:
    isa: str
    processor: str
    threads: int
    l1_bytes: int
    l2_bytes: int
    # Instructions beyond the set, in LLVM's names. Only a kernel that uses one needs a processor that has it.
    extensions: tuple[str, ...] = dataclasses.field(default=(), kw_only=True)
    # The estimates' constants, if they were measured on this machine. They only order each task's schedules.
    fitted: fits.Constants = dataclasses.field(default=(), kw_only=True)

    @staticmethod
    def parse(text: str = "cpu", threads: int | None = None) -> Target:
        """This machine, with all of its vector instructions (`cpu`) or those named (`cpu:avx2`, `cpu:avx2+vnni`)."""
        device, _, named = str(text).partition(":")
        if device.removesuffix(_TF32) == "cuda":
            return CudaTarget.parse(text, threads)
        if device != "cpu" or (named and named not in _NAMES):
            choices = ", ".join(["cpu", *(f"cpu:{name}" for name in _NAMES), "cuda", "cuda:sm_NN"])
            raise PipelineError(f'unknown target "{text}". Choose from: {choices}.')
        isa, *words = (named or best_instruction_set()).split("+")
        if not named:
            words = [word for word, feature in EXTENSIONS[isa].items() if not lacking_features([feature])]
        is_our_kind = INSTRUCTION_SETS[isa].architecture == system.architecture()
        processor = llvm.get_host_cpu_name() if is_our_kind else "generic"
        return Target(
            isa=isa,
            processor=processor,
            threads=thread_count(threads),
            l1_bytes=system.cache_size(1) or 32 << 10,
            l2_bytes=system.cache_size(2) or 512 << 10,
            extensions=tuple(EXTENSIONS[isa][word] for word in words),
            fitted=fits.read(processor, isa),
        )

    @staticmethod
    def from_json(data: Mapping[str, Any]) -> Target:
        kind = CudaTarget if str(data["isa"]).startswith("sm_") else Target
        fields = {field.name: data[field.name] for field in dataclasses.fields(kind) if not field.kw_only}
        fitted = tuple((str(name), float(value)) for name, value in dict(data.get("fitted", {})).items())
        return kind(**fields, extensions=tuple(data.get("extensions", ())), fitted=fitted)

    def to_json(self) -> dict[str, Any]:
        optional = {"extensions": list(self.extensions), "fitted": dict(self.fitted)}
        fields = {name: value for name, value in dataclasses.asdict(self).items() if name not in optional}
        return fields | {name: value for name, value in optional.items() if value}

    @property
    def name(self) -> str:
        """What results are filed under. Extensions only add schedules to some spaces, so they are no part of it."""
        return f"cpu:{self.isa}/{self.processor}/{self.threads}t"

    @property
    def short_name(self) -> str:
        return short_name(self.isa, self.extensions)

    @property
    def instructions(self) -> InstructionSet:
        return INSTRUCTION_SETS[self.isa]

    @property
    def vector_registers(self) -> int:
        return self.instructions.registers

    def lanes(self, dtype: DType) -> int:
        return self.instructions.vector_bytes // dtype.itemsize

    @property
    def is_foreign(self) -> bool:
        """Whether it is a processor whose code this one cannot run."""
        return self.isa in INSTRUCTION_SETS and (
            self.isa not in _host_instruction_sets() or bool(lacking_features(self.extensions))
        )

    def require_runnable(self) -> None:
        if self.is_foreign:
            raise PipelineError(
                f"this processor cannot run {self.short_name} code. Use the target cpu; or `inspect --code` to read "
                "it, or `compile -o` to write it to a file."
            )


@dataclass(frozen=True)
class CudaTarget(Target):
    """`isa` is the architecture, `processor` the GPU's model, and `l1_bytes` the shared memory of one block."""

    multiprocessors: int
    tf32: bool  # float32 products may round their operands to 10 bits, on the tensor cores

    @staticmethod
    def parse(text: str = "cuda", threads: int | None = None) -> CudaTarget:
        """`cuda` for this machine's GPU, or `cuda:sm_90`, with `+tf32` after either to allow that precision.

        A named architecture has the figures of this machine's GPU if that is one, and else those of a typical one.
        """
        thread_count(threads)
        name, tf32 = text.removesuffix(_TF32), text.endswith(_TF32)
        if name == "cuda":
            return CudaTarget.of(find_gpu(), tf32)
        architecture = name.removeprefix("cuda:")
        with contextlib.suppress(PipelineError):
            if find_gpu().architecture == architecture:
                return CudaTarget.of(find_gpu(), tf32)
        if architecture not in TYPICAL_GPUS:
            raise UnsupportedError(f'unknown target "{text}". Choose an architecture from: {", ".join(TYPICAL_GPUS)}.')
        return CudaTarget.of(TYPICAL_GPUS[architecture], tf32)

    @staticmethod
    def of(gpu: Gpu, tf32: bool = False) -> CudaTarget:
        return CudaTarget(gpu.architecture, gpu.model, 1, gpu.block_bytes, gpu.l2_bytes, gpu.multiprocessors, tf32)

    @property
    def name(self) -> str:
        return f"cuda:{self.isa}{_TF32 * self.tf32}/{self.processor}"

    @property
    def vector_registers(self) -> int:
        """Half of a thread's registers, in fours."""
        return 32

    def lanes(self, dtype: DType) -> int:
        """Of the widest access that a thread can make."""
        return 16 // dtype.itemsize

    def require_runnable(self) -> None:
        gpu = find_gpu()
        if gpu.architecture != self.isa:
            raise PipelineError(
                f"the GPU {gpu.model} is {gpu.architecture}, and cannot run cuda:{self.isa} code. "
                "Use the target cuda, or `inspect --code` to read it."
            )
        require_compiler(self.isa)


def short_name(isa: str, features: Sequence[str]) -> str:
    """An instruction set with those of its extensions that are among the features, as `Target.parse` takes it."""
    return "+".join([f"cpu:{isa}", *(word for word, feature in EXTENSIONS[isa].items() if feature in features)])


def thread_count(threads: int | None) -> int:
    """The number that a caller asked for, or else one for each usable core."""
    if threads is None:
        return min(system.usable_cores(), MAX_THREADS)
    if not (isinstance(threads, int | np.integer) and 1 <= threads <= MAX_THREADS):
        raise PipelineError(f"threads must be a whole number from 1 to {MAX_THREADS}, not {threads!r}.")
    return int(threads)


def best_instruction_set() -> str:
    if not _host_instruction_sets():
        raise UnsupportedError("this processor is too old: Tuneline needs at least SSE4.2.")
    return _host_instruction_sets()[0]


def lacking_features(features: Sequence[str]) -> list[str]:
    """Those that this processor does not have, or whose registers its system does not save."""
    return [feature for feature in features if feature not in _host_features()]


@functools.cache
def _host_features() -> frozenset[str]:
    if system.architecture() == "aarch64":  # where LLVM reports only a few
        return frozenset(["dotprod"] * system.has_arm_dot_product())
    return frozenset(feature for feature, is_there in llvm.get_host_cpu_features().items() if is_there)


@functools.cache
def _host_instruction_sets() -> tuple[str, ...]:
    return tuple(
        name
        for name, isa in INSTRUCTION_SETS.items()
        if isa.architecture == system.architecture() and not lacking_features(isa.features)
    )
