"""Run: executing and timing machine code."""

from stages.run.instruction import Instruction
from stages.run.program import Program
from stages.run.scope import Scope
from stages.run.stage import Runner, run

__all__ = ["Instruction", "Program", "Runner", "Scope", "run"]
