"""NetBuilder's random tensors, and dropout."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

from stages.create.frontends.decompositions import distributions
from stages.create.frontends.netbuilder.tensors import Tensor, Tensors, Value, real_number, whole_numbers
from stages.errors import PipelineError
from stages.ir.dtypes import DType
from stages.ir.graph import Shape, shape_of
from stages.ir.sizes import is_open


class Distributions(Tensors):
    """A random tensor depends only on its seed, so it is the same at every run. Equal seeds draw alike."""

    def random_uniform(
        self, shape: Sequence[int], low: float = 0, high: float = 1, *, seed: int, dtype: npt.DTypeLike = "float32"
    ) -> Tensor:
        """From `low` up to, but never at, `high`."""
        sizes, bounds = _shape(shape), (real_number(low, "low"), real_number(high, "high"))
        return self._result(distributions.uniform(self._emit, sizes, DType.of(dtype), *bounds, _seed(seed)))

    def random_normal(
        self, shape: Sequence[int], mean: float = 0, std: float = 1, *, seed: int, dtype: npt.DTypeLike = "float32"
    ) -> Tensor:
        sizes, moments = _shape(shape), (real_number(mean, "mean"), real_number(std, "std"))
        return self._result(distributions.normal(self._emit, sizes, DType.of(dtype), *moments, _seed(seed)))

    def random_uniform_like(self, x: Value, low: float = 0, high: float = 1, *, seed: int) -> Tensor:
        x = self._operand(x)
        return self.random_uniform(x.shape, low, high, seed=seed, dtype=x.dtype)

    def random_normal_like(self, x: Value, mean: float = 0, std: float = 1, *, seed: int) -> Tensor:
        x = self._operand(x)
        return self.random_normal(x.shape, mean, std, seed=seed, dtype=x.dtype)

    def bernoulli(self, chances: Value, *, seed: int, dtype: npt.DTypeLike | None = None) -> Tensor:
        """1 with each of these chances, and otherwise 0. By default it has their dtype."""
        chances = self._operand(chances)
        result = chances.dtype if dtype is None else DType.of(dtype)
        return self._result(distributions.bernoulli(self._emit, chances.name, result, _seed(seed)))

    def dropout(self, x: Value, ratio: float = 0.5) -> Tensor:
        """As at inference, which drops nothing."""
        if not 0 <= real_number(ratio, "ratio") <= 1:
            raise PipelineError(f"ratio must be from 0 to 1, not {ratio}.")
        return self._apply("identity", x)

    def dropout_mask(self, x: Value) -> Tensor:
        """Which elements `dropout` keeps: all of them."""
        return self._apply("broadcast", True, shape=self._operand(x).shape)


def _shape(shape: Sequence[int]) -> Shape:
    has_open = np.iterable(shape) and is_open(tuple(shape))
    return whole_numbers(shape, "sizes", may_be_open=True) if has_open else shape_of(shape, "a random tensor")


def _seed(seed: int) -> int:
    return whole_numbers([seed], "seeds")[0]
