"""Check: comparing results with the reference."""

from stages.check.accuracy import AccuracyChecker
from stages.check.stage import check

__all__ = ["AccuracyChecker", "check"]
