"""One line that says what is in a tensor."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import numpy.typing as npt

from stages.errors import PipelineError, quoted
from stages.host.gpu import on_host
from stages.ir.dtypes import Array, DType


class AccuracyChecker:
    """Looks at the tensors of a Scope, or of any mapping, or at a buffer that is given with the name, on either device.

    Lines show the first and the last `n` values; all of them if `n` is negative or there are at most `2 * n`.
    """

    def __init__(self, tensors: Mapping[str, Array] | None = None, n: int = 5) -> None:
        if not isinstance(tensors, Mapping | None):
            raise PipelineError(f"pass a Scope, such as a model's `scope`, or a mapping; not {type(tensors).__name__}.")
        if not isinstance(n, int | np.integer):
            raise PipelineError(f"n must be a whole number, not {n!r}.")
        self._tensors, self._n = tensors, int(n)

    def verdict(self, name: str, buffer: npt.ArrayLike | None = None) -> str:
        """`NaN` or `Inf`, whichever comes first; else `Zero` or `One` if all elements are; else `OK`."""
        return _verdict(self._array(name, buffer))

    def __call__(self, name: str, buffer: npt.ArrayLike | None = None) -> str:
        """Such as `name=x, dtype=float32, shape={2}, data=[0.5, 1.0], OK`. The values read back exactly."""
        array, n = self._array(name, buffer), self._n
        if n < 0 or array.size <= 2 * n:
            data = _spelt(array.ravel())
        else:
            data = [*_spelt(array.flat[:n]), "... " if n else "...", *_spelt(array.flat[array.size - n :])]
        shape = ", ".join(map(str, array.shape))
        shown = name if name.isprintable() else quoted(name)
        return f"name={shown}, dtype={array.dtype.name}, shape={{{shape}}}, data=[{', '.join(data)}], {_verdict(array)}"

    def _array(self, name: str, buffer: npt.ArrayLike | None) -> Array:
        if not isinstance(name, str):
            raise PipelineError(f"give a tensor's name first, and then any buffer; not {type(name).__name__}.")
        if buffer is None:
            try:
                buffer = ({} if self._tensors is None else self._tensors)[name]
            except PipelineError:
                raise
            except KeyError:
                raise PipelineError(f"there is no tensor {quoted(name)}. Give its buffer after the name.") from None
        try:
            array = np.asarray(on_host(buffer))
        except (TypeError, ValueError, RuntimeError, BufferError) as error:
            raise PipelineError(f"{quoted(name)} must be an array: {error}") from None
        return array.astype(DType.of(array.dtype).numpy, copy=False)


def _verdict(array: Array) -> str:
    with np.errstate(all="ignore"):
        if DType.of(array.dtype).is_float and not (finite := np.isfinite(array)).all():
            return "NaN" if np.isnan(array.flat[int(finite.argmin())]) else "Inf"
        if not array.size:
            return "OK"
        return "Zero" if (array == 0).all() else "One" if (array == 1).all() else "OK"


def _spelt(values: Array) -> list[str]:
    dtype = DType.of(values.dtype)
    return [_shortest(value, dtype) for value in values] if dtype.is_float else list(map(str, values.tolist()))


def _shortest(value: np.generic, dtype: DType) -> str:
    """The fewest digits that give this value again in its dtype, whatever NumPy's print options are."""
    with np.errstate(all="ignore"):
        exact = float(value)
        rounded = (float(f"{exact:.{digits}e}") for digits in range(17))
        return repr(next((each for each in rounded if dtype.numpy.type(each) == value), exact))
