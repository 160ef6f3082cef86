"""Searches that learn nothing, as baselines for those that do."""

from __future__ import annotations

from collections.abc import Iterator

from pipeline.search.protocol import Request
from stages.ir.schedule import Schedule


def random(request: Request) -> Iterator[Schedule]:
    """Uniformly, in an order that the seed decides."""
    space = request.space
    return filter(request.is_open, space.sample(len(space), request.task.seed(request.seed)))


def grid(request: Request) -> Iterator[Schedule]:
    """The whole space, in the order of the analytical ranking."""
    return filter(request.is_open, request.space)
