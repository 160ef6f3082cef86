"""Execution providers, as targets."""

from __future__ import annotations

import contextlib
import itertools
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from pipeline.compiling.selection import callers_level
from pipeline.interop.session.errors import error, refusal
from stages.errors import PipelineError
from stages.host.gpu import find_gpu

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
TARGETS = {CPU: "cpu", CUDA: "cuda"}
Providers: TypeAlias = Sequence[str | tuple[str, Mapping[Any, Any]]] | None
ProviderOptions: TypeAlias = Sequence[Mapping[Any, Any]] | None
_KNOWN = (
    *("Tensorrt", "CUDA", "MIGraphX", "OpenVINO", "Dnnl", "VitisAI", "QNN", "Nnapi", "VSINPU", "Js", "CoreML", "Dml"),
    *("Rknpu", "WebNN", "WebGpu", "Xnnpack", "CANN", "Azure", "CPU"),
)


def get_all_providers() -> list[str]:
    """The names that a session may be asked for, whether or not they are available."""
    return [f"{name}ExecutionProvider" for name in _KNOWN]


def get_available_providers() -> list[str]:
    with contextlib.suppress(PipelineError):
        find_gpu()
        return [CUDA, CPU]
    return [CPU]


def get_device() -> str:
    """The best that a session can have here. Its own `get_providers` says what it uses."""
    return "GPU" if CUDA in get_available_providers() else "CPU"


def provider_of(target: object) -> str:
    return CUDA if str(target).startswith("cuda") else CPU


def choose(providers: Providers, options: ProviderOptions, fixed: str | None) -> str:
    """The `fixed` one, or else the first that is available. It warns of those that it passes over."""
    listed = () if providers is None else providers if isinstance(providers, list | tuple) else [providers]
    asked: dict[str, Any] = {}
    for provider, own in itertools.zip_longest(listed, list(options or ())[: len(listed)]):
        name, *rest = provider if isinstance(provider, list | tuple) and provider else [provider]
        if not isinstance(name, str):
            raise error("ValueError", f"a provider is a name, or a pair of a name and options, not {provider!r:.60}.")
        asked[name] = rest[0] if rest else own
    available = get_available_providers() if CUDA in asked else [CPU]
    chosen = fixed or next((name for name in asked if name in available), CPU)
    if chosen == CUDA and isinstance(own := asked.get(CUDA), Mapping) and str(own.get("device_id", 0)) != "0":
        raise refusal("Tuneline runs on GPU 0. Leave out device_id, and choose with CUDA_VISIBLE_DEVICES.")
    for name in itertools.takewhile(chosen.__ne__, asked):
        why = "is not the one that the model is compiled for" if name in available else "is not available"
        where = "GPU" if chosen == CUDA else "CPU"
        warnings.warn(f"the provider {name} {why}, so the model runs on the {where}.", stacklevel=callers_level())
    return chosen
