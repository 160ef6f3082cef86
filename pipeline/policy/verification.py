"""Making a log's choices of task and of precisions again, from its events alone."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from pipeline.policy.loading import Policy, PolicySpec, blaming, policy_of
from pipeline.policy.precision import POLICY, Probe, Try, in_doubt, next_step
from pipeline.policy.scheduler import POLICIES, decide
from store.events import (
    Choice,
    Event,
    Json,
    Mix,
    ModelEvent,
    Retired,
    RunStarted,
    Sensitivity,
    StudyStarted,
    Trial,
    Twin,
)
from store.format import VERSION, Log
from store.reader import history
from store.state import RunState, State, fold
from store.study import KINDS, Study

_LATER = "it began with events that lie later in this file"
_STUDY_DECISIONS = Sensitivity, Mix, RunStarted  # which layers to probe, what to try, and what to tune
_UNFOUNDED = "it follows from no decision that the events before it allow"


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
    """A decision is one answer of a scheduler (a choice of task, tasks to retire, or both), or a step of a study."""

    verified: int = 0  # decisions that came out the same
    difference: Difference | None = None  # the first in the file
    skipped: list[Skipped] = field(default_factory=list)

    def take(self, decisions: Iterable[Difference | None]) -> None:
        """Those of one run, each None if it is the same. After one that is not, the rest mean nothing."""
        for difference in decisions:
            if difference:
                self.difference = min(difference, self.difference or difference, key=lambda each: each.seq)
                return
            self.verified += 1

    def to_json(self) -> Json:
        return {
            "verified": self.verified,
            "difference": self.difference and vars(self.difference),
            "skipped": [vars(each) for each in self.skipped],
        }


def verify(log: Log, *, until: int | None = None, schedulers: Iterable[PolicySpec] = ()) -> Verification:
    """Nothing that the log names is imported. A scheduler that is not built in must be among `schedulers`."""
    given, result = [policy_of("scheduler", each) for each in schedulers], Verification()
    openings = list(history(log, until=until, kinds=[*KINDS, "run_started"]))
    fold(openings)  # a damaged study is an error, even after a difference
    _verify_studies(_Past(openings), result, is_whole=until is None)
    by_model: defaultdict[tuple[str, str], list[RunStarted]] = defaultdict(list)
    for event in openings:
        if isinstance(event, RunStarted):
            by_model[event.model, event.target].append(event)
    # A study of precisions is the first of its run's events, and has a key of its own.
    studied = {each.run: each.model for each in openings if isinstance(each, ModelEvent) and each.kind in KINDS}
    for (model, target), runs in by_model.items():
        keys = {model, *(key for run in runs for key in run.counts), *(studied.get(run.run, model) for run in runs)}
        past = _Past(list(history(log, until=until, keys=[(key, target) for key in keys])))
        for started in runs:
            own, decisions = past.runs[started.run], _decisions(past.runs[started.run])
            policy = _scheduler_of(started, given)
            if until is not None and past.lacking(started):
                policy = _LATER
            if isinstance(policy, str):
                name = str(started.settings.get("scheduler"))
                result.skipped += [Skipped(started.run, name, len(decisions), policy)] * bool(decisions)
            elif lacking := past.lacking(started):
                result.take([lacking])
            elif decisions:
                result.take(_remake(past.state_before(started, started.format), past.folded, own, policy))
    return result


class _Past:
    """The events that bear on one model. A run that resumes another goes on from its state, so all are folded once."""

    def __init__(self, events: Sequence[Event]) -> None:
        self._events, self._state = events, State()
        self.folded: list[Event] = []  # into the state, also by whoever was given it
        self.runs: defaultdict[str, list[Event]] = defaultdict(list)
        for event in events:
            self.runs[event.run].append(event)

    def lacking(self, started: RunStarted | StudyStarted) -> Difference | None:
        ends = {run: events[-1].number for run in started.saw if (events := self.runs.get(run))}
        for run, number in started.saw.items():
            if ends.get(run, 0) < number:
                problem = f"the run began with events of the run {run}, which the log does not have"
                return Difference(started.seq, started.run, problem)
        return None

    def state_before(self, started: RunStarted | StudyStarted, format: int = VERSION) -> State:
        known = [event for event in self._events if event.number <= started.saw.get(event.run, 0)]
        if known[: len(self.folded)] != self.folded or self._state.format != format:
            self._state, self.folded = State(format=format), []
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
            yield _out_of_order(event, number)
        if isinstance(event, Choice | Retired) and _is_unfounded(event):
            yield Difference(event.seq, event.run, _UNFOUNDED)
        state.apply(event)
        folded.append(event)
        if isinstance(event, Choice | Trial | Twin):
            in_flight[event.task] += event.trials if isinstance(event, Choice) else -1
        if logged := decisions.get(number):
            counts = {key: count for key, count in in_flight.items() if count}
            problem = _problem(state, state.runs[event.run], policy, counts, logged, is_last=number == last)
            yield Difference(logged[0].seq, event.run, problem) if problem else None


def _out_of_order(event: Event, number: int) -> Difference:
    return Difference(event.seq, event.run, f"event {number} of the run is missing or out of order")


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


def _verify_studies(past: _Past, result: Verification, is_whole: bool) -> None:
    """A run's events in `past` end with its `run_started`, unless it was killed before that."""
    for run, (started, *events) in past.runs.items():
        if not isinstance(started, StudyStarted):
            if not isinstance(started, RunStarted) or started.calibration or started.mix:
                result.take([Difference(started.seq, run, _UNFOUNDED)])
        elif started.policy != POLICY or (past.lacking(started) and not is_whole):
            reason = _LATER if started.policy == POLICY else "this release chooses precisions in another way"
            decisions = sum(isinstance(each, _STUDY_DECISIONS) for each in events)
            result.skipped += [Skipped(run, started.policy, decisions, reason)] * bool(decisions)
        elif lacking := past.lacking(started):
            result.take([lacking])
        else:
            result.take(_remake_study(past.state_before(started), past.folded, started, events))


