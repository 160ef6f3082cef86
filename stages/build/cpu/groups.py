"""What the two templates for grouped convolutions share. Both read the input in place, a line at a time."""

from __future__ import annotations

from stages.build.kernel.fused import Fused
from stages.ir.operators.convolution import Convolution
from stages.ir.scalar.expr import Expr, every, inside
from stages.ir.scalar.index import Index, Position, unflatten
from stages.ir.task import Task


def convolution_of(task: Task) -> Convolution | None:
    """If it is one of floats, with the channels last."""
    anchor, types = task.anchor, task.graph.types
    if not anchor or anchor.op != "conv" or not types[anchor.output].dtype.is_float or "into" in anchor.attrs:
        return None
    conv = Convolution.of(types[anchor.inputs[0]].shape, types[anchor.inputs[1]].shape, **anchor.attrs)
    return conv if conv.sliding.channels_last else None


class Groups:
    def __init__(self, task: Task, conv: Convolution) -> None:
        assert task.anchor
        self.fused, self.anchor, self.conv = Fused(task), task.anchor, conv
        self.dtype = task.graph.types[task.anchor.output].dtype.compute
        self.kernel = [slide.kernel for slide in conv.sliding.slides]
        self.rows = (conv.sliding.batch, *conv.sliding.outputs[:-1])

    def line(self, row: Position, outer_tap: Index) -> tuple[Position, Expr]:
        """The input's line that a row of the window sees for a row of the output, and whether it is no padding."""
        outer, (image, *places) = self.conv.sliding.slides[:-1], row
        taps = unflatten(outer_tap, self.kernel[:-1])
        sources = [each.source(place, tap) for each, place, tap in zip(outer, places, taps, strict=True)]
        within = every(*(inside(source, each.extent) for source, each in zip(sources, outer, strict=True)))
        return (image, *sources), within
