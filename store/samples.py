"""What samples that were taken side by side can show. A *round* is one sample of each rival.

Drift is common to a round, so ratios are taken within rounds. Other work on the same cores is not: it hits single
samples, by any amount, and only ever makes them longer. So rounds that it has hit are left out.
"""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from typing import TypeAlias

Samples: TypeAlias = Sequence[float]

DISTURBED = 1.5  # times a rival's fastest sample
_ENOUGH_ROUNDS = 12  # calm ones, however many others there were
_MARGIN = 0.99  # a smaller gain is no reason to change
_DEVIATIONS = 2.6  # from an even share of the pairs: 14 of 16, 24 of 32, 34 of 48


def calm(rivals: Sequence[Samples]) -> list[list[float]]:
    """Each rival's samples in the rounds in which none was disturbed."""
    limits = [DISTURBED * min(each) for each in rivals]
    rounds = [each for each in zip(*rivals, strict=True) if all(map(float.__ge__, limits, each))]
    return [[each[number] for each in rounds] for number in range(len(rivals))]


def is_disturbed(rivals: Sequence[Samples]) -> bool:
    """Whether too few rounds are calm to show anything."""
    return len(calm(rivals)[0]) < min(len(rivals[0]) / 2, _ENOUGH_ROUNDS)


def usable(rivals: Sequence[Samples]) -> list[list[float]]:
    """The calm rounds, or else, for a first guess, each rival's fastest sample."""
    return [[min(each)] for each in rivals] if is_disturbed(rivals) else calm(rivals)


def paired_ratio(ours: Samples, theirs: Samples) -> float:
    return statistics.median(a / b for a, b in zip(ours, theirs, strict=True))


def seems_faster(ours: Samples, theirs: Samples) -> bool:
    return paired_ratio(ours, theirs) < _MARGIN


def is_clearly_faster(ours: Samples, theirs: Samples) -> bool:
    """It also wins more pairs than equal code would in 99.5% of tries. That holds however noisy the samples are."""
    wins = sum(a < b for a, b in zip(ours, theirs, strict=True))
    return seems_faster(ours, theirs) and wins >= (len(ours) + _DEVIATIONS * len(ours) ** 0.5) / 2
