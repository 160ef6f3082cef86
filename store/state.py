"""State as a fold over events. A live run, a resumed run and `replay` all get theirs from `State.apply`."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from numbers import Integral

import msgspec

from stages.errors import LogError, PipelineError
from store.events import (
    Adoption,
    Calibration,
    Choice,
    Event,
    Identity,
    Json,
    Mix,
    Order,
    Retime,
    Retired,
    RunFinished,
    RunStarted,
    Sensitivity,
    TaskDefined,
    TaskEvent,
    Timing,
    Trial,
    Twin,
)
from store.format import VERSION
from store.samples import is_disturbed
from store.study import Study, TradeOff, trade_offs

_MEASUREMENTS = (Trial, Retime)
_IMPOSSIBLE = 0.85  # of the fastest sample, for the time that a score implies
_BUSY, _FEWEST_TIMINGS = 0.15, 10  # the mean share of disturbed rounds, over at least so many
_SORTED = msgspec.json.Encoder(order="sorted")
_schedule_of = msgspec.json.Decoder(Json).decode


def schedule_key(schedule: Json) -> str:
    return _SORTED.encode(schedule).decode()


class Tried(msgspec.Struct, frozen=True, gc=False):
    """What the state keeps of a trial. `ratio` and `score` are None for a failure.

    There may be millions, so it is a Struct, which is made several times faster than a frozen dataclass, and it keeps
    its schedule as the text under which it is filed.
    """

    key: str
    ratio: float | None
    score: float | None
    against: str | None  # the digest of the code that `ratio` refers to
    digest: str | None = None
    baseline: str | None = None  # the digest of the default's code, which `score` refers to

    @property
    def schedule(self) -> Json:
        return _schedule_of(self.key)


class _Verdict(msgspec.Struct, frozen=True, gc=False):
    """What the state keeps of the latest retiming of a schedule."""

    order: Order
    baseline: str | None
    digest: str | None
    score: float | None
    is_disturbed: bool  # and yet it counted, as all did in format 1


@dataclass(frozen=True)
class Ranked:
    """One of a task's best schedules. A score that is not `retimed` rests on one short trial, and may be luck."""

    schedule: Json
    digest: str | None
    score: float
    ms: float | None
    retimed: bool


