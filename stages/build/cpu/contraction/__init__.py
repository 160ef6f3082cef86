"""The contraction template. `nest` has its loops, `space` its schedules and `operands` its packing."""

from stages.build.cpu.contraction.nest import lower
from stages.build.cpu.contraction.problem import ContractionKnobs
from stages.build.cpu.contraction.space import space
from stages.build.template import Template

TEMPLATE = Template("contraction", ContractionKnobs, space, lower, packing=("vectors", "depth"), for_open_sizes=True)
