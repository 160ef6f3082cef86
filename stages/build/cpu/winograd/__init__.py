"""The Winograd template, which competes with the contraction for 3x3 convolutions of stride 1."""

from stages.build.cpu.winograd.nest import lower
from stages.build.cpu.winograd.problem import WinogradKnobs
from stages.build.cpu.winograd.space import space
from stages.build.template import Template

TEMPLATE = Template("winograd", WinogradKnobs, space, lower, packing=("size", "vectors"))
