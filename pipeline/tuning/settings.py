"""What bounds and steers a run."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral, Real

from pipeline.policy.loading import Policy
from stages.errors import PipelineError, quoted
from stages.ir.task import Plan
from store.events import Json

MOST_REPEATS = 10_000
TIMES = "90, 90s, 5m or 1h30m"

_UNITS = {"h": 3600, "min": 60, "m": 60, "s": 1}
_TIME_PART = rf"\s*(\d+(?:\.\d*)?|\.\d+)\s*({'|'.join(_UNITS)})"
DEFAULT_BUDGET = 60.0  # twice that with a limit on the error


def seconds_in(text: str) -> float | None:
    """None if it is no time."""
    with contextlib.suppress(ValueError):
        return float(text)
    if not re.fullmatch(f"(?:{_TIME_PART})+", text := text.lower().strip()):
        return None
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_TIME_PART, text))


def seconds_of(name: str, time: object) -> float:
    seconds = seconds_in(time) if isinstance(time, str) else time
    if not (isinstance(seconds, Real) and 0 < float(seconds) < math.inf):
        raise PipelineError(f"{name} must be a number of seconds above 0, or a time such as {TIMES}, not {time!r}.")
    return float(seconds)


@dataclass(frozen=True)
class Settings:
    """NumPy's numbers become Python's, since the settings go into the log as JSON."""

    budget: float | None
    trials: int | None
    rounds: int | None
    scheduler: Policy
    search: Policy
    min_gain: float
    transfer: bool
    tasks: Iterable[str]  # starts of keys, or names; none means all
    repeat: int
    seed: int
    timeout: float
    max_error: float | None = None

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
        if not (isinstance(self.min_gain, Real) and 0 <= float(self.min_gain) < 1):
            raise PipelineError(
                f"min_gain must be a share of the model's time, from 0 to below 1, not {self.min_gain!r}."
            )
        object.__setattr__(self, "min_gain", float(self.min_gain))
        if not isinstance(self.transfer, bool):
            raise PipelineError(f"transfer must be True or False, not {self.transfer!r}.")
        is_one = isinstance(self.tasks, str) or not isinstance(self.tasks, Iterable)
        tasks = [self.tasks] if is_one else list(self.tasks)
        if not all(isinstance(each, str) and each for each in tasks):
            raise PipelineError(f"tasks must be the starts of keys, or names, not {self.tasks!r}.")
        object.__setattr__(self, "tasks", tasks)

    def to_json(self) -> Json:
        plain = dict(vars(self))
        for policy in (self.scheduler, self.search):
            plain |= {policy.role: policy.name, f"{policy.role}_settings": policy.settings}
        return plain

    def excluded(self, plan: Plan) -> list[str]:
        """The keys of the tasks that `tasks` leaves out. A name stands for all that have it."""
        chosen: set[str] = set()
        for wanted in self.tasks:
            named = [key for key, task in plan.tasks.items() if task.name == wanted]
            keys = [key for key in plan.tasks if key.startswith(wanted)]
            if not named and len(keys) != 1:
                problem = f"the keys {', '.join(keys)} all start with" if keys else "no task of the model matches"
                where = "`inspect` lists"
                if self.max_error is not None:
                    where = "`replay` lists after a run without --task, since other precisions make other tasks"
                raise PipelineError(f"{problem} {quoted(wanted)}. Give a key or a name that {where}.")
            chosen.update(named or keys)
        return [key for key in plan.tasks if chosen and key not in chosen]
