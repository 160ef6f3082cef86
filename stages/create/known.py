"""Values that an importer needs while it makes a graph, since they decide a shape or a branch."""

from __future__ import annotations

from stages.create.builder import GraphBuilder
from stages.create.model import ValuesNeededError
from stages.ir.dtypes import Array
from stages.ir.graph import quoted
from store.errors import UnsupportedError

_LARGEST_DECIDING_INPUT = 4096  # elements. A larger input is data, and a graph for each of its values would be absurd


def known_value(emit: GraphBuilder, tensor: str, reader: str, role: str) -> Array:
    if emit.is_constant(tensor):
        return emit.value(tensor)
    names, problem = emit.sources(tensor), f"{reader} uses a value that is known only at run time as {role}"
    if any(emit.type(name).size > _LARGEST_DECIDING_INPUT for name in names):
        raise UnsupportedError(f"{problem}, which is not supported.")
    raise ValuesNeededError(
        f"{problem}: it depends on {', '.join(map(quoted, names))}.\n"
        "Run the model, or export it with that as a constant.",
        names,
    )
