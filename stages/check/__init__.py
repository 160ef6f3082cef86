"""Check: comparing results with the reference."""

from stages.check.accuracy import AccuracyChecker
from stages.check.comparison import mismatch
from stages.check.stage import check

__all__ = ["AccuracyChecker", "check", "mismatch"]
