"""What bounds and steers a run."""

from __future__ import annotations

import math
from dataclasses import dataclass

from pipeline.scheduler import POLICIES
from store.errors import PipelineError

DEFAULT_BUDGET = 60.0
DEFAULT_LOG = "tuning.db"
DEFAULT_SCHEDULER = "efficiency_priority"
MOST_REPEATS = 10_000


@dataclass(frozen=True)
class Settings:
    budget: float | None
    trials: int | None
    rounds: int | None
    scheduler: str
    repeat: int
    seed: int
    timeout: float

    def __post_init__(self) -> None:
        for name, least, most in (
            ("trials", 0, math.inf),
            ("rounds", 1, math.inf),
            ("repeat", 1, MOST_REPEATS),
            ("seed", 0, 2**63 - 1),
        ):
            value = getattr(self, name)
            if not (isinstance(value, int) and least <= value <= most) and (value is not None or most < math.inf):
                span = f"from {least} to {most}" if most < math.inf else f"of at least {least}"
                raise PipelineError(f"{name} must be a whole number {span}, not {value!r}.")
        for name, value in (("budget", 1 if self.budget is None else self.budget), ("timeout", self.timeout)):
            if not (isinstance(value, int | float) and 0 < value < math.inf):
                raise PipelineError(f"{name} must be a number of seconds above 0, not {value!r}.")
        if self.scheduler not in POLICIES:
            raise PipelineError(f"unknown scheduler {self.scheduler!r}. Choose from: {', '.join(POLICIES)}.")
