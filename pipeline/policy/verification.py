"""Making a log's choices of task again, from its events alone."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from pipeline.policy.loading import Policy, PolicySpec, blaming, policy_of
from pipeline.policy.scheduler import POLICIES, decide
from store.events import Choice, Event, Json, ModelEvent, Retired, RunStarted, Trial, Twin
from store.format import Log
from store.reader import history
from store.state import RunState, State
from store.study import KINDS


@dataclass(frozen=True)
class Difference:
    seq: int
    run: str
    problem: str


@dataclass(frozen=True)
class Skipped:
    """A run whose decisions cannot be made again."""

    run: str
    scheduler: str
    decisions: int
    reason: str


@dataclass
class Verification:
    """A decision is one answer of a scheduler: a choice of task, tasks to retire, or both."""

    verified: int = 0  # decisions that came out the same
    difference: Difference | None = None  # the first in the file
    skipped: list[Skipped] = field(default_factory=list)

    def to_json(self) -> Json:
        return {
            "verified": self.verified,
            "difference": self.difference and vars(self.difference),
            "skipped": [vars(each) for each in self.skipped],
        }


def verify(log: Log, *, until: int | None = None, schedulers: Iterable[PolicySpec] = ()) -> Verification:
    """Nothing that the log names is imported. A scheduler that is not built in must be among `schedulers`."""
    given, result = [policy_of("scheduler", each) for each in schedulers], Verification()
    by_model: defaultdict[tuple[str, str], list[RunStarted]] = defaultdict(list)
    for event in history(log, until=until, kinds=["run_started"]):
        assert isinstance(event, RunStarted)
        by_model[event.model, event.target].append(event)
    differences: list[Difference] = []
    # A study of precisions is the first of its run's events, and has a key of its own.
    studied = {each.run: each.model for each in history(log, until=until, kinds=KINDS) if isinstance(each, ModelEvent)}
    for (model, target), runs in by_model.items():
        keys = {model, *(key for run in runs for key in run.counts), *(studied.get(run.run, model) for run in runs)}
        past = _Past(list(history(log, until=until, keys=[(key, target) for key in keys])))
        for started in runs:
            own, decisions = past.runs[started.run], _decisions(past.runs[started.run])
            policy = _scheduler_of(started, given)
            if until is not None and past.lacking(started):
                policy = "it began with events that lie later in this file"
            if isinstance(policy, str):
                name = str(started.settings.get("scheduler"))
                result.skipped += [Skipped(started.run, name, len(decisions), policy)] * bool(decisions)
            elif lacking := past.lacking(started):
                problem = f"the run began with events of the run {lacking}, which the log does not have"
                differences.append(Difference(started.seq, started.run, problem))
            elif decisions:
                for difference in _remake(past.state_before(started), past.folded, own, policy):
                    if difference:
                        differences.append(difference)
                        break
                    result.verified += 1
    result.difference = min(differences, key=lambda each: each.seq, default=None)
    return result


class _Past:
    """The events that bear on one model. A run that resumes another goes on from its state, so all are folded once."""

    def __init__(self, events: Sequence[Event]) -> None:
        self._events, self._state = events, State()
        self.folded: list[Event] = []  # into the state, also by whoever was given it
        self.runs: defaultdict[str, list[Event]] = defaultdict(list)
        for event in events:
            self.runs[event.run].append(event)

    def lacking(self, started: RunStarted) -> str | None:
        ends = {run: events[-1].number for run in started.saw if (events := self.runs.get(run))}
        return next((run for run, number in started.saw.items() if ends.get(run, 0) < number), None)

    def state_before(self, started: RunStarted) -> State:
        known = [event for event in self._events if event.number <= started.saw.get(event.run, 0)]
        if known[: len(self.folded)] != self.folded or self._state.format != started.format:
            self._state, self.folded = State(format=started.format), []
        for event in known[len(self.folded) :]:
            self._state.apply(event)
        self.folded = known
        return self._state


def _scheduler_of(started: RunStarted, given: Sequence[Policy]) -> Policy | str:
    """Or why there is none. Only the name within its module counts, since a script's module is `__main__`."""
    name, settings = str(started.settings.get("scheduler")), started.settings.get("scheduler_settings", {})
    if name in POLICIES:
        return policy_of("scheduler", name)
    same = [each for each in given if each.name.partition(":")[1:] == name.partition(":")[1:] and ":" in name]
    same.sort(key=lambda each: each.name != name)
    if policy := next((each for each in same if each.settings == settings), None):
        return policy
    if same:
        return f"it ran with the settings {settings}, and was given here with {same[0].settings}"
    return "it is not built in. If you trust its code, pass it with --scheduler"


def _decisions(events: Sequence[Event]) -> dict[int, list[Choice | Retired]]:
    """The events that each decision led to, by the number of the last event that it saw."""
    decisions: dict[int, list[Choice | Retired]] = {}
    for event in events:
        if isinstance(event, Choice | Retired) and event.seen is not None:
            decisions.setdefault(event.seen, []).append(event)
    return decisions


def _remake(state: State, folded: list[Event], events: Sequence[Event], policy: Policy) -> Iterator[Difference | None]:
    """One for each decision of a run, which is None if it is the same."""
    decisions, in_flight = _decisions(events), Counter[str]()
    last = max(decisions)
    for number, event in enumerate(events, 1):
        if event.number != number:
            yield Difference(event.seq, event.run, f"event {number} of the run is missing or out of order")
        if isinstance(event, Choice | Retired) and _is_unfounded(event):
            yield Difference(event.seq, event.run, "it follows from no decision that the events before it allow")
        state.apply(event)
        folded.append(event)
        if isinstance(event, Choice | Trial | Twin):
            in_flight[event.task] += event.trials if isinstance(event, Choice) else -1
        if logged := decisions.get(number):
            counts = {key: count for key, count in in_flight.items() if count}
            problem = _problem(state, state.runs[event.run], policy, counts, logged, is_last=number == last)
            yield Difference(logged[0].seq, event.run, problem) if problem else None


def _is_unfounded(event: Choice | Retired) -> bool:
    if event.seen is None:
        return isinstance(event, Retired) and event.cause in ("converged", "exhausted")
    return not 0 < event.seen < event.number


def _problem(
    state: State,
    run: RunState,
    policy: Policy,
    in_flight: dict[str, int],
    logged: Sequence[Choice | Retired],
    is_last: bool,
) -> str | None:
    """A task that the search then had nothing for was chosen too. A run may be killed between retiring and choosing."""
    started = run.started
    if any(each.in_flight != in_flight for each in logged):
        return f"the events before it leave {in_flight} in flight, and it says {logged[0].in_flight}"
    min_gain = started.settings.get("min_gain")
    if not isinstance(min_gain, int | float) or any((key, started.target) not in state.tasks for key in started.counts):
        return "the run's settings or tasks are not all defined before it"
    with blaming(str(policy), "Pass the scheduler as it was in the run."):
        decision = decide(state, run, policy.function, in_flight, min_gain)
    retired = {each.task for each in logged if isinstance(each, Retired) and each.cause == "converged"}
    chosen = [each.task for each in logged if isinstance(each, Choice) or each.cause != "converged"]
    if retired != set(decision.retire):
        return f"the log retires {_listed(retired)}, and {policy.name} retires {_listed(decision.retire)}"
    expected = [decision.task] if decision.task else []
    if chosen != expected and (chosen or not is_last):
        return f"the log chooses {_listed(chosen)}, and {policy.name} chooses {_listed(expected)}"
    return None


def _listed(keys: Iterable[str]) -> str:
    return ", ".join(sorted(keys)) or "no task"
