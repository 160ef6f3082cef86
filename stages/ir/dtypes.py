"""Element types."""

from __future__ import annotations

import enum
import functools
import importlib
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from stages.errors import UnsupportedError

Array: TypeAlias = npt.NDArray[Any]


class DType(enum.StrEnum):
    """An element type. Its value is NumPy's name for it."""

    FLOAT16 = "float16"
    BFLOAT16 = "bfloat16"
    FLOAT32 = "float32"
    FLOAT64 = "float64"
    INT8 = "int8"
    INT16 = "int16"
    INT32 = "int32"
    INT64 = "int64"
    UINT8 = "uint8"
    UINT16 = "uint16"
    UINT32 = "uint32"
    UINT64 = "uint64"
    BOOL = "bool"

    @classmethod
    def of(cls, spec: npt.DTypeLike) -> DType:
        """The element type that `spec` names, in any way that NumPy understands."""
        if isinstance(spec, cls):
            return spec
        if isinstance(spec, str) and spec == cls.BFLOAT16:
            return cls.BFLOAT16
        try:
            return _named(np.dtype(spec))
        except (TypeError, ValueError):
            raise UnsupportedError(f"dtype {spec} is not supported. Use one of: {', '.join(cls)}.") from None

    @functools.cached_property
    def numpy(self) -> np.dtype[Any]:
        if self is DType.BFLOAT16:
            importlib.import_module(
                "ml_dtypes"
            )  # teaches NumPy the name. It takes a second, which only users of it pay
        return np.dtype(self.value)

    @functools.cached_property
    def itemsize(self) -> int:
        return 2 if self.is_half else self.numpy.itemsize

    @functools.cached_property
    def is_half(self) -> bool:
        return self.value.endswith("float16")

    @functools.cached_property
    def compute(self) -> DType:
        """What arithmetic is done in. The half types are only for storage."""
        return DType.FLOAT32 if self.is_half else self

    @property
    def epsilon(self) -> float:
        """The distance from 1 to the next float; 0 for the types that are exact."""
        return 2.0 ** -_MANTISSA_BITS[self] if self.is_float else 0.0

    @property
    def largest(self) -> float:
        """The greatest finite value."""
        return (2 - self.epsilon) * 2.0 ** _TOP_EXPONENT[self] if self.is_float else self.limits[1]

    @functools.cached_property
    def is_float(self) -> bool:
        return "float" in self.value

    @functools.cached_property
    def is_integer(self) -> bool:
        return "int" in self.value

    @property
    def is_signed(self) -> bool:
        return self.value.startswith("int")

    @property
    def limits(self) -> tuple[float, float]:
        """The least and the greatest value."""
        if self.is_float:
            return -np.inf, np.inf
        if self.is_integer:
            return np.iinfo(self.numpy).min, np.iinfo(self.numpy).max
        return False, True

    def can_hold(self, array: Array) -> bool:
        """Whether converting `array` to this type leaves no integer to wrap around."""
        if not self.is_integer or array.dtype == self.numpy or not array.size:
            return True
        lo, hi = self.limits
        return bool(lo <= array.min().item() and array.max().item() <= hi)


_MANTISSA_BITS = {DType.FLOAT16: 10, DType.BFLOAT16: 7, DType.FLOAT32: 23, DType.FLOAT64: 52}
_TOP_EXPONENT = {DType.FLOAT16: 15, DType.BFLOAT16: 127, DType.FLOAT32: 127, DType.FLOAT64: 1023}


@functools.lru_cache(maxsize=64)
def _named(dtype: np.dtype[Any]) -> DType:
    return DType(dtype.name)  # which NumPy works out anew each time


def holds_floats(array: Array) -> bool:
    """NumPy does not count bfloat16 among its floats."""
    return array.dtype.kind == "f" or (array.dtype.kind == "V" and array.dtype.name == DType.BFLOAT16)


def converted(array: Array, dtype: DType) -> Array:
    """What a cast gives: floats are rounded once, and become integers by truncating and saturating, NaN as 0."""
    if array.dtype == dtype.numpy:
        return array
    with np.errstate(all="ignore"):
        if holds_floats(array) and array.itemsize == 2:
            array = array.astype(np.float32)
        if holds_floats(array) and dtype.is_integer:
            lo, hi = (dtype.numpy.type(limit) for limit in dtype.limits)
            whole = np.nan_to_num(array).astype(dtype.numpy)
            return np.where(array >= float(hi), hi, np.where(array <= float(lo), lo, whole))
        if dtype is DType.BFLOAT16 and array.dtype != np.float32:
            array = _rounded_to_odd(array)
        return np.asarray(array.astype(dtype.numpy))


def _rounded_to_odd(array: Array) -> Array:
    """ml_dtypes rounds to float32 first. From these values, that changes nothing about the second rounding."""
    if array.dtype.kind in "iu" and array.itemsize == 8:
        coarse = (array >> 11 | (array % 2048 != 0)) << 11
        array = np.where(np.abs(array.astype(np.float64)) < 2.0**53, array, coarse)
    exact = array.astype(np.float64)
    near = np.asarray(exact.astype(np.float32))
    towards = np.where(exact > near, np.float32(np.inf), np.float32(-np.inf))
    return np.where((near != exact) & (near.view(np.uint32) % 2 == 0), np.nextafter(near, towards), near)
