"""Tuneline: compile a neural network to machine code, and tune that code for this machine."""

import importlib
from typing import TYPE_CHECKING

from pipeline import clashes

__all__ = [
    "AccuracyChecker",
    "AccuracyError",
    "Computation",
    "Decision",
    "ExecutionMode",
    "FallbackWarning",
    "GraphOptimizationLevel",
    "InferenceSession",
    "Instruction",
    "JobError",
    "LiveTask",
    "LogError",
    "NetBuilder",
    "OrtValue",
    "Outlook",
    "PipelineError",
    "Precision",
    "Replacement",
    "Request",
    "RunOptions",
    "SavedModel",
    "Scope",
    "SessionOptions",
    "SizeWarning",
    "TaskResult",
    "Tuner",
    "TuningResult",
    "TuningWarning",
    "UnsupportedError",
    "Workers",
    "compile",
    "compile_async",
    "get_available_providers",
    "get_device",
    "load",
    "load_async",
    "local_workers",
    "replace_onnxruntime",
    "set_default_logger_severity",
    "tune",
]

if TYPE_CHECKING:
    from pipeline import backend as backend
    from pipeline.compiling.computation import Computation, compile
    from pipeline.export.bundle import Precision
    from pipeline.interop.awaitable import compile_async, load_async
    from pipeline.interop.replacement import Replacement, replace_onnxruntime
    from pipeline.interop.session import (
        ExecutionMode,
        GraphOptimizationLevel,
        InferenceSession,
        OrtValue,
        RunOptions,
        SessionOptions,
        get_available_providers,
        get_device,
        set_default_logger_severity,
    )
    from pipeline.policy.scheduler import Decision, LiveTask, Outlook
    from pipeline.policy.search.request import Request
    from pipeline.serving.loaded import SavedModel, load
    from pipeline.tuning.result import TaskResult, TuningResult
    from pipeline.tuning.tuner import Tuner, tune
    from pipeline.workers import Workers, local_workers
    from stages.check import AccuracyChecker
    from stages.create import NetBuilder
    from stages.errors import (
        AccuracyError,
        FallbackWarning,
        JobError,
        LogError,
        PipelineError,
        SizeWarning,
        TuningWarning,
        UnsupportedError,
    )
    from stages.run import Instruction, Scope
else:
    # Names load on first use. `python -m pipeline` imports this module before the command line can take over Ctrl-C.
    _HOMES = {
        "pipeline.interop.awaitable": ("compile_async", "load_async"),
        "pipeline.compiling.computation": ("Computation", "compile"),
        "pipeline.export.bundle": ("Precision",),
        "pipeline.serving.loaded": ("SavedModel", "load"),
        "pipeline.tuning.result": ("TaskResult", "TuningResult"),
        "pipeline.policy.scheduler": ("Decision", "LiveTask", "Outlook"),
        "pipeline.policy.search.request": ("Request",),
        "pipeline.interop.replacement": ("Replacement", "replace_onnxruntime"),
        "pipeline.interop.session": (
            "ExecutionMode",
            "GraphOptimizationLevel",
            "InferenceSession",
            "OrtValue",
            "RunOptions",
            "SessionOptions",
            "get_available_providers",
            "get_device",
            "set_default_logger_severity",
        ),
        "pipeline.tuning.tuner": ("Tuner", "tune"),
        "pipeline.workers": ("Workers", "local_workers"),
        "stages.check": ("AccuracyChecker",),
        "stages.create": ("NetBuilder",),
        "stages.run": ("Instruction", "Scope"),
        "stages.errors": (
            "AccuracyError",
            "FallbackWarning",
            "JobError",
            "LogError",
            "PipelineError",
            "SizeWarning",
            "TuningWarning",
            "UnsupportedError",
        ),
    }

    def __getattr__(name):
        if name in (*__all__, "backend") and (problem := clashes.clash()):
            raise ImportError(problem)
        if name == "backend":
            return importlib.import_module("pipeline.backend")
        for module, names in _HOMES.items():
            if name in names:
                with importlib.import_module("stages.host.forks").unforked():
                    value = globals()[name] = getattr(importlib.import_module(module), name)
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})
