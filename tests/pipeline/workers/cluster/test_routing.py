"""Real agents with no Ray and no processes, on nodes that fail at the moment that a test chooses."""

import contextlib
import gc

import anyio
import numpy as np
import pytest

import pipeline
from pipeline import JobError, PipelineError
from pipeline.policy.verification import verify
from pipeline.workers import channel
from pipeline.workers.cluster import NodeBusyError, NodeGoneError, agent, routing
from stages.flow.offload import MachineLostError, WorkerError
from stages.flow.tensors import SharedTensors
from store import read_events
from tests.support.inline import inline_workers
from tests.support.small_models import perceptron

ARRAYS = {"x": np.arange(4.0)}


@pytest.fixture(autouse=True)
def _no_processes(monkeypatch):
    monkeypatch.setattr(agent, "local_workers", lambda threads, target: inline_workers(target, threads))
    monkeypatch.setattr(routing, "_ASK_AGAIN_SECONDS", 0.001)
    monkeypatch.setattr("pipeline.tuning.adoption.confirmation._CONFIRMING_SECONDS", 0.02)


class Machine:
    """`fault` is given the name of each function that is called, and may raise."""

    def __init__(self, fault=lambda machine, name: None):
        self.fault, self.calls, self.is_dead, self.is_free = fault, [], False, anyio.Event()
        self.is_free.set()
        self.restart()

    def restart(self):
        self.agent = agent.Agent(agent.Order("cpu", 1), None)

    async def ask(self, method, *arguments):
        if method == "ready":
            await self.is_free.wait()
        if method == "call" and not self.is_dead:
            name = channel.loads(arguments[0].pickled, [None] * 8)[0].__name__
            self.fault(self, name)
            self.calls.append(name)
        result, error = await self.agent.answer(method, *arguments)
        if self.is_dead or error:
            raise NodeGoneError if self.is_dead else error
        return result


def workers_on(*machines):
    @contextlib.asynccontextmanager
    async def start(target="cpu", threads=1):
        nodes = [routing.Node(f"n{at}", each.ask, await each.ask("offer")) for at, each in enumerate(machines)]
        async with anyio.create_task_group() as background:
            yield routing.Router(nodes, background).workers()
            background.cancel_scope.cancel()

    return start


def dies(machine):
    machine.is_dead = True


def restarts(machine):
    machine.restart()
    raise MachineLostError


def is_taken(machine):
    machine.is_free = anyio.Event()
    raise NodeBusyError


def once(step, happening, skip=0):
    """A fault for several machines to share, which strikes whichever is then at that step."""

    def fault(machine, name):
        fault.seen += name == step
        if name == step and fault.seen == skip + 1:
            happening(machine)

    fault.seen = 0
    return fault


async def tune(log, *machines):
    return await pipeline.tune(perceptron(), log=log, trials=6, repeat=3, min_gain=0, workers=workers_on(*machines))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("step", "happening", "skip"),
    [
        ("_propose", dies, 0),
        ("_timed_build", dies, 0),
        ("make_inputs", dies, 0),
        ("measure", dies, 0),
        ("_reference", dies, 0),
        ("_verdict", dies, 2),
        ("confirm", dies, 0),
        ("measure", restarts, 2),
        ("_verdict", restarts, 2),
        ("_verdict", is_taken, 1),
    ],
)
async def test_a_node_that_fails_at_any_step_costs_no_trial_its_good_name(log, step, happening, skip):
    fault = once(step, happening, skip)
    result = await tune(log, Machine(fault), Machine(fault))
    assert fault.seen > skip + 1
    assert result.outcomes == {"ok": 6}
    assert result.default_ms
    assert not [event for event in read_events(log) if event.kind == "retired"]
    assert verify(log).difference is None


@pytest.mark.slow
async def test_a_range_is_tuned_on_nodes_too(log):
    workers = workers_on(Machine(once("_verdict", restarts, 1)), Machine())
    result = await pipeline.tune(perceptron("n"), dims={"n": range(2, 50)}, log=log, trials=3, workers=workers)
    assert (result.outcomes, result.default_ms is not None, verify(log).difference) == ({"ok": 3}, True, None)


async def test_the_only_node_may_restart(log):
    assert (await tune(log, Machine(once("_verdict", restarts, 2)))).outcomes == {"ok": 6}


async def test_each_node_times_with_inputs_and_a_reference_of_its_own(log):
    machines = Machine(), Machine()
    await tune(log, *machines)
    for each in machines:
        assert 1 <= each.calls.count("make_inputs") == each.calls.count("_reference") <= 2
        assert each.calls.count("measure") == each.calls.count("_verdict")


async def test_when_no_node_is_left_the_run_fails_and_keeps_what_it_measured(log):
    with pytest.raises(JobError, match="no node of the Ray cluster is left"):
        await tune(log, Machine(once("measure", dies, 4)))
    assert {event.outcome for event in read_events(log) if event.kind == "trial"} == {"ok"}


async def test_tensors_stay_on_their_node_until_their_handle_is_dropped():
    first, second = Machine(), Machine()
    async with workers_on(first, second)() as workers:
        made = await workers.timing.on_one(lambda *_: workers.timing(SharedTensors.holding, ARRAYS))
        assert (await workers.general(SharedTensors.arrays, made))["x"].tolist() == [0, 1, 2, 3]
        assert (first.calls, second.calls) == ([], ["holding", "arrays"])
        with pytest.raises(PipelineError, match="lie on the node n1"):
            made.arrays()
        with pytest.raises(PipelineError, match="cannot go to a node"):
            await workers.general(SharedTensors.arrays, SharedTensors.holding(ARRAYS))
        assert second.agent._regions
        del made
        gc.collect()
        await workers.timing.on_one(lambda *_: workers.timing(abs, -1))
        assert not second.agent._regions


async def test_a_handle_from_before_a_restart_costs_nothing_that_was_made_since():
    async with workers_on(Machine(once("abs", restarts)))() as workers:
        old = await workers.timing(SharedTensors.holding, ARRAYS)
        await workers.timing(abs, -1)
        new = await workers.timing(SharedTensors.holding, ARRAYS)
        with pytest.raises(MachineLostError):
            await workers.general(SharedTensors.breach, old)
        assert await workers.general(SharedTensors.breach, new) is None


async def test_a_node_that_other_work_holds_is_passed_over_until_it_is_free():
    first, second = Machine(once("abs", is_taken)), Machine()
    async with workers_on(first, second)() as workers:
        assert [await workers.timing(abs, -1) for _ in range(2)] == [1, 1]
        assert (len(first.calls), len(second.calls)) == (0, 2)
        first.is_free.set()
        with anyio.fail_after(60):
            while not first.calls:
                await workers.timing(abs, -1)


async def test_nodes_that_are_never_free_end_the_run(monkeypatch):
    monkeypatch.setitem(routing._PATIENCE_SECONDS, "busy", 0.05)
    async with workers_on(Machine(once("abs", is_taken)))() as workers:
        with pytest.raises(JobError, match="other work has held cores of every node"):
            await workers.timing(abs, -1)


async def test_a_call_that_brings_its_node_down_again_and_again_takes_the_blame():
    machine = Machine(lambda machine, name: name == "abs" and restarts(machine))
    async with workers_on(machine)() as workers:
        with pytest.raises(WorkerError, match="brought down the node n0"):
            await workers.timing(abs, -1)
        assert await workers.timing(round, 1.2) == 1
