"""What a report says of a study of precisions: speed against error, and each layer's part in both."""

from __future__ import annotations

import math
from dataclasses import dataclass

from pipeline.compiling.precision import at_least
from pipeline.policy.precision import costs_of, savings_of
from store.events import RELATIVE
from store.study import TradeOff


@dataclass(frozen=True)
class MixFindings:
    event: int
    error: float
    worst_error: float
    bound: float  # the least limit that it keeps to
    picked_from: str | None  # the same as it can be typed, if any limit picks it
    speedup: float | None  # None if the model failed with it
    disturbed: bool
    counts: list[tuple[str, int]]
    precisions: list[str]  # by layer


@dataclass(frozen=True)
class LayerFindings:
    name: str
    shape: list[int]
    savings: dict[str, float]  # by precision, as shares of the exact model's time
    errors: dict[str, float]  # by precision, the relative one that it alone is expected to cause


@dataclass(frozen=True)
class Precisions:
    metric: str | None  # the measure of the mixes' errors, unless it is the relative one
    samples: list[int]  # how many calibrated, chose and confirmed
    limit: float | None  # None if no run got as far as saying it
    chosen: int | None  # its place in `mixes`
    mixes: list[MixFindings]  # the most exact first
    layers: list[LayerFindings]


def precisions_of(trade_off: TradeOff) -> Precisions:
    study, mixes, chosen = trade_off.study, trade_off.mixes, trade_off.chosen
    front, savings, costs = study.front(trade_off.measure), savings_of(study), costs_of(study)
    return Precisions(
        metric=None if trade_off.measure == RELATIVE else trade_off.measure,
        samples=study.calibration.counts,
        limit=trade_off.limit,
        chosen=mixes.index(chosen) if chosen else None,
        mixes=[
            MixFindings(
                event=each.seq,
                error=each.error,
                worst_error=max(each.confirming),
                bound=each.bound,
                picked_from=at_least(each.bound) if each in front else None,
                speedup=1 / each.ratio if each.ms else None,
                disturbed=each.disturbed,
                counts=list(each.counts.items()),
                precisions=each.precisions,
            )
            for each in mixes
        ],
        layers=[
            LayerFindings(
                layer.name,
                layer.shape,
                {name: savings[number, name] for name in layer.noise if (number, name) in savings},
                {name: math.sqrt(costs[number, name]) for name in layer.noise if (number, name) in costs},
            )
            for number, layer in enumerate(study.calibration.layers)
        ],
    )
