"""Which schedules of a task to try next."""

from pipeline.search.guided import propose

__all__ = ["propose"]
