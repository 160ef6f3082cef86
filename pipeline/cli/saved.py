"""What `infer` and `bench` do first when MODEL is a saved model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import click
import numpy as np
from click.core import ParameterSource

from pipeline.export.model import SavedModel, first_fitting, load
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
    variant = first_fitting(model, {**{name: array.shape for name, array in given.items()}, **shapes}, dims)
    types = {name: TensorType(shape, model.inputs[name].dtype) for name, shape in variant.shapes.items()}
    whole = {name: np.zeros(type.shape, type.dtype.numpy) for name, type in types.items() if type.dtype.is_integer}
    graph = Graph("", tuple(types), (), (), types, {})
    return model, fill_arguments(graph, 0, {**whole, **variant.values, **given})


def _refuse_compiler_flags() -> None:
    context = click.get_current_context()
    for option in context.command.params:
        name = str(option.name)
        if name not in _APPLICABLE and context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise PipelineError(
                f"{'/'.join([*option.opts, *option.secondary_opts])} does not apply to a saved model, which is "
                "compiled already. Leave it out, or name the model that this one was made from."
            )
