"""How often a copy of the incumbent takes over, alone and beside a busy process.

    python -m tests.benchmarks.takeovers [TRIES]

A run would see by its digest that the code is the same, and not time it. So each copy here has a digest of its own, and
is loaded at its own address. It then goes the way of any candidate: run, check, record, the fold, and a second look if
the scheduler asks for one. The tasks are those of ResNet-18.
"""

import contextlib
import dataclasses
import subprocess
import sys

import anyio

from pipeline import local_workers
from pipeline.policy.scheduler import challenger
from stages.build import build_function, space_of
from stages.check import check
from stages.create.frontends import load_graph
from stages.create.partition.tasks import plan_of
from stages.flow.messages import Built, Candidate
from stages.ir.schedule import Schedule
from stages.ir.target import Target
from stages.record import record
from stages.run import Runner, run
from store import fold
from store.events import TaskDefined

COPY = Schedule.of("copy")


@contextlib.asynccontextmanager
async def stages(workers, plan):
    """Gives a function from built code to its event."""
    (send, built), (to_check, ran), (to_record, checked), (to_log, events) = (
        anyio.create_memory_object_stream(1) for _ in range(4)
    )

    async def through(candidate, functions):
        await send.send(Built(candidate, tuple(functions[each] for each in candidate.schedules), 0.0))
        event = await events.receive()
        assert event.outcome == "ok", event.reason
        return event

    async with anyio.create_task_group() as group:
        group.start_soon(run, built, to_check, Runner(workers.timing, plan=plan))
        group.start_soon(check, ran, to_record, workers.general)
        group.start_soon(record, checked, to_log)
        with send, events:
            yield through


async def offer(through, task, target, number):
    """Whether the copy got a second look, and whether it took over. Every other incumbent is the default too."""
    schedules = list(space_of(task, target))
    incumbent = schedules[0]
    default = schedules[len(schedules) // 2] if number % 2 else incumbent
    functions = {each: build_function(task, target, each) for each in (default, incumbent)}
    functions[COPY] = dataclasses.replace(functions[incumbent], code=functions[incumbent].code + bytes(1 + number))
    candidate = Candidate(task, target, COPY, incumbent, 1.0, default)
    defined = TaskDefined(task.key, target.name, task.name, task.flops, {}, {}, default.to_json(), 1.0, 3)
    (state,) = fold([defined, await through(candidate, functions)]).tasks.values()
    if not challenger(state):
        return False, False
    return True, (await through(dataclasses.replace(candidate, retime=True), functions)).timings[0].won


@contextlib.contextmanager
def busy_process():
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


async def main(tries):
    target, plan = Target.parse(), plan_of(load_graph("resnet18"))
    tasks = list(plan.tasks.values())
    async with local_workers(target.threads) as workers, stages(workers, plan) as through:
        for name, company in (("alone", contextlib.nullcontext), ("beside a busy process", busy_process)):
            with company():
                results = [await offer(through, tasks[n * len(tasks) // tries], target, n) for n in range(tries)]
            looks, takeovers = map(sum, zip(*results, strict=True))
            print(f"{name}: {tries} copies, {looks} timed again, {takeovers} took over ({takeovers / tries:.1%})")


if __name__ == "__main__":
    anyio.run(main, int(sys.argv[1]) if sys.argv[1:] else 300)
