"""What `infer` and `bench` do first when MODEL is a saved model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import click
import numpy as np
from click.core import ParameterSource

from pipeline.export.model import SavedModel, load
from stages.create.shapes import narrow_shapes
from stages.ir.dtypes import Array
from stages.ir.graph import Graph, TensorType
from stages.run.arguments import fill_arguments
from stages.run.arrays import require_names
from store.errors import PipelineError

_APPLICABLE = {"model", "inputs", "output", "threads", "shapes", "dims", "blocks", "as_json"}


def load_with_inputs(
    path: str,
    threads: int | None,
    given: Mapping[str, Array],
    shapes: Mapping[str, Sequence[int]],
    dims: Mapping[str, int],
) -> tuple[SavedModel, dict[str, Array]]:
    """Inputs that are not given are made up, for the first saved shapes that fit.

    With no graph to say which integers are valid indices, they are all 0.
    """
    _refuse_compiler_flags()
    model = load(path, threads=threads)
    require_names(given, model.inputs, "input", every=False)
    declared = {name: each.shape for name, each in model.inputs.items()}
    wanted = narrow_shapes(declared, {**{name: array.shape for name, array in given.items()}, **shapes}, dims)
    for variant in model._variants:
        if all(_fits(variant.shapes[name], shape) for name, shape in wanted.items()):
            types = {name: TensorType(shape, model.inputs[name].dtype) for name, shape in variant.shapes.items()}
            whole = {
                name: np.zeros(type.shape, type.dtype.numpy) for name, type in types.items() if type.dtype.is_integer
            }
            graph = Graph("", tuple(types), (), (), types, {})
            return model, fill_arguments(graph, 0, {**whole, **variant.values, **given})
    raise model._miss(wanted, {})


def _fits(shape: Sequence[int], wanted: Sequence[int | str | None] | None) -> bool:
    if wanted is None:
        return True
    return len(shape) == len(wanted) and all(
        size == dim for size, dim in zip(shape, wanted, strict=True) if isinstance(dim, int)
    )


def _refuse_compiler_flags() -> None:
    context = click.get_current_context()
    for option in context.command.params:
        name = str(option.name)
        if name not in _APPLICABLE and context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise PipelineError(
                f"{'/'.join([*option.opts, *option.secondary_opts])} does not apply to a saved model, which is "
                "compiled already. Leave it out, or name the model that this one was made from."
            )
