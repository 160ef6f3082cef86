"""How a tensor is scaled for each precision, and how much noise that leaves in the results of a layer that reads it.

Each channel is multiplied by a factor, and its weights are divided by that. This moves a channel's outliers into the
weights, or the other way round, to where they cost least. What rounding the weights does to the mean input is known, so
it is taken back in the bias.

Rounding errors of different channels are taken to be independent. So the noise follows from variances, with no product.
"""

from __future__ import annotations

import base64
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from stages.ir.dtypes import Array, DType

BLOCK = 32  # of weights of 4 bits
LARGEST_SUM = DType.INT32.limits[1]
#: The Euclidean lengths of a row and of a column of 16 bits. No sum of their products can leave int32.
ROW_LENGTH = COLUMN_LENGTH = 32_000
LEAST_STEP = 2.0**-60

_HALVES = {"weights16": DType.FLOAT16, "bfloat16": DType.BFLOAT16}
_ROWS, _ROWS_A_SAMPLE, _COLUMNS = 256, 128, 96  # that stand for all
_POWERS = (0.25, 0.5)  # of the ratio between a channel's weights and its values, for its factor
_WEAKEST = 1 / 16  # of the mean channel. One that was idle in the samples need not always be
_WEAKEST_IF_FIXED = 1 / 2  # where it would then be clipped. A late layer's channel may answer to one kind of image
_HEADROOM = 4.0  # of 16 bits over the samples' largest value. With 8 bits, clipping a rare one costs less


@dataclass(frozen=True, eq=False)
class Scales:
    """Both vectors are rounded to bfloat16, which is how a log keeps them."""

    mean: Array
    factors: Array
    level: int = 0  # for int8 the zero point, and for int16 the largest size

    def __post_init__(self) -> None:
        for name in ("mean", "factors"):
            object.__setattr__(self, name, getattr(self, name).astype(DType.BFLOAT16.numpy).astype(np.float32))

    def to_json(self) -> dict[str, Any]:
        bits = {name: (getattr(self, name).view(np.uint32) >> 16).astype("<u2") for name in ("mean", "factors")}
        return {name: base64.b64encode(each.tobytes()).decode() for name, each in bits.items()} | {"level": self.level}

    @staticmethod
    def from_json(data: Mapping[str, Any]) -> Scales:
        bits = (np.frombuffer(base64.b64decode(data[name]), "<u2") for name in ("mean", "factors"))
        mean, factors = ((each.astype(np.uint32) << 16).view(np.float32) for each in bits)
        return Scales(mean, factors, int(data["level"]))


def rounded(x: Array, precision: str, scales: Scales, by_rows: bool) -> Array:
    """What is left of activations once they are quantised, as `lowering` does that."""
    if precision.startswith("weights"):
        return x
    if precision == "bfloat16":
        return x.astype(DType.BFLOAT16.numpy).astype(np.float32)
    centre = scales.mean if by_rows and precision == "int8" else 0
    values, level = (x - centre) * scales.factors, scales.level
    low, high = (-level, 255 - level) if precision == "int8" else (-level, level)
    step: Array | float = 1.0
    if by_rows and precision == "int8":
        step = np.maximum(np.maximum(values / low, values / high).max(-1, keepdims=True), LEAST_STEP)
    elif by_rows:
        step = np.maximum(np.linalg.norm(values, axis=-1, keepdims=True) / ROW_LENGTH, LEAST_STEP)
    return np.asarray(np.clip(np.rint(values / step), low, high) * step / scales.factors + centre)


def weight_steps(weights: Array, precision: str, level: int, by_rows: bool) -> Array:
    """For each column of a matrix, what 1 stands for among its integers."""
    sizes = np.abs(weights)
    if precision != "int16":
        steps = sizes.max(0) / 127
    elif by_rows:
        steps = np.linalg.norm(weights.astype(np.float64), axis=0) / COLUMN_LENGTH
    else:  # rounding may add a half to each
        most = LARGEST_SUM / level * 0.999 - len(weights) / 2
        steps = np.maximum(sizes.sum(0, np.float64) / most, sizes.max(0) / COLUMN_LENGTH)
    return np.asarray(np.maximum(steps, LEAST_STEP), np.float32)


def in_blocks(weights: Array) -> tuple[Array, Array]:
    """A matrix as `(block, row, column)`, and the steps of 4 bits. A block's largest weight becomes -8, of any sign."""
    blocks = np.pad(weights, [(0, -len(weights) % BLOCK), (0, 0)]).reshape(-1, BLOCK, weights.shape[1])
    low, high = blocks.min(1, keepdims=True), blocks.max(1, keepdims=True)
    steps = np.where(-low > high, low, high) / -8
    return blocks, np.where(np.abs(steps) < LEAST_STEP, np.float32(LEAST_STEP), steps)


