"""The tuning log, its events, and the state that they fold to."""

from store.errors import AccuracyError, JobError, LogError, PipelineError, TuningWarning, UnsupportedError
from store.events import Event
from store.memory import MemoryLog
from store.merging import merge
from store.reader import read_events, replay
from store.state import Ranked, State, TaskState, fold
from store.writer import LogWriter

__all__ = [
    "AccuracyError",
    "Event",
    "JobError",
    "LogError",
    "LogWriter",
    "MemoryLog",
    "PipelineError",
    "Ranked",
    "State",
    "TaskState",
    "TuningWarning",
    "UnsupportedError",
    "fold",
    "merge",
    "read_events",
    "replay",
]
