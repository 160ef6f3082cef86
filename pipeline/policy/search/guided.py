"""The default search. It tries the schedules that could be the fastest, going by the learned cost model."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from pipeline.policy.search.model import Belief, Prior, table_of
from pipeline.policy.search.request import Request
from stages.host.gpu import LIBRARIES
from stages.ir.schedule import Schedule

_JITTER = 0.003  # in the logarithm of time: the seed decides between schedules that the model cannot tell apart
_PLAUSIBLE = 1.5  # times the default's estimate
_MOST_EXPECTED = 16  # trials in flight that the model allows for, each at the cost of a pass over the space


@dataclass(frozen=True)
class Guided:
    prior: Prior = field(default_factory=Prior)
    optimism: float = 1.5  # standard deviations by which a schedule gets the benefit of the doubt
    hints: int = 1  # that are tried before the model is asked

    def __call__(self, request: Request) -> Iterator[Schedule]:
        # Nothing is known of a vendor's library but that it is often the best.
        libraries = (each for each in request.space if each.template in LIBRARIES)
        wanted = [*libraries, *request.hints[: self.hints], *_other_templates(request)]
        first = list(filter(request.is_open, dict.fromkeys(wanted)))
        yield from first

        table, belief = table_of(request.space), Belief(request, self.prior)
        flying = [table.rows[each] for each in (*request.pending, *first) if each in table.rows]
        taken = flying + [table.rows[each] for each in request.times if each in table.rows]
        for row in flying[-_MOST_EXPECTED:]:
            belief.expect(row)
        leader = min(taken, key=lambda row: belief.mean[row], default=0)
        random = np.random.default_rng([request.task.seed(request.seed), len(taken)])
        mean = belief.mean + _JITTER * random.standard_normal(len(table.schedules))
        mean[taken] = np.inf
        while np.isfinite(mean).any():
            row = int(np.argmin(mean - self.optimism * belief.spread_from(leader)))
            yield table.schedules[row]
            mean[row] = np.inf
            belief.expect(row)


def _other_templates(request: Request) -> list[Schedule]:
    """The best of each that is untried. Estimates rank a template's schedules far better than they rank templates."""
    estimates, default = request.space.estimates, request.space.default
    met, best = {each.template for each in (default, *request.times, *request.pending)}, dict[str, Schedule]()
    for each in itertools.takewhile(lambda each: estimates[each] <= _PLAUSIBLE * estimates[default], request.space):
        best.setdefault(each.template, each)
    return [each for template, each in best.items() if template not in met]


guided = Guided()