@dataclass
class TaskState:
    """All that is known of one task on one target. Of a task with open sizes, it holds for one workload."""

    defined: TaskDefined
    trials: int = 0
    seconds: float = 0.0
    baseline: str | None = None  # the digest of the default's code when it was last timed
    tried: dict[str, Tried] = field(default_factory=dict)
    promising: dict[str, Tried] = field(default_factory=dict)  # beat their incumbent once, and were not timed again
    originals: dict[str, Tried] = field(default_factory=dict)  # the first trial of each code, by its digest
    wrong: set[str] = field(default_factory=set)  # the digests of code that failed its check
    incumbent: Timing | None = None  # None while it is the default
    improved_at: int = 0  # the number of trials when a challenger last took over
    fastest_ms: float | None = None  # of all its samples
    _is_recent: bool = False  # whether any of them is later than format 1
    _default_ms: dict[str | None, float] = field(default_factory=dict)  # by baseline
    _baseline_order: Order = (0.0, "", 0)
    _latest: dict[str, _Verdict] = field(default_factory=dict)  # of each schedule that was timed again
    _winners: dict[str, Timing] = field(default_factory=dict)  # those of them that won

    @property
    def default_ms(self) -> float | None:
        """The lowest seen, which is the one least disturbed by other work."""
        return self._default_ms.get(self.baseline)

    @property
    def schedule(self) -> Json:
        return self.incumbent.schedule if self.incumbent else self.defined.default

    @property
    def score(self) -> float:
        return max(self._claimed, self._least_score)

    @property
    def _claimed(self) -> float:
        return (self.incumbent and self.incumbent.score) or 1.0

    @property
    def _is_impossible(self) -> bool:
        """A ratio from a disturbed moment, times the default's time at a calm one, is a time that nothing ever took."""
        return (self.default_ms or math.inf) * self._claimed < _IMPOSSIBLE * (self.fastest_ms or 0)

    @property
    def _least_ms(self) -> float:
        """No time is stated below the fastest sample. The figures of format 1 stand, unless they are impossible."""
        return (self.fastest_ms or 0) if self._is_recent or self._is_impossible else 0

    @property
    def _least_score(self) -> float:
        return min(self._least_ms / self.default_ms, 1.0) if self.default_ms else 0.0

    @property
    def is_in_doubt(self) -> bool:
        """Whether the incumbent may owe its place to other work on the machine."""
        verdict = self.incumbent and self._latest[schedule_key(self.incumbent.schedule)]
        return bool(verdict and (verdict.is_disturbed or self._is_impossible))

    @property
    def best_ms(self) -> float | None:
        return None if (default_ms := self.default_ms) is None else max(default_ms * self._claimed, self._least_ms)

    def relative(self, tried: Tried) -> float | None:
        """A trial's time as a ratio to the present incumbent's."""
        if self.incumbent and tried.against == self.incumbent.digest:
            return tried.ratio
        return None if tried.score is None else tried.score / self.score

    def top(self, count: int) -> list[Ranked]:
        """The incumbent, and then the fastest of the other schedules that were right. Equal code is listed once."""
        if not isinstance(count, Integral) or count < 0:
            raise PipelineError(f"the number of schedules must be a whole number of at least 0, not {count!r}.")
        default, incumbent = schedule_key(self.defined.default), schedule_key(self.schedule)
        scores = {
            key: (tried.digest, ratio * self.score, False)
            for key, tried in self.tried.items()
            if tried.baseline == self.baseline and (ratio := self.relative(tried))
        }
        if self.default_ms is not None:
            scores[default] = self.baseline, 1.0, True
        for key, verdict in self._latest.items():
            if verdict.score is None:
                scores.pop(key, None)
            elif verdict.baseline == self.baseline:
                scores[key] = verdict.digest, verdict.score, True
        speakers: dict[str, str] = {}
        # Of schedules with equal code, the one that was timed most carefully speaks for all.
        for key in sorted(scores, key=lambda key: (key != incumbent, not scores[key][2], key)):
            if (digest := scores[key][0]) not in self.wrong:
                speakers.setdefault(digest or key, key)
        ranked = []
        for key in sorted(speakers.values(), key=lambda key: (key != incumbent, round(scores[key][1], 4)))[:count]:
            digest, score, retimed = scores[key]
            score = max(score, self._least_score)
            ms = self.default_ms and round(self.default_ms * score, 6)
            ranked.append(Ranked(_schedule_of(key), digest, round(score, 4), ms, retimed))
        return ranked

    def to_json(self) -> Json:
        defined = self.defined
        return {
            "key": defined.task,
            "target": defined.target,
            "name": defined.name,
            "flops": defined.flops,
            "trials": self.trials,
            "default_ms": self.default_ms,
            "best_ms": self.best_ms,
            "schedule": self.schedule,
        }

    def _sampled(self, event: Trial | Retime) -> None:
        if isinstance(event, Trial):
            samples = [*(event.samples_ms or ()), *(event.incumbent_samples_ms or ())]
        else:
            samples = [sample for timing in event.timings for sample in timing.samples_ms]
        if samples:
            self.fastest_ms = min(min(samples), self.fastest_ms or math.inf)
            self._is_recent |= event.disturbed is not None

    def _measured(self, event: Trial | Retime) -> None:
        self.seconds += event.seconds
        if event.default_ms is not None:
            lowest = self._default_ms.get(event.default_digest, event.default_ms)
            self._default_ms[event.default_digest] = min(event.default_ms, lowest)
        if event.default_digest and self._baseline_order < event.order:
            self._baseline_order = event.order
            if event.default_digest != self.baseline:
                self._rebase(event.default_digest)
        if event.outcome == "wrong" and (digest := (event if isinstance(event, Trial) else event.timings[0]).digest):
            self._condemn(digest)
        if isinstance(event, Trial):
            key = schedule_key(event.schedule)
            tried = Tried(key, event.ratio, event.score, event.incumbent_digest, event.digest, self.baseline)
            self.trials += 1
            self.tried[key] = tried
            if event.digest:
                self.originals.setdefault(event.digest, tried)
            if (
                event.ratio is not None
                and event.ratio < 1
                and key not in self._latest
                and event.digest not in self.wrong
            ):
                self.promising[key] = tried
        elif not event.void:
            self._retimed(event)

    def _condemn(self, digest: str) -> None:
        """Code that was wrong once is wrong, however well it did in another run or on another machine."""
        self.wrong.add(digest)
        self.promising = {key: tried for key, tried in self.promising.items() if tried.digest != digest}
        self._elect()

    def _inherit(self, earlier: TaskState) -> None:
        """From another workload, whose times say nothing of this one. What won there is worth a look."""
        self.wrong = set(earlier.wrong)
        if best := earlier.incumbent:
            key, old = schedule_key(best.schedule), earlier.baseline
            self.promising[key] = Tried(key, best.score, best.score, old, best.digest, old)

    def _twinned(self, event: Twin) -> None:
        """It counts as tried, with its original's result. It is never promising, so it cannot take over."""
        self.seconds += event.seconds
        key = schedule_key(event.schedule)
        original = self.tried.get(schedule_key(event.original)) or Tried(key, None, None, None)
        self.tried.setdefault(key, msgspec.structs.replace(original, key=key))

    def _rebase(self, baseline: str) -> None:
        """The default has new code, so each winner is a challenger again, with its score as a hint."""
        self.baseline = baseline
        self._elect()
        for key, timing in sorted(self._winners.items()):
            if (old := self._latest[key].baseline) != baseline and timing.digest not in self.wrong:
                self.promising[key] = Tried(key, timing.score, timing.score, old, timing.digest, old)

    def _elect(self) -> None:
        """A score is confirmed if it won the last retiming that it was in, against the default's present code."""
        winners = sorted(self._winners.items())
        confirmed = (timing for key, timing in winners if self._latest[key].baseline == self.baseline)
        right = (timing for timing in confirmed if timing.digest not in self.wrong)
        self.incumbent = min(right, key=lambda timing: (timing.score, timing.digest), default=None)

    def _retimed(self, event: Retime) -> None:
        rivals = [timing.samples_ms for timing in event.timings]
        was_disturbed = len(set(map(len, rivals))) == 1 and bool(rivals[0]) and is_disturbed(rivals)
        for timing in event.timings:
            key = schedule_key(timing.schedule)
            self.promising.pop(key, None)
            if key not in self._latest or self._latest[key].order < event.order:
                self._latest[key] = _Verdict(
                    event.order, event.default_digest, timing.digest, timing.score, was_disturbed
                )
                self._winners.pop(key, None)
                if timing.won and timing.score and timing.score < 1:
                    self._winners[key] = timing
        self._elect()
        if event.timings and event.timings[0].won:
            self.improved_at = self.trials


