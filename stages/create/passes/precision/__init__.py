"""Computing some layers of a float model in a lower precision. That loses accuracy, so only a user's limit allows it.

`layers` finds the layers and the precisions that each may have, `scales` works out a tensor's scales from samples of
it, and `lowering` rewrites the graph.
"""
