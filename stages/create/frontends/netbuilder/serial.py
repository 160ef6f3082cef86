"""NetBuilder's scans, sorting, scatters and triangular systems."""

from __future__ import annotations

from stages.create.frontends.decompositions import compound, serial
from stages.create.frontends.netbuilder.tensors import Tensor, Tensors, Value, axis_of, whole_numbers


class Serial(Tensors):
    def _scan(self, op: str, x: Value, axis: int, exclusive: bool, reverse: bool) -> Tensor:
        x = self._operand(x)
        return self._apply(op, x, axis=axis_of(axis, x), exclusive=bool(exclusive), reverse=bool(reverse))

    def cumsum(self, x: Value, axis: int = -1, exclusive: bool = False, reverse: bool = False) -> Tensor:
        """Running totals in the dtype of `x`: without each place's own element if `exclusive`."""
        return self._scan("cumsum", x, axis, exclusive, reverse)

    def cumprod(self, x: Value, axis: int = -1, exclusive: bool = False, reverse: bool = False) -> Tensor:
        return self._scan("cumprod", x, axis, exclusive, reverse)

    def cumulative_log_sum_exp(
        self, x: Value, axis: int = -1, exclusive: bool = False, reverse: bool = False
    ) -> Tensor:
        """`log(cumsum(exp(x)))`, with no overflow on the way."""
        return self._scan("cumulative_log_sum_exp", x, axis, exclusive, reverse)

    def top_k(self, x: Value, k: int, axis: int = -1, largest: bool = True) -> tuple[Tensor, Tensor]:
        """The `k` greatest or least values in order, and their int64 places. See `argsort` for ties and NaN."""
        x, (count,) = self._operand(x), whole_numbers([k], "counts")
        values, places = serial.top_k(self._emit, x.name, count, axis_of(axis, x), bool(largest))
        return self._result(values), self._tensor(places)

    def sort(self, x: Value, axis: int = -1, descending: bool = False) -> Tensor:
        x = self._operand(x)
        return self.top_k(x, x.shape[axis_of(axis, x)], axis, descending)[0]

    def argsort(self, x: Value, axis: int = -1, descending: bool = False) -> Tensor:
        """Stable in both directions. The two zeros are equal, and NaN is greater than everything else."""
        x = self._operand(x)
        axis = axis_of(axis, x)
        return self._apply("argsort", x, axis=axis, count=x.shape[axis], descending=bool(descending))

    def _scatter(self, op: str, x: Value, indices: Value, updates: Value, axis: int, combine: str) -> Tensor:
        (data, new), (places,) = self._names(x, updates), self._names(indices)
        return self._result(serial.scatter(self._emit, op, data, places, new, axis, combine))

    def _scatter_slices(self, x: Value, indices: Value, updates: Value, axis: int, combine: str) -> Tensor:
        x, indices = self._operand(x), self._operand(indices)
        coordinates = self._tensor(self._emit.reshape(indices.name, (*indices.shape, 1)))
        self._emit.origin = f"scatter_{combine}"  # so that errors name the method
        try:
            return self._scatter("scatter_nd", x, coordinates, updates, axis_of(axis, x), combine)
        finally:
            self._emit.origin = ""

    def scatter_assign(self, x: Value, indices: Value, updates: Value, axis: int = 0) -> Tensor:
        """`x` with `updates` in place of what `gather` would take. Where an index repeats, its last update stays.

        In every scatter a negative index counts from the end, and one out of range fails the run.
        """
        return self._scatter_slices(x, indices, updates, axis, "assign")

    def scatter_add(self, x: Value, indices: Value, updates: Value, axis: int = 0) -> Tensor:
        """`x` with `updates` added to what `gather` would take, in the order of the indices."""
        return self._scatter_slices(x, indices, updates, axis, "add")

    def scatter_elements(
        self, x: Value, indices: Value, updates: Value, axis: int = 0, combine: str = "assign"
    ) -> Tensor:
        """ONNX's ScatterElements. `combine` is "assign", "add", "mul", "max", "min" or "mean"."""
        x = self._operand(x)
        return self._scatter("scatter_elements", x, indices, updates, axis_of(axis, x), combine)

    def scatter_nd(self, x: Value, indices: Value, updates: Value, combine: str = "assign") -> Tensor:
        """ONNX's ScatterND: the last axis of `indices` holds coordinates. `combine` is as in `scatter_elements`."""
        return self._scatter("scatter_nd", x, indices, updates, 0, combine)

    def cholesky(self, a: Value, upper: bool = False) -> Tensor:
        """The triangular factor of each matrix in the last two axes. Only that triangle of `a` is used.

        The factor of a matrix that is not positive definite holds NaN, from the first pivot that fails.
        """
        return self._apply("cholesky", a, upper=bool(upper))

    def triangular_solve(
        self,
        a: Value,
        b: Value,
        upper: bool = False,
        transpose: bool = False,
        unit_diagonal: bool = False,
        left: bool = True,
    ) -> Tensor:
        """The matrices `x` with `a @ x == b`, or with `x @ a == b` unless `left`. Batches broadcast.

        Only the lower or the `upper` triangle of `a` is used, and it is transposed first if `transpose`.
        A zero on the diagonal gives infinities or NaN.
        """
        emit, (matrix, sides) = self._emit, self._names(a, b)
        if bool(transpose) == bool(left):
            matrix, upper = compound.flipped(emit, matrix), not upper
        sides = sides if left else compound.flipped(emit, sides)
        x = emit("triangular_solve", matrix, sides, upper=bool(upper), unit_diagonal=bool(unit_diagonal))
        return self._result(x if left else compound.flipped(emit, x))
