"""What bounds and steers a run."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Integral, Real

from pipeline.scheduler import POLICIES
from store.errors import PipelineError

DEFAULT_BUDGET = 60.0
DEFAULT_LOG = "tuning.db"
DEFAULT_SCHEDULER = "efficiency_priority"
MOST_REPEATS = 10_000


@dataclass(frozen=True)
class Settings:
    """NumPy's numbers become Python's, since the settings go into the log as JSON."""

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
            if value is None and most == math.inf:
                continue
            if not (isinstance(value, Integral) and least <= int(value) <= most):
                span = f"from {least} to {most}" if most < math.inf else f"of at least {least}"
                raise PipelineError(f"{name} must be a whole number {span}, not {value!r}.")
            object.__setattr__(self, name, int(value))
        for name in ("timeout",) if self.budget is None else ("budget", "timeout"):
            value = getattr(self, name)
            if not (isinstance(value, Real) and 0 < float(value) < math.inf):
                raise PipelineError(f"{name} must be a number of seconds above 0, not {value!r}.")
            object.__setattr__(self, name, float(value))
        if not isinstance(self.scheduler, str) or self.scheduler not in POLICIES:
            raise PipelineError(f"unknown scheduler {self.scheduler!r}. Choose from: {', '.join(POLICIES)}.")
