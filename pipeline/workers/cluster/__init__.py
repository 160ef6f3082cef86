"""Workers on the nodes of a Ray cluster.

    coordinator                gateway              each node
    routing -> link  ------->  Ray's driver ----->  agent -> the same worker processes as on one machine

Only the gateway, which is a process of its own, imports Ray.
"""

from stages.flow.offload import MachineLostError


class NodeBusyError(MachineLostError):
    """Other work holds the node's cores."""


class NodeGoneError(MachineLostError):
    """The node will not come back."""
