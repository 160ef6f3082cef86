"""What a log says of one model's precisions: a calibration, and all that was measured with its scales."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from stages.errors import LogError
from store.events import EXACT, Calibration, Identity, Json, Mix, RunStarted, Sensitivity

KINDS = ("study_started", "calibration", "sensitivity", "mix")


@dataclass
class Study:
    calibration: Calibration
    sensitivities: list[Sensitivity] = field(default_factory=list)
    mixes: list[Mix] = field(default_factory=list)

    def add(self, event: Sensitivity | Mix) -> None:
        layers = self.calibration.layers
        if isinstance(event, Mix):
            pairs = zip(event.precisions, layers, strict=False)
            fits = len(event.precisions) == len(layers) and all(each in (EXACT, *its.noise) for each, its in pairs)
        else:
            fits = all(0 <= number < len(layers) for number in event.layers)
        if not fits:
            raise LogError(f"event {event.seq} is damaged: its layers are not its calibration's. Use another log.")
        if isinstance(event, Sensitivity):
            self.sensitivities.append(event)
            return
        same = (True, event.measure, event.precisions)  # a disturbed timing stands only until there is another
        self.mixes = [*(each for each in self.mixes if (each.disturbed, each.measure, each.precisions) != same), event]

    def measured_by(self, measure: str) -> list[Mix]:
        return [each for each in self.mixes if each.measure == measure]

    def fastest(self, limit: float, measure: str) -> Mix | None:
        """Of those that were confirmed within the limit, and that beat the exact model."""
        allowed = (each for each in self.measured_by(measure) if each.bound <= limit and each.is_faster)
        return min(allowed, key=lambda each: (each.ratio, each.identity), default=None)

    def front(self, measure: str) -> list[Mix]:
        """Those that some limit picks, the most exact first."""
        picked = (each for each in self.measured_by(measure) if self.fastest(each.bound, measure) is each)
        return sorted(picked, key=lambda each: each.bound)


@dataclass(frozen=True)
class TradeOff:
    """A study's mixes under one measure of error."""

    study: Study
    measure: str
    run: RunStarted | None  # the latest that went on from it, unless all were killed before that

    @property
    def mixes(self) -> list[Mix]:
        """The most exact first."""
        return sorted(self.study.measured_by(self.measure), key=lambda each: (each.bound, each.identity))

    @property
    def limit(self) -> float | None:
        limit = self.run.settings.get("max_error") if self.run else None
        return limit if isinstance(limit, int | float) else None

    @property
    def chosen(self) -> Mix | None:
        return next((each for each in self.study.mixes if self.run and each.identity == self.run.mix), None)

    def to_json(self) -> Json:
        calibration, front, chosen = self.study.calibration, self.study.front(self.measure), self.chosen
        return {
            "name": calibration.name,
            "model": calibration.model,
            "target": calibration.target,
            "measure": self.measure,
            "max_error": self.limit,
            "layers": [layer.name for layer in calibration.layers],
            "mixes": [
                {
                    "seq": each.seq,
                    "error": each.error,
                    "worst_error": max(each.confirming),
                    "least_limit": each.bound,
                    "speedup": 1 / each.ratio if each.exact_ms else None,
                    "precisions": each.precisions,
                    "pays": each in front,
                    "chosen": each is chosen,
                }
                for each in self.mixes
            ],
        }


def trade_offs(studies: Mapping[Identity, Study], runs: Iterable[RunStarted]) -> list[TradeOff]:
    """The one that was used last comes first. A run that found all its work done has used it too."""
    uses: list[Mix | RunStarted] = [*(mix for study in studies.values() for mix in study.mixes), *runs]
    latest: dict[tuple[Identity, str], RunStarted | None] = {}
    for use in sorted(uses, key=lambda each: each.order):
        if use.calibration and use.calibration in studies:
            run = latest.pop(key := (use.calibration, use.measure), None)
            latest[key] = use if isinstance(use, RunStarted) else run
    return [TradeOff(studies[identity], measure, run) for (identity, measure), run in reversed(latest.items())]
