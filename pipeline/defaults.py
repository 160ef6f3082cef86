"""What a run takes unless it is told otherwise. `Tuner` shows them before anything heavy is imported."""

DEFAULT_BUDGET = 60.0
DEFAULT_LOG = "tuning.db"
DEFAULT_SCHEDULER = "efficiency_priority"
DEFAULT_SEARCH = "guided"
DEFAULT_MIN_GAIN = 0.00005
