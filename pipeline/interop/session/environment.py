"""The functions with which a program sets up ONNX Runtime as a whole."""

from __future__ import annotations

#: The release whose interface this follows. Libraries parse it as three numbers.
VERSION = "1.32.0"

#: Keywords of `compile` for every session that is opened from now on.
defaults: dict[str, int] = {}


def get_version_string() -> str:
    return VERSION


def get_build_info() -> str:
    return f"Tuneline, in place of ONNX Runtime {VERSION}"


def set_seed(seed: int) -> None:
    """For the random operators of later sessions."""
    defaults["seed"] = seed


def set_default_logger_severity(severity: int) -> None:
    """Accepted, and without effect: a session logs nothing."""


def set_default_logger_verbosity(verbosity: int) -> None:
    """Accepted, and without effect: a session logs nothing."""


def disable_telemetry_events() -> None:
    """Accepted, and without effect: Tuneline has no telemetry."""


def enable_telemetry_events() -> None:
    """Accepted, and without effect: Tuneline has no telemetry."""


def preload_dlls(cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: str | None = None) -> None:
    """Accepted, and without effect: the CUDA target finds its libraries itself."""
