"""The template for narrow weights. `nest` has its loops, `space` its schedules and `operands` its packing."""

from stages.build.cpu.narrow.nest import lower
from stages.build.cpu.narrow.problem import NarrowKnobs
from stages.build.cpu.narrow.space import space
from stages.build.template import Template

TEMPLATE = Template("narrow", NarrowKnobs, space, lower, packing=("vectors",), for_open_sizes=True)
