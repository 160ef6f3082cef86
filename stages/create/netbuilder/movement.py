"""NetBuilder's operators that move elements."""

from __future__ import annotations

import builtins
from collections.abc import Iterable, Sequence, Sized

from stages.create import compound
from stages.create.netbuilder.tensors import Tensor, Tensors, Value, axis_of, whole_numbers
from store.errors import PipelineError


class Movement(Tensors):
    def reshape(self, x: Value, shape: Sequence[int]) -> Tensor:
        return self._result(compound.reshape(self._emit, self._names(x)[0], whole_numbers(shape, "sizes")))

    def flatten(self, x: Value, axis: int = 1) -> Tensor:
        return self._result(compound.flatten(self._emit, self._names(x)[0], *whole_numbers([axis], "axes")))

    def transpose(self, x: Value, order: Sequence[int] | None = None) -> Tensor:
        """By default the axes are reversed."""
        x = self._operand(x)
        order = range(len(x.shape))[::-1] if order is None else order
        return self._apply("transpose", x, order=tuple(axis_of(axis, x) for axis in order))

    def concat(self, parts: Sequence[Value], axis: int = 0) -> Tensor:
        if not parts:
            raise PipelineError("concat needs at least one tensor.")
        tensors = [self._tensor(name) for name in self._names(*parts)]
        return self._apply("concat", *tensors, axis=axis_of(axis, tensors[0]))

    def pad(self, x: Value, amounts: Sequence[tuple[int, int]], value: float = 0) -> Tensor:
        """`amounts` has a pair for each axis: before and after."""
        if not isinstance(amounts, Iterable) or any(not isinstance(pair, Sized) or len(pair) != 2 for pair in amounts):
            raise PipelineError(f"pad needs a pair for each axis, before and after, not {amounts!r}.")
        before, after = (whole_numbers([pair[side] for pair in amounts], "pad amounts") for side in (0, 1))
        return self._apply("pad", self._operand(x), value, before=before, after=after)

    def slice(self, x: Value, slices: builtins.slice | Sequence[builtins.slice]) -> Tensor:
        """`x[slices]`, as in NumPy. `numpy.s_[1:, ::2]` writes the argument."""
        x, slices = self._operand(x), slices if isinstance(slices, Sequence) else [slices]
        if len(slices) > len(x.shape) or any(not isinstance(each, slice) or each.step == 0 for each in slices):
            raise PipelineError(f"a tensor of shape {x.shape} takes up to {len(x.shape)} slices, none with step 0.")
        for each in slices:
            whole_numbers([part for part in (each.start, each.stop, each.step) if part is not None], "slice bounds")
        everything = [slice(None)] * (len(x.shape) - len(slices))
        return self._result(compound.sliced(self._emit, x.name, [*slices, *everything]))

    def gather(self, x: Value, indices: Value, axis: int = 0) -> Tensor:
        """NumPy's `take`."""
        table, chosen = self._operand(x), self._operand(indices)
        return self._apply("gather", table, chosen, axis=axis_of(axis, table))
