"""What a Tuner asks of its workers, wherever they are."""

from __future__ import annotations

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from stages.ir.offload import Offload
from stages.ir.target import Target


@dataclass(frozen=True)
class Workers:
    """Where the stages' heavy work happens."""

    target: Target  # of the machine that measures, which need not be the caller's
    general: Offload  # builds, checks and searches; never runs code under trial
    timing: Offload  # runs code under trial, with its cores to itself
    take_turns: bool = True  # on the same cores, so that work is best sent in bursts


class StartWorkers(Protocol):
    def __call__(self, *, target: str, threads: int | None) -> AbstractAsyncContextManager[Workers]:
        """Workers that last for the block. The arguments are those that the Tuner was given."""
