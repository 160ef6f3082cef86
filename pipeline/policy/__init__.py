"""Pure decisions: which task to tune next, and which schedules to try.

The defaults are here because `Tuner` shows them before anything heavy is imported.
"""

DEFAULT_SCHEDULER = "efficiency_priority"
DEFAULT_SEARCH = "guided"
DEFAULT_MIN_GAIN = 0.00005