@dataclass
class RunState:
    started: RunStarted
    last: int = 0  # the number of its latest event
    outcomes: Counter[str] = field(default_factory=Counter)  # of its trials
    choices: Counter[str] = field(default_factory=Counter)  # by task, like the rest
    failures: Counter[str] = field(default_factory=Counter)  # since the task's last good trial
    last_failure: dict[str, Trial | Retime] = field(default_factory=dict)
    doubted_defaults: set[str] = field(default_factory=set)  # failed once, which may have been their worker's fault
    broken_defaults: set[str] = field(default_factory=set)
    retired: dict[str, Retired] = field(default_factory=dict)
    finished: RunFinished | None = None
    default_ms: dict[str, float] = field(default_factory=dict)  # the lowest of this run
    postponed: set[str] = field(default_factory=set)  # had a void retime, and no trial since
    timings: int = 0
    disturbed: float = 0.0  # the sum of their shares

    @property
    def trials(self) -> int:
        return self.outcomes.total()

    @property
    def was_busy(self) -> bool:
        """Whether other work on the machine kept disturbing its timings."""
        return self.disturbed > _BUSY * max(self.timings, _FEWEST_TIMINGS)

    @property
    def was_disturbed(self) -> bool:
        """Less than `was_busy`, but enough to show that a disturbed confirmation was no passing moment."""
        return self.disturbed > _BUSY / 2 * max(self.timings, _FEWEST_TIMINGS)

    def excludes(self, key: str) -> bool:
        """Whether the run was narrowed to other tasks, or its calls of the model never ran this one."""
        return key in self.retired and self.retired[key].cause == "excluded"

    def _measured(self, event: Trial | Retime, is_default: bool) -> None:
        key, has_failed = event.task, event.outcome not in ("ok", "declined")
        if isinstance(event, Trial):
            self.outcomes[event.outcome] += 1
            self.failures[key] = 0 if event.outcome == "ok" else self.failures[key] + has_failed
        (self.postponed.add if isinstance(event, Retime) and event.void else self.postponed.discard)(key)
        if event.outcome == "ok":
            self.timings, self.disturbed = self.timings + 1, self.disturbed + (event.disturbed or 0)
        if event.default_ms:
            self.default_ms[key] = min(event.default_ms, self.default_ms.get(key, math.inf))
        if is_default:
            self.doubted_defaults.discard(key)
        if has_failed and key not in self.broken_defaults:
            self.last_failure[key] = event
            if is_default:
                is_certain = isinstance(event, Retime) or event.outcome == "wrong"
                (self.broken_defaults if is_certain else self.doubted_defaults).add(key)


