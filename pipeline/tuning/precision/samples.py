"""Dividing a user's samples into those that calibrate, those that choose, and those that confirm."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stages.errors import PipelineError, quoted
from stages.ir.dtypes import holds_floats
from stages.ir.task import Plan, digest_of
from stages.ir.workload import Case

FEWEST = 6
_WORK, _LEAST_USED, _MOST_USED = 5e11, 20, 200  # operations and bytes of all that are used, which take some seconds


@dataclass(frozen=True)
class Split:
    digest: str
    calibrating: Sequence[Case]
    choosing: Sequence[Case]
    confirming: Sequence[Case]

    @staticmethod
    def of(samples: Sequence[Case], plan: Plan) -> Split:
        """By their contents alone, so their order does not matter, and a resumed run divides them in the same way."""
        distinct = {_digest(each): each for each in samples}
        if len(distinct) < FEWEST:
            raise PipelineError(
                f"max_error needs at least {FEWEST} different samples that fit the model, and has {len(distinct)}. "
                "Some set the scales, some choose the precisions and the rest confirm them. Give 30 or more."
            )
        work = sum(
            sum(plan.tasks[key].mean_work(plan.workload.of_task(plan.tasks[key]))) * count
            for key, count in plan.counts.items()
        )
        digests = sorted(distinct)[: int(np.clip(_WORK / max(work, 1), _LEAST_USED, _MOST_USED))]
        used, third = [distinct[each] for each in digests], max(len(digests) * 3 // 10, 1)
        first, second = third, max(2 * third, len(used) // 2)
        return Split(digest_of(digests), used[:first], used[first:second], used[second:])

    @property
    def counts(self) -> list[int]:
        return [len(each) for each in (self.calibrating, self.choosing, self.confirming)]


def _digest(sample: Case) -> str:
    whole = hashlib.sha256()
    for name, array in sorted(sample.given.items()):
        if holds_floats(array) and np.isnan(array).any():
            raise PipelineError(
                f"in {sample.label}, {quoted(name)} holds NaN, so no error can be measured. Leave it out."
            )
        whole.update(str(array.shape).encode())
        whole.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return whole.hexdigest()