def _remake_study(
    state: State, folded: list[Event], started: StudyStarted, events: Sequence[Event]
) -> Iterator[Difference | None]:
    """When the run stopped taking steps is up to its budget, so only the steps that it took are held to the policy."""
    limit, measure = started.limit, started.measure
    doubts = {identity: in_doubt(study, limit, measure) for identity, study in state.studies.items()}
    folded.append(started)
    for number, event in enumerate(events, 2):
        if event.number != number:
            yield _out_of_order(event, number)
        problem = None
        if isinstance(event, RunStarted):
            problem = _pick_problem(state.studies.get(event.calibration) if event.calibration else None, started, event)
        elif isinstance(event, Sensitivity | Mix):
            if not (study := state.studies.get(event.calibration)):
                problem = _UNFOUNDED
            elif (again := doubts.get(event.calibration)) and _step_problem(again[0], event, measure) is None:
                del again[0]
            else:
                doubts = {}  # disturbed mixes are timed again first, or not at all
                problem = _step_problem(next_step(study, limit, measure, started.rival_rate), event, measure)
        if not isinstance(event, RunStarted):  # which a later study is not said to have seen
            state.apply(event)
            folded.append(event)
        if isinstance(event, _STUDY_DECISIONS):
            yield Difference(event.seq, event.run, problem) if problem else None


def _step_problem(step: Try | Probe | None, event: Sensitivity | Mix, measure: str) -> str | None:
    """Each event of a probe is about the first of the layers that were left."""
    if isinstance(event, Sensitivity):
        if isinstance(step, Probe) and list(step.layers[: len(event.layers)]) == event.layers:
            return None
        return f"the log {_told(Probe(event.layers))}, and {POLICY} {_told(step)}"
    logged = Try(tuple(event.precisions), event.aim)
    if event.measure != measure:
        return f"its error is by the {event.measure}, and the run's by the {measure}"
    if not isinstance(step, Try) or step.aim != logged.aim:
        return f"the log {_told(logged)}, and {POLICY} {_told(step)}"
    for number, (theirs, ours) in enumerate(zip(logged.precisions, step.precisions, strict=False)):
        if theirs != ours:
            return f"the log tries {theirs} for layer {number}, and {POLICY} tries {ours}"
    return None


def _told(step: Try | Probe | None) -> str:
    if isinstance(step, Try):
        return "tries a mix for " + ("no limit" if step.aim is None else f"a limit of {step.aim:g}")
    return f"probes from layer {step.layers[0]}" if step else "has no step left"


def _pick_problem(study: Study | None, started: StudyStarted, run: RunStarted) -> str | None:
    if (run.settings.get("max_error"), run.measure) != (started.limit, started.measure):
        return "its limit or its measure of error is not that of its study"
    fastest = study.fastest(started.limit, started.measure) if study else None
    if run.mix == (fastest and fastest.identity):
        return None
    allowed = f"the mix of event {fastest.seq}" if fastest else "the exact model"
    return f"the fastest that its limit allows is {allowed}, and the log tunes another"
