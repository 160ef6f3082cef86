"""Which schedules of a task to try next."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from pipeline.policy.search import guided
from pipeline.policy.search.request import Observed, Request, Search, Times
from stages.build import space_of
from stages.errors import PipelineError
from stages.ir.schedule import Schedule, Space
from stages.ir.target import Target
from stages.ir.task import Task

__all__ = ["SEARCHES", "Observed", "Request", "Search", "Times", "answer", "propose"]


def random(request: Request) -> Iterator[Schedule]:
    """Uniformly, in an order that the seed decides."""
    space = request.space
    return filter(request.is_open, space.sample(len(space), request.task.seed(request.seed)))


def grid(request: Request) -> Iterator[Schedule]:
    """The whole space, in the order of the analytical ranking."""
    return filter(request.is_open, request.space)


SEARCHES: Mapping[str, Search] = {"guided": guided.guided, "random": random, "grid": grid}


def propose(
    search: Search,
    task: Task,
    target: Target,
    times: Times,
    pending: Collection[Schedule],
    count: int,
    seed: int,
    hints: Sequence[Schedule] = (),
    others: Iterable[tuple[Task, Target, Times]] = (),
) -> list[Schedule]:
    """What a worker runs. It adds the spaces, which are too large to send."""
    observed = [Observed(each, its, space_of(each, its), seen) for each, its, seen in others if seen]
    return answer(search, Request(task, target, space_of(task, target), times, pending, hints, observed, count, seed))


def answer(search: Search, request: Request) -> list[Schedule]:
    """A search's proposals, held to the protocol."""
    proposals = search(request)
    if not isinstance(proposals, Iterable):
        raise PipelineError(f"the search returned {proposals!r}. It must return or yield schedules.")
    batch = list(itertools.islice(proposals, request.count))
    for number, each in enumerate(batch):
        if not (isinstance(each, Schedule) and request.is_open(each)) or each in batch[:number]:
            raise PipelineError(
                f"the search proposed {each} for {request.task.name}, which is not in its space or is taken already. "
                "Propose each schedule once, and only if `request.is_open(schedule)`."
            )
    return [_members(request.space)[each] for each in batch]


@functools.lru_cache(maxsize=64)
def _members(space: Space) -> dict[Schedule, Schedule]:
    """A knob of 8.0 or of NumPy's 8 is equal to the space's own 8, and only that can be built and logged."""
    return {each: each for each in space}
