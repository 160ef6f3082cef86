"""Winograd's F(n, 3), which gives n outputs of a 3-tap filter from n + 2 products, for 3x3 convolutions of stride 1.

`transforms` has its arithmetic, `nest` its loops and `space` its schedules.
"""

from stages.build.cpu.winograd.nest import lower
from stages.build.cpu.winograd.space import space
from stages.build.cpu.winograd.tiling import WinogradKnobs
from stages.build.template import Template

TEMPLATE = Template("winograd", WinogradKnobs, space, lower, packing=("size", "vectors"), for_open_sizes=True)
