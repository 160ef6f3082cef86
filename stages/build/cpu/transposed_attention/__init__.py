"""Attention with a query in each lane. `nest` has its loops."""

from stages.build.cpu.transposed_attention.nest import TransposedKnobs, lower
from stages.build.cpu.transposed_attention.space import space
from stages.build.template import Template

TEMPLATE = Template("transposed_attention", TransposedKnobs, space, lower, for_chains=True, for_open_sizes=True)
