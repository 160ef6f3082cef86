"""Workers on the nodes of a Ray cluster.

    coordinator                gateway              each node
    routing -> link  ------->  Ray's driver ----->  agent -> the same worker processes as on one machine

Only the gateway, which is a process of its own, imports Ray.
"""
