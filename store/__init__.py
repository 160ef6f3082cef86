"""The tuning log, its events, and the state that they fold to."""

from typing import TYPE_CHECKING

from store.lazy import lazily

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
    "follow_events",
    "merge",
    "read_events",
    "replay",
]

if TYPE_CHECKING:
    from store.errors import AccuracyError, JobError, LogError, PipelineError, TuningWarning, UnsupportedError
    from store.events import Event
    from store.following import follow_events
    from store.memory import MemoryLog
    from store.merging import merge
    from store.reader import read_events, replay
    from store.state import Ranked, State, TaskState, fold
    from store.writer import LogWriter
else:
    __getattr__, __dir__ = lazily(
        __name__,
        {
            "errors": ("AccuracyError", "JobError", "LogError", "PipelineError", "TuningWarning", "UnsupportedError"),
            "events": ("Event",),
            "following": ("follow_events",),
            "memory": ("MemoryLog",),
            "merging": ("merge",),
            "reader": ("read_events", "replay"),
            "state": ("Ranked", "State", "TaskState", "fold"),
            "writer": ("LogWriter",),
        },
    )
