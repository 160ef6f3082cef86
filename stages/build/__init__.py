"""Build: from a task and a schedule to machine code."""

from stages.build.compiler import build_function, source_of, space_of
from stages.build.stage import Builder, build

__all__ = ["Builder", "build", "build_function", "source_of", "space_of"]
