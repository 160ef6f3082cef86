"""The geometry that convolution and pooling share."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from stages.ir.dtypes import Array
from stages.ir.graph import Shape
from stages.ir.operators.operator import Slide, require
from stages.ir.scalar.expr import Expr, below, every
from stages.ir.scalar.index import Position, ceil_div
from stages.ir.sizes import larger, require_each, smaller

T = TypeVar("T")


@dataclass(frozen=True)
class Sliding:
    """A window over the spatial axes of `(batch, channel, *spatial)`, or of `(batch, *spatial, channel)`."""

    batch: int
    channels: int
    slides: tuple[Slide, ...]
    outputs: Shape
    channels_last: bool

    @staticmethod
    def of(
        shape: Shape,
        kernel: Shape,
        strides: Shape,
        dilations: Shape,
        pads: Shape,
        channels_last: bool,
        ceil_mode: bool = False,
    ) -> Sliding:
        slides = slides_of(shape[1:-1] if channels_last else shape[2:], kernel, strides, dilations, pads)
        outputs = tuple(window_count(slide, ceil_mode) for slide in slides)
        require_each((count > 0 for count in outputs), "the kernel is larger than the padded input")
        return Sliding(shape[0], shape[-1 if channels_last else 1], slides, outputs, channels_last)

    @property
    def axes(self) -> dict[int, Slide]:
        return dict(enumerate(self.slides, 1 if self.channels_last else 2))

    def join(self, batch: T, channel: T, spatial: Sequence[T]) -> tuple[T, ...]:
        return (batch, *spatial, channel) if self.channels_last else (batch, channel, *spatial)

    def split(self, axes: tuple[T, ...]) -> tuple[T, T, tuple[T, ...]]:
        return (axes[0], axes[-1], axes[1:-1]) if self.channels_last else (axes[0], axes[1], axes[2:])

    def sources(self, outputs: Position, taps: Position) -> Position:
        return tuple(map(Slide.source, self.slides, outputs, taps))

    def seen(self, position: Position, taps: Position) -> Position:
        """What a tap of the window at an output position sees in the same channel."""
        batch, channel, outputs = self.split(position)
        return self.join(batch, channel, self.sources(outputs, taps))

    def taps(self, x: Array, fill: float) -> Iterator[tuple[Shape, Array]]:
        """For each tap, what it sees from every window, channels last."""
        amounts = [
            (slide.before, max(0, (count - 1) * slide.stride + slide.span - slide.before - slide.extent))
            for slide, count in zip(self.slides, self.outputs, strict=True)
        ]
        padded = np.pad(self.last(x), [(0, 0), *amounts, (0, 0)], constant_values=fill)
        for tap in itertools.product(*(range(slide.kernel) for slide in self.slides)):
            seen = (
                slice(at * slide.dilation, at * slide.dilation + (count - 1) * slide.stride + 1, slide.stride)
                for at, slide, count in zip(tap, self.slides, self.outputs, strict=True)
            )
            yield tap, padded[(slice(None), *seen)]

    def last(self, x: Array) -> Array:
        return x if self.channels_last else np.moveaxis(x, 1, -1)

    def restore(self, y: Array) -> Array:
        """A channels-last result in the input's layout."""
        return y if self.channels_last else np.moveaxis(y, -1, 1)


def slides_of(extents: Shape, kernel: Shape, strides: Shape, dilations: Shape, pads: Shape) -> tuple[Slide, ...]:
    """`pads` holds the amount before each spatial axis, then the amount after each."""
    rank = len(extents)
    require(rank >= 1, "its input needs a batch axis, a channel axis and at least one spatial axis")
    require(
        len(kernel) == len(strides) == len(dilations) == rank and len(pads) == 2 * rank,
        f"for {rank} spatial axes it needs {rank} kernel sizes, strides and dilations, and {2 * rank} pads",
    )
    require(min(*kernel, *strides, *dilations) > 0, "kernel sizes, strides and dilations must be above 0")
    require_each((pad >= 0 for pad in pads), "pads must not be negative")
    return tuple(map(Slide, extents, kernel, strides, dilations, pads[:rank], pads[rank:]))


