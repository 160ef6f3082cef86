"""Why a node did not do a call. None of these is a verdict on the call."""

from stages.ir.offload import MachineLostError


class NodeBusyError(MachineLostError):
    """Other work holds the node's cores."""


class NodeGoneError(MachineLostError):
    """The node will not come back."""
