"""Schedules, and the space of them that a task has."""

from __future__ import annotations

import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

Knob: TypeAlias = int | bool | str


@dataclass(frozen=True)
class Schedule:
    """A template's name and a value for each of its knobs."""

    template: str
    knobs: tuple[tuple[str, Knob], ...]

    @staticmethod
    def of(template: str, /, **knobs: Knob) -> Schedule:
        return Schedule(template, tuple(sorted(knobs.items())))

    @staticmethod
    def from_json(data: Mapping[str, Any]) -> Schedule:
        """Any object makes a schedule. Whether it is a legal one is for the task's space to say."""
        knobs = {name: value if isinstance(value, Knob) else repr(value) for name, value in data.items()}
        return Schedule.of(str(knobs.pop("template", "")), **knobs)

    def to_json(self) -> dict[str, Knob]:
        return {"template": self.template, **dict(self.knobs)}

    def __str__(self) -> str:
        return f"{self.template}({', '.join(f'{name}={value}' for name, value in self.knobs)})"


@dataclass(frozen=True, eq=False)
class Space:
    """Every schedule of a task with the analytical model's estimate in ms, the most promising first."""

    estimates: Mapping[Schedule, float]

    @property
    def default(self) -> Schedule:
        return next(iter(self.estimates))

    def sample(self, count: int, seed: int = 0) -> list[Schedule]:
        """Different schedules, drawn uniformly: `count` of them, or all if there are fewer."""
        schedules = list(self)
        random.Random(seed).shuffle(schedules)
        return schedules[: max(count, 0)]

    def __len__(self) -> int:
        return len(self.estimates)

    def __iter__(self) -> Iterator[Schedule]:
        return iter(self.estimates)

    def __contains__(self, schedule: object) -> bool:
        return schedule in self.estimates
