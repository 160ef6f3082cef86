"""Record: from outcomes to events."""

from stages.record.stage import record

__all__ = ["record"]
