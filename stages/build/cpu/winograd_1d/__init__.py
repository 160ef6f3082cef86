"""Winograd's algorithm along the last axis alone, for the convolutions that F(n x n, 3 x 3) does not serve.

`tiling` cuts a window into short filters, `nest` has the loops and `space` the schedules. `by_lines`
has those loops as a part of a chain. `small` is a template of its own, with the same transforms of inputs and products.
"""

from stages.build.cpu.winograd_1d.nest import lower
from stages.build.cpu.winograd_1d.space import space
from stages.build.cpu.winograd_1d.tiling import Winograd1dKnobs
from stages.build.template import Template

TEMPLATE = Template(
    "winograd_1d", Winograd1dKnobs, space, lower, packing=("size", "taps", "vectors"), for_open_sizes=True
)
