"""How far a model's outputs are from the exact model's."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from stages.ir.dtypes import Array, holds_floats

WORST = 1e6  # stands for any larger error, since JSON has no infinity


def relative_error(outputs: Mapping[str, Array], exact: Mapping[str, Array]) -> float:
    """That of the worst output: `|y - y0| / |y0|` for floats, and else the share of elements that differ."""
    return max((_of_output(outputs[name], each) for name, each in exact.items()), default=0.0)


def _of_output(actual: Array, exact: Array) -> float:
    if actual.shape != exact.shape:
        return 1.0
    if not holds_floats(exact):
        return float(np.mean(actual != exact)) if exact.size else 0.0
    y, y0 = actual.astype(np.float64).ravel(), exact.astype(np.float64).ravel()
    if not (is_finite := np.isfinite(y0)).all():  # as masked scores are. They must stay what they were
        if not np.array_equal(y[~is_finite], y0[~is_finite], equal_nan=True):
            return WORST
        y, y0 = y[is_finite], y0[is_finite]
    distance, length = float(np.linalg.norm(y - y0)), float(np.linalg.norm(y0))
    return distance / length if distance < WORST * length else WORST * (distance != 0)
