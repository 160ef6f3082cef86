"""Element types."""

from __future__ import annotations

import enum
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from store.errors import UnsupportedError

Array: TypeAlias = npt.NDArray[Any]


class DType(enum.StrEnum):
    """An element type. Its value is NumPy's name for it."""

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
        try:
            return cls(np.dtype(spec).name)
        except (TypeError, ValueError):
            raise UnsupportedError(f"dtype {spec} is not supported. Use one of: {', '.join(cls)}.") from None

    @property
    def numpy(self) -> np.dtype[Any]:
        return np.dtype(self.value)

    @property
    def itemsize(self) -> int:
        return self.numpy.itemsize

    @property
    def is_float(self) -> bool:
        return "float" in self.value

    @property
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
