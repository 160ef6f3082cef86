"""What a log says of one model's precisions: a calibration, and all that was measured with its scales."""

from __future__ import annotations

from dataclasses import dataclass, field

from store.events import Calibration, Mix, Sensitivity

KINDS = ("calibration", "sensitivity", "mix")


@dataclass
class Study:
    calibration: Calibration
    sensitivities: list[Sensitivity] = field(default_factory=list)
    mixes: list[Mix] = field(default_factory=list)

    def measured_by(self, measure: str) -> list[Mix]:
        return [each for each in self.mixes if each.measure == measure]

    def fastest(self, limit: float, measure: str) -> Mix | None:
        """Of those that were confirmed within the limit, and that beat the exact model."""
        allowed = (each for each in self.measured_by(measure) if each.bound <= limit and each.is_faster)
        return min(allowed, key=lambda each: (each.ratio, each.identity), default=None)
