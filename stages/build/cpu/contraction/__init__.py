"""The contraction template.

`nest` has its loops, `fetchers` what they fetch ahead, `space` its schedules and `operands` its packing.
"""

from stages.build.cpu.contraction.nest import Nest, whole_product
from stages.build.cpu.contraction.problem import ContractionKnobs, Problem
from stages.build.cpu.contraction.prologues import PrologueNest
from stages.build.cpu.contraction.space import space
from stages.build.kernel.builder import Kernel, Module
from stages.build.template import Template
from stages.ir.target import Target
from stages.ir.task import Task


def _lower(task: Task, target: Target, knobs: ContractionKnobs) -> Module:
    module, problem = Module(task), Problem.of(task, target)
    assert problem
    nest = PrologueNest if not knobs.stage and problem.stages_in_tiles else Nest
    return whole_product(module, nest(module, Kernel(), problem, knobs))


TEMPLATE = Template("contraction", ContractionKnobs, space, _lower, packing=("vectors", "depth"), for_open_sizes=True)