@dataclass
class State:
    seq: int = 0
    tasks: dict[tuple[str, str], TaskState] = field(default_factory=dict)  # by key and target; the latest workload's
    runs: dict[str, RunState] = field(default_factory=dict)
    adoptions: dict[Identity, Adoption] = field(default_factory=dict)
    _filed: dict[tuple[str, str], list[Adoption]] = field(default_factory=dict)  # the same, by model and target
    format: int = VERSION  # an older one gives the state that the schedulers of its runs saw
    _workloads: dict[tuple[str, str], dict[str, TaskState]] = field(default_factory=dict)  # of tasks with open sizes
    _timed_in: dict[tuple[str, str], TaskState] = field(default_factory=dict)  # the same, by run and key
    studies: dict[Identity, Study] = field(default_factory=dict)  # by calibration

    def apply(self, event: Event) -> None:
        if event.seq > self.seq:
            self.seq = event.seq
        if isinstance(event, _MEASUREMENTS):
            (task := self._task(event))._measured(event)
            if self.format > 1:
                task._sampled(event)
            if event.outcome == "wrong":
                for other in self.workloads(event.task, event.target):
                    for digest in task.wrong - other.wrong:
                        other._condemn(digest)
        elif isinstance(event, RunStarted):
            self.runs[event.run] = RunState(event)
        elif isinstance(event, TaskDefined):
            self._define(event)
        elif isinstance(event, Twin):
            self._task(event)._twinned(event)
        elif isinstance(event, Adoption):
            self.adoptions[event.identity] = event
            self._filed.setdefault((event.model, event.target), []).append(event)
        elif isinstance(event, Calibration):
            self.studies[event.identity] = Study(event)
        elif isinstance(event, Mix | Sensitivity) and (study := self.studies.get(event.calibration)):
            study.add(event)
        # A reader that asks only for some tasks does not see other models' runs start.
        if run := self.runs.get(event.run):
            self._apply_to_run(run, event)

    def _define(self, event: TaskDefined) -> None:
        filed = event.task, event.target
        task = latest = self.tasks.setdefault(filed, TaskState(event))
        if event.workload:
            known = self._workloads.setdefault(filed, {latest.defined.workload: latest})
            if event.workload not in known:
                known[event.workload] = TaskState(event)
                known[event.workload]._inherit(latest)
            task = self._timed_in[event.run, event.task] = known[event.workload]
            self.tasks[filed] = task if latest.defined.order <= event.order else latest
        task.defined = max(task.defined, event, key=lambda each: each.order)

    def workloads(self, key: str, target: str) -> list[TaskState]:
        """A task's state for each workload that it has been timed for. One with fixed sizes has just one."""
        return list(self._workloads.get((key, target), {}).values()) or [self.tasks[key, target]]

    def task_of(self, run: str, key: str, target: str) -> TaskState | None:
        """For the workload of that run."""
        return self._timed_in.get((run, key)) or self.tasks.get((key, target))

    def _apply_to_run(self, run: RunState, event: Event) -> None:
        run.last = event.number
        if isinstance(event, _MEASUREMENTS):
            run._measured(event, is_default=event.schedule == self._task(event).defined.default)
        elif isinstance(event, Choice):
            run.choices[event.task] += 1
        elif isinstance(event, Retired):
            run.retired[event.task] = event
        elif isinstance(event, RunFinished):
            run.finished = event

    def _task(self, event: TaskEvent) -> TaskState:
        if task := self.task_of(event.run, event.task, event.target):
            return task
        raise LogError(f"event {event.seq} is about a task that the log does not define. Use another log.")

    def standing(self, model: str, target: str) -> list[Adoption]:
        """The adoptions that no later confirmation has replaced, the best first."""
        filed = self._filed.get((model, target), [])
        replaced = {identity for each in filed for identity in each.replaces}

        def rank(each: Adoption) -> tuple[float, Identity]:
            return each.tuned_ms / each.default_ms if each.tuned_ms and each.default_ms else 1.0, each.identity

        return sorted((each for each in filed if each.identity not in replaced), key=rank)

    def adoption(self, model: str, target: str) -> Adoption | None:
        return next(iter(self.standing(model, target)), None)

    @property
    def trade_offs(self) -> list[TradeOff]:
        return trade_offs(self.studies, (run.started for run in self.runs.values()))


def fold(events: Iterable[Event]) -> State:
    state = State()
    for event in events:
        state.apply(event)
    return state
