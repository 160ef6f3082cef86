"""What has been measured of a task, in the form in which it goes to the search.

Every request carries this for its task and for many others. So it is small, and keeping it up to date costs only as
much as is new.
"""

from __future__ import annotations

import itertools
import math
import pickle
from array import array

from stages.ir.schedule import Knob, Schedule
from store.events import Json
from store.state import TaskState, Tried


class Dossier:
    def __init__(self, state: TaskState) -> None:
        self._state, self._incumbent = state, state.incumbent
        self._settings: dict[tuple[str, str, Knob], int] = {}  # a template's knob and a value, each with its number
        self._templates: dict[tuple[str, int], int] = {}  # likewise, with the number of knobs
        self._schedules = array("I")  # of each, the number of its template and those of its settings
        self._times = array("d")  # NaN for a failure
        self._packed = b""

    def packed(self) -> bytes:
        state = self._state
        if self._packed and len(state.tried) == len(self._times) and state.incumbent is self._incumbent:
            return self._packed
        new = list(itertools.islice(reversed(state.tried.values()), len(state.tried) - len(self._times)))[::-1]
        for tried in new:
            schedule = Schedule.from_json(tried.schedule)
            template, settings = (schedule.template, len(schedule.knobs)), self._settings
            self._schedules.append(self._templates.setdefault(template, len(self._templates)))
            self._schedules.extend(settings.setdefault((template[0], *knob), len(settings)) for knob in schedule.knobs)
            self._times.append(self._time(tried))
        if state.incumbent is not self._incumbent:
            self._incumbent, self._times = state.incumbent, array("d", map(self._time, state.tried.values()))
        tables = list(self._templates), list(self._settings), self._schedules, self._times
        self._packed = pickle.dumps((state.defined.definition, state.defined.target_definition, *tables))
        return self._packed

    def _time(self, tried: Tried) -> float:
        return math.nan if (time := self._state.relative(tried)) is None else time


def unpacked(packed: bytes) -> tuple[Json, Json, dict[Schedule, float | None]]:
    """The definitions of the task and its target, and each schedule's time as a ratio to the incumbent's."""
    task, target, templates, settings, numbers, times = pickle.loads(packed)
    knob, stream, measured = [(name, value) for _, name, value in settings].__getitem__, iter(numbers), {}
    for time in times:
        template, count = templates[next(stream)]
        schedule = Schedule(template, tuple(map(knob, itertools.islice(stream, count))))
        measured[schedule] = None if math.isnan(time) else time
    return task, target, measured
