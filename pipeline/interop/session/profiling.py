"""A session's profile, in Chrome's trace format. Operators are fused, so there is an event for each call only."""

from __future__ import annotations

import contextlib
import json
import os
import threading
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from pipeline.export.files import replacing

_MOST_EVENTS = 1_000_000  # as in ONNX Runtime


class Profiler:
    def __init__(self, prefix: str) -> None:
        self.start_ns, self._origin = time.time_ns(), time.perf_counter_ns()
        self._path = f"{prefix}_{datetime.now():%Y-%m-%d_%H-%M-%S_%f}.json"
        self._events: list[tuple[str, int, int, int]] = []

    @contextlib.contextmanager
    def timing(self, name: str) -> Iterator[None]:
        start = time.perf_counter_ns()
        yield
        if len(self._events) < _MOST_EVENTS:
            self._events.append((name, threading.get_native_id(), start - self._origin, time.perf_counter_ns() - start))

    def write(self) -> str:
        alike = {"cat": "Session", "ph": "X", "pid": os.getpid(), "args": {}}
        events = [
            {"name": name, "tid": thread, "ts": start // 1000, "dur": duration // 1000, **alike}
            for name, thread, start, duration in self._events
        ]
        with replacing(Path(self._path)) as partial:
            partial.write_text(json.dumps(events))
        return self._path
