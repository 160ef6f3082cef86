"""What is known of NVIDIA's GPUs and libraries, and the one place that imports CuPy, cuBLAS and cuDNN."""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.metadata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from stages.errors import PipelineError, UnsupportedError

_OLDEST = 80  # the first architecture with the tensor-core instructions that kernels use
_NUMPY_FOR_BFLOAT16 = "2.1.2"
_DLPACK_CUDA = (2, 13)  # kDLCUDA and kDLCUDAManaged
_EXTRAS = "Install Tuneline with the extra cuda12 or cuda13, to match the driver."
_WITHOUT = "Use the target cpu, or `inspect --code --target cuda:sm_90` to read the code."


class GpuError(PipelineError):
    """CUDA reported a failure. After a kernel's fault, all that the process asks of the GPU fails too."""


@dataclass(frozen=True)
class Gpu:
    model: str
    architecture: str  # such as sm_90
    multiprocessors: int
    block_bytes: int  # the most shared memory that one block can have
    l2_bytes: int


# What code is made for when there is no such GPU to ask: a well-known one of each architecture.
TYPICAL_GPUS = {
    gpu.architecture: gpu
    for gpu in (
        Gpu("generic", "sm_80", 108, 163 << 10, 40 << 20),
        Gpu("generic", "sm_86", 84, 99 << 10, 6 << 20),
        Gpu("generic", "sm_89", 128, 99 << 10, 72 << 20),
        Gpu("generic", "sm_90", 132, 227 << 10, 50 << 20),
        Gpu("generic", "sm_100", 148, 227 << 10, 126 << 20),
        Gpu("generic", "sm_120", 170, 99 << 10, 96 << 20),
    )
}


def load_cupy() -> Any:
    try:
        return importlib.import_module("cupy")
    except ImportError as error:
        if error.name == "cupy":
            raise PipelineError(f"the CUDA target needs CuPy. {_EXTRAS}") from None
        raise PipelineError(f"CuPy is installed but does not load ({error.__cause__ or error}). {_EXTRAS}") from None


@functools.cache
def find_gpu() -> Gpu:
    """The first that CUDA shows, or the error that says what is missing. It makes no context."""
    runtime = load_cupy().cuda.runtime
    driver, needed = runtime.driverGetVersion() // 1000, runtime.runtimeGetVersion() // 1000
    if not driver:
        raise PipelineError(f"the CUDA target needs an NVIDIA GPU and its driver, and there is no driver. {_WITHOUT}")
    if driver < needed:
        raise PipelineError(
            f"the NVIDIA driver serves CUDA {driver}, and this CuPy needs CUDA {needed}. Update the driver"
            + (f", or install Tuneline with the extra cuda{driver}." if driver >= 12 else ".")
        )
    try:
        found = runtime.getDeviceProperties(0) if runtime.getDeviceCount() else None
    except runtime.CUDARuntimeError as error:
        raise PipelineError(f"the NVIDIA driver shows no GPU ({error}). Check CUDA_VISIBLE_DEVICES.") from None
    if not found:
        raise PipelineError("the NVIDIA driver shows no GPU. Check CUDA_VISIBLE_DEVICES.")
    model, number = found["name"].decode(errors="replace"), 10 * found["major"] + found["minor"]
    if number < _OLDEST:
        raise PipelineError(f"the GPU {model} is sm_{number}, and Tuneline needs sm_{_OLDEST} or newer. {_WITHOUT}")
    return Gpu(
        model, f"sm_{number}", found["multiProcessorCount"], found["sharedMemPerBlockOptin"], found["l2CacheSize"]
    )


def require_compiler(architecture: str) -> None:
    nvrtc = load_cupy().cuda.nvrtc
    try:
        version, known = nvrtc.getVersion(), nvrtc.getSupportedArchs()
    except (RuntimeError, OSError):
        raise PipelineError(f"the CUDA target needs NVRTC, and CuPy does not find it. {_EXTRAS}") from None
    if int(architecture.removeprefix("sm_")) not in known:
        raise PipelineError(f"NVRTC {version[0]}.{version[1]} cannot compile for {architecture}. Install a newer one.")


def require_bfloat16() -> None:
    """With an older NumPy, CuPy holds such arrays, but fails on the first that it has to convert or rearrange."""
    if np.lib.NumpyVersion(np.__version__) < _NUMPY_FOR_BFLOAT16:
        raise PipelineError(
            f"CuPy has bfloat16 only with NumPy {_NUMPY_FOR_BFLOAT16} or newer, and this is {np.__version__}. "
            "Update NumPy."
        )


@contextlib.contextmanager
def reporting_faults() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        cuda = load_cupy().cuda
        if not isinstance(error, cuda.runtime.CUDARuntimeError | cuda.driver.CUDADriverError):
            raise
        raise GpuError(f"the GPU failed ({error}). If a kernel faulted, only a new process can use it again.") from None


def is_on_gpu(value: Any) -> bool:
    """Whether `value` is an array of CuPy, PyTorch or any library with DLPack, and lies in a GPU's memory."""
    where = None if isinstance(value, np.ndarray) else getattr(value, "__dlpack_device__", None)
    return where is not None and where()[0] in _DLPACK_CUDA


def as_cupy(value: Any) -> Any:
    """The memory of an array that `is_on_gpu`, ready for use on the current stream."""
    cupy = load_cupy()
    if number := value.__dlpack_device__()[1]:
        raise ValueError(f"it is on GPU {number}, and Tuneline runs on GPU 0")
    return value if isinstance(value, cupy.ndarray) else cupy.from_dlpack(value)


def on_host(value: Any) -> Any:
    """`value`, or a NumPy copy of it if it is on the GPU."""
    if not is_on_gpu(value):
        return value
    with reporting_faults():
        return as_cupy(value).get()


def load_cublas() -> Any:
    """The binding of nvmath-python, since CuPy's own refuses to be captured into a CUDA graph."""
    return importlib.import_module("nvmath.bindings.cublas")


def load_cudnn() -> Any:
    return importlib.import_module("cudnn")


def require_fitting_bindings() -> None:
    """cuDNN's frontend plans through cuda-bindings, of which pip takes the newest whatever the driver."""
    try:
        version = importlib.metadata.version("cuda-bindings")
    except importlib.metadata.PackageNotFoundError:
        return  # the frontend says so, if it needs them
    driver = load_cupy().cuda.runtime.driverGetVersion() // 1000
    if int(version.partition(".")[0]) > driver:
        raise UnsupportedError(
            f"cuDNN's frontend calls cuda-bindings {version}, and the NVIDIA driver serves only CUDA {driver}. "
            f"Run `pip install 'cuda-bindings<{driver + 1}'`."
        )


def load_cuda_runtime() -> None:
    """cuDNN's frontend opens libcudart by name, which finds a wheel's copy only if that is loaded already.

    CuPy does not load it, having its own linked in. If there is none, the frontend says so when it plans.
    """
    with contextlib.suppress(ImportError, RuntimeError):
        importlib.import_module("cuda.pathfinder").load_nvidia_dynamic_lib("cudart")


# By the name that schedules have as their template. A binding loads its library only at the first call.
LIBRARIES = {"cublas": lambda: load_cublas().get_property(0), "cudnn": lambda: load_cudnn().backend_version()}


@functools.cache
def is_installed(library: str) -> bool:
    try:
        LIBRARIES[library]()
    except Exception:  # each binding has errors of its own for a library that it cannot load
        return False
    return True
