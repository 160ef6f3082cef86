"""Whether to tune longer, in one sentence that claims no more than the log shows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

_WORTHWHILE = 0.01  # of the model's time
_FEW_TRIALS = 8  # from which nothing follows
_MUCH = 0.25  # of the model's time
_OVERLOOKED = 0.1  # of its estimate. The scheduler leaves the smallest tasks for late, and rightly

_CLOSED = {  # the words for one task, and for several
    "converged": ("is not expected to gain more", "are not expected to gain more"),
    "exhausted": ("has no schedules left", "have no schedules left"),
    "unproposed": ("has none left that this `--search` proposes", "have none left that this `--search` proposes"),
    "failing": ("keeps failing", "keep failing"),
}
_ENDS = {
    None: "the last run is still going or was killed",
    "budget": "the time ran out",
    "trials": "the run reached its limit of trials",
    "rounds": "the run reached its limit of rounds",
    "interrupted": "the last run was interrupted",
}


@dataclass(frozen=True)
class Prospect:
    """Of one task, by the trials of all models that share it. Times are for all of this model's calls."""

    ms: float  # 0 if it was never timed
    estimate_ms: float  # by the analytical model
    halfway_ms: float  # what it took after half of its trials
    trials: int
    failed: int  # of the later half of its trials
    closed: str | None  # why it gets no more: a key of `_CLOSED`


@dataclass(frozen=True)
class Advice:
    answer: str
    reason: str  # it holds none of a user's text, and has options between backticks


def advise(tasks: Sequence[Prospect], stopped: str | None, *, could_run: bool, gain_vanished: bool) -> Advice:
    """`stopped` and the two flags are of the last run, and of its timing of the whole model.

    The measure is what the later half of the trials saved, since as many again seldom save more. It is taken task by
    task, so that a long run on one of them says nothing of the others.
    """
    live = [task for task in tasks if not task.closed]
    if not tasks:
        return Advice("No", "the model has no tasks to tune")
    if not could_run:
        return Advice("Not yet", "the whole model could not be run, so nothing that tuning finds can be adopted")
    if not live:
        return Advice("No", _why_closed(tasks))
    failed, recent = sum(task.failed for task in live), sum(task.trials - task.trials // 2 for task in live)
    if failed > max(recent / 2, 1):
        return Advice("Not yet", f"{failed:,} of the last {recent:,} trials failed, so first see why under Failures")

    end = _ENDS.get(stopped, "the last run ended")
    untried = [task.estimate_ms for task in live if not task.trials]
    if untried and (not recent or sum(untried) >= _OVERLOOKED * sum(task.estimate_ms for task in tasks)):
        have = "has" if len(untried) == 1 else "have"
        return Advice("Yes", f"{end}, and {len(untried):,} of {len(tasks):,} tasks {have} had no trial")
    total = sum(task.ms for task in tasks) or 1.0
    # A score that rose was timed again and corrected, which takes nothing from the gains of other tasks.
    saved = sum(max(task.halfway_ms - task.ms, 0) for task in live) / total
    if saved >= _WORTHWHILE:
        gain = f"the later half of each task's trials still saved {saved:.1%} of the tasks' time"
        if gain_vanished:
            return Advice("Perhaps", f"{gain}, but the whole model was no faster for it")
        return Advice("Yes", f"{end}, and {gain}")
    if (unexplored := sum(task.ms for task in live if task.trials < _FEW_TRIALS) / total) >= _MUCH:
        few = f"{unexplored:.0%} of the model's time is in tasks with fewer than {_FEW_TRIALS} trials"
        return Advice("Too early to tell", f"{end}, and {few}")
    amount = f"only {saved:.1%} of the tasks' time" if saved >= 0.0005 else "nothing"
    which = "each task's trials" if len(live) == len(tasks) else "each unfinished task's trials"
    return Advice("Probably not", f"{end}, but the later half of {which} saved {amount}")


def _why_closed(tasks: Sequence[Prospect]) -> str:
    counts = Counter(task.closed or "" for task in tasks)
    if len(counts) == 1:
        (cause,) = counts
        said = {
            "converged": "the scheduler expects no task to gain more",
            "exhausted": "every schedule of every task has been tried",
            "unproposed": "the search has nothing left to propose, though another `--search` may",
            "failing": "every task keeps failing, for the reasons under Failures",
        }[cause]
    else:
        *first, last = (f"{counts[each]:,} {_CLOSED[each][counts[each] > 1]}" for each in _CLOSED if each in counts)
        said = f"of {len(tasks):,} tasks, {', '.join(first)} and {last}"
    return said + " (`--min-gain 0` goes on regardless)" * ("converged" in counts)