class Observed:
    """What some calls have shown of a tensor whose channels are its last axis."""

    def __init__(self, by_rows: bool) -> None:
        self.by_rows, self._dice, self._kept = by_rows, np.random.default_rng(0), list[Array]()
        self._ends: list[Array] = []

    def add(self, x: Array) -> None:
        """Rows of zeros, such as padding, say nothing of those that have a scale of their own."""
        rows = x.reshape(-1, x.shape[-1])
        if len(rows := rows[~(np.abs(rows).max(1) < LEAST_STEP)] if self.by_rows else rows):
            self._ends += rows.min(0), rows.max(0)
            self._kept.append(rows[self._dice.permutation(len(rows))[:_ROWS_A_SAMPLE]])

    @property
    def is_usable(self) -> bool:
        """Not if it was never computed, nor if it held an infinity or numbers whose squares are."""
        return bool(self._ends) and bool(LEAST_STEP < np.abs(self._ends).max() < 1 / LEAST_STEP)

    @cached_property
    def ends(self) -> Array:
        return np.array([np.min(self._ends, 0), np.max(self._ends, 0)])

    @cached_property
    def rows(self) -> Array:
        rows = np.concatenate(self._kept)
        return np.asarray(rows[self._dice.permutation(len(rows))[:_ROWS]])

    @cached_property
    def _shares(self) -> Array:
        """Rows with their own scales count alike, though a language model has a few that are huge."""
        squares = np.square(self.rows, dtype=np.float64).sum(1) if self.by_rows else np.ones(len(self.rows))
        weights = 1 / np.maximum(squares, np.median(squares) or 1)
        return np.asarray(weights / weights.sum(), np.float32)

    @cached_property
    def mean(self) -> Array:
        rows, shares = np.concatenate(self._kept), self._shares
        return np.asarray(shares @ self.rows if self.by_rows else rows.mean(0))

    def mean_squares(self, rows: Array) -> Array:
        return np.asarray(self._shares @ np.square(rows))

    @cached_property
    def variances(self) -> Array:
        """The mean may have been taken from very few rows, so a share of it counts as spread."""
        return np.asarray(self.mean_squares(self.rows - self.mean) + np.square(self.mean) / len(self.rows))


class Reader:
    """A layer's weights, as far as they bear on noise."""

    def __init__(self, weights: Array) -> None:
        taps = weights.reshape(-1, *weights.shape[-2:])
        self.some = np.ascontiguousarray(taps[..., :: max(taps.shape[-1] // _COLUMNS, 1)])
        self.energies = np.square(self.some, dtype=np.float64).sum((0, 2))  # by channel
        self.is_usable = bool(LEAST_STEP < np.abs(weights).max() < 1 / LEAST_STEP)

    def noise_of_weights(self, seen: Observed, precision: str, scales: Scales) -> float:
        taps, _, columns = self.some.shape
        if precision in _HALVES:
            return float(seen.variances @ self.energies) * _HALVES[precision].epsilon ** 2 / 24
        scaled = (self.some / scales.factors[:, None]).reshape(-1, columns)
        variances = seen.variances * np.square(scales.factors, dtype=np.float64)
        if precision == "weights4":
            by_block = np.add.reduceat(variances, np.arange(0, len(variances), BLOCK))
            return float(by_block @ np.square(in_blocks(scaled)[1], dtype=np.float64).sum((1, 2))) / 12
        steps = weight_steps(scaled, precision, scales.level, seen.by_rows)
        return float(taps * variances.sum() * np.square(steps, dtype=np.float64).sum()) / 12


def noises(seen: Observed, readers: Sequence[Reader], precision: str, scales: Scales) -> list[tuple[float, float]]:
    """For each reader, the mean squares that rounding its activations and its weights add, in a unit of its own."""
    errors = seen.mean_squares(rounded(seen.rows, precision, scales, seen.by_rows) - seen.rows)
    return [(float(errors @ each.energies), each.noise_of_weights(seen, precision, scales)) for each in readers]


def scales_for(seen: Observed, readers: Sequence[Reader], precision: str) -> Scales:
    """The least noisy for all readers together, who can then share one quantised copy."""
    signals = [float(seen.variances @ each.energies) or 1 for each in readers]

    def noise(scales: Scales) -> float:
        return sum(
            sum(each) / signal for each, signal in zip(noises(seen, readers, precision, scales), signals, strict=True)
        )

    if precision in _HALVES or (precision == "int16" and seen.by_rows):  # too fine to gain by factors
        return Scales(seen.mean, np.ones_like(seen.mean), int(DType.INT16.limits[1]))
    return min((_fitted(seen, readers, precision, each) for each in _factors(seen, readers, signals)), key=noise)


def _factors(seen: Observed, readers: Sequence[Reader], signals: Sequence[float]) -> Iterator[Array]:
    def floored(sizes: Array) -> Array:
        return np.asarray(np.maximum(sizes / (sizes.mean() or 1), _WEAKEST if seen.by_rows else _WEAKEST_IF_FIXED))

    weights = floored(np.sqrt(sum(each.energies / signal for each, signal in zip(readers, signals, strict=True))))
    values = floored(np.sqrt(seen.variances) if seen.by_rows else np.abs(seen.ends).max(0))
    yield np.ones_like(values)
    for power in (*_POWERS, *[0.75] * seen.by_rows):
        yield (weights / values) ** power


def _fitted(seen: Observed, readers: Sequence[Reader], precision: str, factors: Array) -> Scales:
    """With a level, and unless each row has a scale, with factors that make the tensor fill its dtype."""
    if precision.startswith("weights"):
        return Scales(seen.mean, factors)
    if seen.by_rows:
        values = (seen.rows - seen.mean) * factors
        low, high = np.maximum(-values.min(1), 0), np.maximum(values.max(1), 0)
        level = 255 * np.median(low / np.maximum(low + high, LEAST_STEP))
        return Scales(seen.mean, factors, int(np.clip(np.rint(level), 1, 254)))
    low, high = min((seen.ends[0] * factors).min(), 0), max((seen.ends[1] * factors).max(), 0)
    if precision == "int8":
        return Scales(seen.mean, factors * 255 / (high - low), round(255 * -low / (high - low)))
    # The finer the activations, the coarser the weights must be for a sum to fit. Both then leave the same noise.
    reach, terms = _HEADROOM * max(-low, high), max(math.prod(each.some.shape[:2]) for each in readers)
    crest = reach / (math.sqrt(np.mean(seen.variances * np.square(factors))) or reach)
    level = int(min(math.sqrt(crest * LARGEST_SUM / terms), DType.INT16.limits[1], LARGEST_SUM / terms / 4))
    return Scales(seen.mean, factors * level / reach, level)
