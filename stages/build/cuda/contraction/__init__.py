"""The contraction templates: one loop nest, around multiply-adds or around the tensor cores."""

from stages.build.cuda.contraction import multiply_add, tensor_cores

TEMPLATES = (multiply_add.TEMPLATE, tensor_cores.TEMPLATE)
