"""NetBuilder's operators that move elements."""

from __future__ import annotations

import builtins
from collections.abc import Iterable, Sequence, Sized
from typing import cast

import numpy as np
import numpy.typing as npt

from stages.create.frontends.decompositions import arranging, compound, resizing
from stages.create.frontends.netbuilder.tensors import Sizes, Tensor, Tensors, Value, axis_of, per_axis, whole_numbers
from stages.errors import PipelineError
from stages.ir.dtypes import DType
from stages.ir.operators.operator import normal_axis
from stages.ir.sizes import is_open, same


def _listed(values: Sizes, what: str) -> tuple[int, ...]:
    return per_axis(values, 1, what)


def _all_slices(x: Tensor, slices: Sequence[slice] | slice) -> list[slice]:
    given = list(slices) if isinstance(slices, Sequence) else [slices]
    if len(given) > len(x.shape) or any(not isinstance(each, slice) or each.step == 0 for each in given):
        raise PipelineError(f"a tensor of shape {x.shape} takes up to {len(x.shape)} slices, none with step 0.")
    for each in given:
        whole_numbers(
            [bound for bound in (each.start, each.stop, each.step) if bound is not None],
            "slice bounds",
            may_be_open=True,
        )
    return given + [slice(None)] * (len(x.shape) - len(given))


