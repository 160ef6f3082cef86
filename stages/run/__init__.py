"""Run: executing and timing machine code."""

from typing import TYPE_CHECKING

from stages.host.imports import lazily

__all__ = ["Instruction", "Runner", "Scope", "run"]

if TYPE_CHECKING:
    from stages.run.instruction import Instruction
    from stages.run.scope import Scope
    from stages.run.stage import Runner, run
else:
    __getattr__, __dir__ = lazily(
        __name__,
        {
            "stages.run.instruction": ("Instruction",),
            "stages.run.scope": ("Scope",),
            "stages.run.stage": ("Runner", "run"),
        },
    )
