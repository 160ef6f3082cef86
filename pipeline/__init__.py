"""Tuneline: compile a neural network to machine code, and tune that code for this machine."""

import importlib
from typing import TYPE_CHECKING

__all__ = [
    "Computation",
    "JobError",
    "LogError",
    "NetBuilder",
    "PipelineError",
    "TaskResult",
    "Tuner",
    "TuningResult",
    "TuningWarning",
    "UnsupportedError",
    "compile",
    "local_workers",
    "tune",
]

if TYPE_CHECKING:
    from pipeline.computation import Computation, compile
    from pipeline.result import TaskResult, TuningResult
    from pipeline.tuner import Tuner, tune
    from pipeline.workers import local_workers
    from stages.create import NetBuilder
    from store.errors import JobError, LogError, PipelineError, TuningWarning, UnsupportedError
else:
    # Names load on first use. `python -m pipeline` imports this module before the command line can take over Ctrl-C.
    _HOMES = {
        "pipeline.computation": ("Computation", "compile"),
        "pipeline.result": ("TaskResult", "TuningResult"),
        "pipeline.tuner": ("Tuner", "tune"),
        "pipeline.workers": ("local_workers",),
        "stages.create": ("NetBuilder",),
        "store.errors": ("JobError", "LogError", "PipelineError", "TuningWarning", "UnsupportedError"),
    }

    def __getattr__(name):
        for module, names in _HOMES.items():
            if name in names:
                value = globals()[name] = getattr(importlib.import_module(module), name)
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})