class Movement(Tensors):
    def _name(self, x: Value) -> str:
        return self._names(x)[0]

    def fill(self, shape: Sequence[int], value: float, dtype: npt.DTypeLike = "float32") -> Tensor:
        """A tensor of one value. A large one takes no memory where its readers can do without."""
        return self.broadcast(self.constant(value, dtype=dtype), shape)

    def arange(
        self, start: float, stop: float | None = None, step: float = 1, dtype: npt.DTypeLike | None = None
    ) -> Tensor:
        """NumPy's `arange`: by default int64 for whole numbers, and otherwise float32."""
        bounds = (0, start, step) if stop is None else (start, stop, step)
        if is_open(bounds):
            whole = whole_numbers(cast(Sequence[int], bounds), "an open range's bounds", may_be_open=True)
            places = arranging.open_range(self._emit, *whole)
            return self._result(self._emit.cast(places, DType.of(np.int64 if dtype is None else dtype)))
        if any(np.size(bound) != 1 or np.asarray(bound).dtype.kind in "cmMOSU" for bound in bounds):
            raise PipelineError(f"arange needs numbers, not {bounds!r}.")
        values = arranging.arange(*(np.asarray(bound).item() for bound in bounds))
        default = np.float32 if values.dtype.kind == "f" else np.int64
        return self._result(self.constant(values, dtype=default if dtype is None else dtype).name)

    def reshape(self, x: Value, shape: Sequence[int]) -> Tensor:
        """One size may be -1, for whatever is left."""
        return self._result(
            compound.reshape(self._emit, self._name(x), whole_numbers(shape, "sizes", may_be_open=True))
        )

    def flatten(self, x: Value, axis: int = 1) -> Tensor:
        """A matrix, with the axes before `axis` as its rows."""
        return self._result(compound.flatten(self._emit, self._name(x), *whole_numbers([axis], "axes")))

    def squeeze(self, x: Value, axes: Sizes | None = None) -> Tensor:
        """Without these axes of size 1, by default all that are not open."""
        x = self._operand(x)
        ones = {axis for axis, extent in enumerate(x.shape) if extent == 1}
        gone = ones if axes is None else {axis_of(axis, x) for axis in _listed(axes, "axes")}
        for axis in gone:
            arranging.check(self._emit, "squeeze", x.name, same(x.shape[axis], 1), "only axes of size 1 can go")
        return self._result(compound.without_axes(self._emit, x.name, sorted(gone)))

    def unsqueeze(self, x: Value, axes: Sizes) -> Tensor:
        """NumPy's `expand_dims`: `axes` are the new axes' places in the result."""
        x = self._operand(x)
        shape, new = list(x.shape), _listed(axes, "axes")
        places = {normal_axis(axis, len(shape) + len(new)) for axis in new}
        arranging.check(self._emit, "unsqueeze", self._name(x), len(places) == len(new), "an axis is given twice")
        for axis in sorted(places):
            shape.insert(axis, 1)
        return self.reshape(x, shape)

    def transpose(self, x: Value, order: Sequence[int] | None = None) -> Tensor:
        """By default the axes are reversed."""
        x = self._operand(x)
        order = range(len(x.shape))[::-1] if order is None else whole_numbers(order, "axes")
        return self._apply("transpose", x, order=tuple(axis_of(axis, x) for axis in order))

    def broadcast(self, x: Value, shape: Sequence[int]) -> Tensor:
        """NumPy's `broadcast_to`."""
        return self._apply("broadcast", x, shape=whole_numbers(shape, "sizes", may_be_open=True))

    def tile(self, x: Value, counts: Sequence[int]) -> Tensor:
        """The whole tensor, so many times along each axis."""
        return self._result(
            arranging.tile(self._emit, self._name(x), whole_numbers(counts, "counts", may_be_open=True))
        )

    def repeat(self, x: Value, count: int, axis: int = 0) -> Tensor:
        """Each element `count` times in a row, as NumPy's `repeat`."""
        x = self._operand(x)
        (count,) = whole_numbers([count], "counts", may_be_open=True)
        return self._result(resizing.repeat(self._emit, self._name(x), count, axis_of(axis, x)))

    def reverse(self, x: Value, axes: Sizes | None = None) -> Tensor:
        """By default along all axes."""
        x = self._operand(x)
        chosen = range(len(x.shape)) if axes is None else [axis_of(axis, x) for axis in _listed(axes, "axes")]
        return self._result(arranging.reverse(self._emit, self._name(x), chosen))

    def concat(self, parts: Sequence[Value], axis: int = 0) -> Tensor:
        tensors = self._parts("concat", parts)
        return self._apply("concat", *tensors, axis=axis_of(axis, tensors[0]))

    def stack(self, parts: Sequence[Value], axis: int = 0) -> Tensor:
        """Joined along a new axis."""
        return self.concat([self.unsqueeze(part, axis) for part in self._parts("stack", parts)], axis)

    def _parts(self, method: str, parts: Sequence[Value]) -> list[Tensor]:
        if not (tensors := self._operands(*parts) if np.iterable(parts) else []):
            raise PipelineError(f"{method} needs a list of at least one tensor.")
        return tensors

    def split(self, x: Value, parts: Sizes, axis: int = 0) -> list[Tensor]:
        """`parts` is a number of equal parts, or the size of each."""
        x = self._operand(x)
        axis, sizes = axis_of(axis, x), per_axis(parts, 1, "parts", may_be_open=True)
        if not np.ndim(parts):
            (count,) = whole_numbers(sizes, "a number of parts")
            sizes = (x.shape[axis] // max(count, 1),) * count
        return list(map(self._result, arranging.split(self._emit, self._name(x), sizes, axis)))

    def pad(self, x: Value, amounts: Sequence[tuple[int, int]], value: float = 0, mode: str = "constant") -> Tensor:
        """`amounts` has a pair for each axis: before and after. Negative ones crop.

        The modes are NumPy's "constant", "edge", "reflect", "symmetric" and "wrap".
        """
        x = self._operand(x)
        if not isinstance(amounts, Iterable) or any(not isinstance(pair, Sized) or len(pair) != 2 for pair in amounts):
            raise PipelineError(f"pad needs a pair for each axis, before and after, not {amounts!r}.")
        before, after = (
            whole_numbers([pair[side] for pair in amounts], "pad amounts", may_be_open=True) for side in (0, 1)
        )
        name, fill = self._names(x, value)
        return self._result(arranging.pad(self._emit, name, fill, before, after, mode))

    def slice(self, x: Value, slices: Sequence[builtins.slice] | builtins.slice) -> Tensor:
        """`x[slices]`, as in NumPy. `numpy.s_[1:, ::2]` writes the argument."""
        x = self._operand(x)
        return self._result(compound.sliced(self._emit, self._name(x), _all_slices(x, slices)))

    def slice_assign(self, x: Value, slices: Sequence[builtins.slice] | builtins.slice, update: Value) -> Tensor:
        """A copy of `x` after `x[slices] = update`. The update broadcasts."""
        x = self._operand(x)
        name, new = self._names(x, update)
        return self._result(arranging.slice_assign(self._emit, name, _all_slices(x, slices), new))

    def triu(self, x: Value, diagonal: int = 0) -> Tensor:
        """Matrices with zeros below a diagonal."""
        return self._triangle(x, diagonal, upper=True)

    def tril(self, x: Value, diagonal: int = 0) -> Tensor:
        """Matrices with zeros above a diagonal."""
        return self._triangle(x, diagonal, upper=False)

    def _triangle(self, x: Value, diagonal: int, upper: bool) -> Tensor:
        (diagonal,) = whole_numbers([diagonal], "diagonals", may_be_open=True)
        return self._result(arranging.triangle(self._emit, self._name(x), self._name(diagonal), upper))

    def gather(self, x: Value, indices: Value, axis: int = 0) -> Tensor:
        """NumPy's `take`. In all gathers negative indices count from the end, and one out of range fails the run."""
        table = self._operand(x)
        return self._apply("gather", table, self._operand(indices), axis=axis_of(axis, table))

    def gather_elements(self, x: Value, indices: Value, axis: int = 0) -> Tensor:
        """PyTorch's `gather`: the result has the shape of `indices`, which replace the position along `axis`."""
        table = self._operand(x)
        return self._apply("gather_elements", table, self._operand(indices), axis=axis_of(axis, table))

    def gather_nd(self, x: Value, indices: Value, batch_axes: int = 0) -> Tensor:
        """The last axis of `indices` holds coordinates into the first axes of `x`, after the batch axes they share."""
        (batch,) = whole_numbers([batch_axes], "batch_axes")
        return self._apply("gather_nd", self._operand(x), self._operand(indices), batch=batch)

    def lookup_table(self, table: Value, ids: Value, padding_index: int | None = None) -> Tensor:
        """A row of `table` for each id, on new last axes. Ids equal to `padding_index` give zeros."""
        emit, chosen = self._emit, self._operand(ids)
        rows = self.gather(table, chosen)
        if padding_index is None:
            return rows
        column = self.reshape(chosen, chosen.shape + (1,) * (len(rows.shape) - len(chosen.shape)))
        is_padding = self._apply("equal", column, whole_numbers([padding_index], "padding indices")[0])
        return self._result(emit("select", is_padding.name, emit.scalar(0, rows.name), rows.name))

    def one_hot(
        self,
        indices: Value,
        depth: int,
        axis: int = -1,
        on: float = 1,
        off: float = 0,
        dtype: npt.DTypeLike = "float32",
    ) -> Tensor:
        """A new axis of size `depth`. Negative indices count from the end; one out of range is `off` throughout."""
        chosen, (depth, axis) = self._operand(indices), whole_numbers([depth, axis], "depth and axis", may_be_open=True)
        arranging.check(self._emit, "one_hot", chosen.name, chosen.dtype.is_integer, "the indices must be integers")
        values = [self.constant(each, dtype=dtype).name for each in (on, off)]
        axis = normal_axis(axis, len(chosen.shape) + 1)
        return self._result(arranging.one_hot(self._emit, chosen.name, depth, axis, *values))

    def depth_to_space(self, x: Value, block: int, channel_major: bool = False) -> Tensor:
        """ONNX's mode DCR, or with `channel_major` CRD, which is PyTorch's `pixel_shuffle`."""
        (block,) = whole_numbers([block], "blocks")
        return self._result(arranging.depth_to_space(self._emit, self._name(x), block, channel_major))

    def space_to_depth(self, x: Value, block: int, channel_major: bool = False) -> Tensor:
        """Undoes `depth_to_space`."""
        (block,) = whole_numbers([block], "blocks")
        return self._result(arranging.space_to_depth(self._emit, self._name(x), block, channel_major))

    def resize(
        self,
        x: Value,
        size: Sizes | None = None,
        scale: float | Sequence[float] | None = None,
        mode: str = "nearest",
        coordinates: str = "half_pixel",
        rounding: str = "round_prefer_floor",
        antialias: bool = False,
    ) -> Tensor:
        """The spatial axes to a `size`, or by a `scale`. The mode is "nearest", "linear" or "cubic".

        `coordinates` and `rounding` take the values of ONNX's `coordinate_transformation_mode` and `nearest_mode`.
        PyTorch's "nearest" is `coordinates="asymmetric", rounding="floor"`. Integers are rounded after blending.
        """
        x = self._operand(x)
        name, spatial = self._name(x), x.shape[2:]
        if (
            scale is None
            and size is not None
            and len(sizes := per_axis(size, len(spatial), "sizes", may_be_open=True)) == len(spatial)
        ):
            axes = list(map(resizing.sized, spatial, sizes))
        elif size is None and scale is not None and np.shape(scale) in ((), (len(spatial),)):
            axes = list(map(resizing.scaled, spatial, np.broadcast_to(scale, len(spatial))))
        else:
            axes = []
        arranging.check(self._emit, "resize", name, axes, "it needs either a size or a scale for the spatial axes")
        method = resizing.Method(mode, coordinates, rounding, antialias)
        kept = [resizing.sized(extent, extent) for extent in x.shape[:2]]
        return self._result(resizing.resize(self._emit, name, kept + axes, method))

    def grid_sample(
        self, x: Value, grid: Value, mode: str = "linear", padding: str = "zeros", align_corners: bool = False
    ) -> Tensor:
        """PyTorch's, with the modes "nearest", "linear" and "cubic". Padding is "zeros", "border" or "reflection"."""
        image, points = self._names(x, grid)
        return self._result(resizing.grid_sample(self._emit, image, points, mode, padding, bool(align_corners)))
