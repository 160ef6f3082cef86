"""How a trial is timed unless the caller says otherwise."""

DEFAULT_REPEAT = 7
DEFAULT_TIMEOUT = 5.0