def window_count(slide: Slide, ceil_mode: bool) -> int:
    room = slide.extent + slide.before + slide.after - slide.span
    if not ceil_mode:
        return room // slide.stride + 1
    count = ceil_div(room, slide.stride) + 1
    overhang = (count - 1) * slide.stride - slide.extent - slide.before  # a last window that starts there is dropped
    return count - smaller(larger(overhang + 1, 0), 1)


@dataclass(frozen=True)
class Spreading:
    """Sliding in reverse, as gradients go: each window hands its value out to the positions under its taps."""

    forward: Sliding

    @staticmethod
    def of(
        windows: Shape,
        channels: int,
        extents: Shape,
        kernel: Shape,
        strides: Shape,
        dilations: Shape,
        before: Shape,
        channels_last: bool,
    ) -> Spreading:
        """`windows` is the shape of the forward output, and `channels` and `extents` are those of the forward input.

        Tap `t` of window `o` lies at `o * stride + t * dilation - before`, and is dropped if that is outside.
        """
        rank = len(windows) - 2
        require(rank >= 1, "its input needs a batch axis, a channel axis and at least one spatial axis")
        sizes = extents, kernel, strides, dilations, before
        require(all(len(each) == rank for each in sizes), f"it needs {rank} of each size, one for each spatial axis")
        outputs = windows[1:-1] if channels_last else windows[2:]
        require_each(
            (size > 0 for size in (*extents, *kernel, *strides, *dilations, *outputs)),
            "all sizes and strides must be above 0",
        )
        slides = tuple(map(Slide, *sizes, (0,) * rank))
        return Spreading(Sliding(windows[0], channels, slides, outputs, channels_last))

    @property
    def shape(self) -> Shape:
        forward = self.forward
        return forward.join(forward.batch, forward.channels, [slide.extent for slide in forward.slides])

    @property
    def axes(self) -> dict[int, Slide]:
        """As a window of stride 1 over the forward output, with `stride - 1` gaps after each of its elements."""
        return {
            axis: Slide(
                (count - 1) * slide.stride + 1, slide.kernel, 1, slide.dilation, slide.span - 1 - slide.before, 0
            )
            for (axis, slide), count in zip(self.forward.axes.items(), self.forward.outputs, strict=True)
        }

    def source(self, spatial: Position, taps: Position) -> tuple[Expr, Position, Position]:
        """For a tap of `axes`: whether it misses the gaps, and then which forward window and tap it stands for."""
        pairs = list(
            map(
                divmod,
                map(Slide.source, self.axes.values(), spatial, taps),
                (slide.stride for slide in self.forward.slides),
            )
        )
        flipped = tuple(slide.kernel - 1 - tap for slide, tap in zip(self.forward.slides, taps, strict=True))
        return every(*(below(gap, 1) for _, gap in pairs)), tuple(window for window, _ in pairs), flipped

    def total(self, dtype: np.dtype[Any], share: Callable[[Shape], Array]) -> Array:
        """The sum of what all taps hand out. `share(tap)` has that for every window, channels last."""
        forward = self.forward
        result = np.zeros((forward.batch, *(slide.extent for slide in forward.slides), forward.channels), dtype)
        for tap in itertools.product(*(range(slide.kernel) for slide in forward.slides)):
            windows, positions = [slice(None)], [slice(None)]
            for at, slide, count in zip(tap, forward.slides, forward.outputs, strict=True):
                origin = at * slide.dilation - slide.before
                first = max(0, ceil_div(-origin, slide.stride))
                stop = max(first, min(count, ceil_div(slide.extent - origin, slide.stride)))
                windows.append(slice(first, stop))
                positions.append(slice(origin + first * slide.stride, origin + stop * slide.stride, slide.stride))
            result[tuple(positions)] += share(tap)[tuple(windows)]
        return forward.restore(result)
