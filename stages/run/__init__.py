"""Run: executing and timing machine code."""

from typing import TYPE_CHECKING

from store.lazy import lazily

__all__ = ["Instruction", "Runner", "Scope", "run"]

if TYPE_CHECKING:
    from stages.run.instruction import Instruction
    from stages.run.scope import Scope
    from stages.run.stage import Runner, run
else:
    __getattr__, __dir__ = lazily(
        __name__,
        {
            "instruction": ("Instruction",),
            "scope": ("Scope",),
            "stage": ("Runner", "run"),
        },
    )
