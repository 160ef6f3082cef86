"""The tuning log, its events, and the state that they fold to."""

from typing import TYPE_CHECKING

from stages.host.imports import lazily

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
    from stages.errors import AccuracyError, JobError, LogError, PipelineError, TuningWarning, UnsupportedError
    from store.events import Event
    from store.following import follow_events
    from store.format import MemoryLog
    from store.merging import merge
    from store.reader import read_events, replay
    from store.state import Ranked, State, TaskState, fold
    from store.writer import LogWriter
else:
    __getattr__, __dir__ = lazily(
        __name__,
        {
            "stages.errors": (
                "AccuracyError",
                "JobError",
                "LogError",
                "PipelineError",
                "TuningWarning",
                "UnsupportedError",
            ),
            "store.events": ("Event",),
            "store.following": ("follow_events",),
            "store.format": ("MemoryLog",),
            "store.merging": ("merge",),
            "store.reader": ("read_events", "replay"),
            "store.state": ("Ranked", "State", "TaskState", "fold"),
            "store.writer": ("LogWriter",),
        },
    )
