"""Tuneline: compile a neural network to machine code, and tune that code for this machine."""

from pipeline.computation import Computation, compile
from pipeline.result import TaskResult, TuningResult
from pipeline.tuner import Tuner, tune
from pipeline.workers import local_workers
from stages.create import NetBuilder
from store.errors import JobError, LogError, PipelineError, TuningWarning, UnsupportedError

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
