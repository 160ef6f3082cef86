"""Machine code that is really broken or really slow, and a way to hand it to a Tuner.

A fault is LLVM text that runs before or after a template's own kernels.
"""

import dataclasses
import functools
import math

import pipeline.tuning.coordinator
from pipeline import NetBuilder
from stages.build import Builder, build_function, source_of, space_of
from stages.build.cpu.llvm import machine
from stages.create.partition.tasks import plan_of
from stages.flow.offload import WorkerError
from stages.ir.target import Target
from store.events import Adopted, Adoption, Retime, TaskDefined, Timing, Trial

SIZE = 1024
TARGET = Target.parse(threads=1)
MARK = 1000.0  # as the first element of an input, it tells a model's data from a trial's


def relu_model(size=SIZE):
    builder = NetBuilder("relu")
    return builder.build({"y": builder.relu(builder.input("x", (size,)))})


def product(rows=16):
    builder = NetBuilder()
    x = builder.input("x", (rows, 32))
    return builder.build({"y": builder.matmul(x, builder.input("w", (32, 32)))})


def only_task(graph):
    (task,) = plan_of(graph).tasks.values()
    return task


def default_of(task):
    return space_of(task, TARGET).default


def _kernel(name, task, body):
    return f"""
define i32 @{name}(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) {{
entry:
  %cell = alloca i64
  %x = load ptr, ptr %buffers
  %slot = getelementptr ptr, ptr %buffers, i64 {len(task.graph.inputs)}
  %y = load ptr, ptr %slot
  {body}
  ret i32 0
}}
"""


def _altered(task, schedule, after, before="", declarations=""):
    function, isa = build_function(task, TARGET, schedule), TARGET.instructions
    text = source_of(task, TARGET, schedule) + _kernel("before", task, before) + _kernel("after", task, after)
    return dataclasses.replace(
        function,
        code=machine.object_code(text + declarations, isa.architecture, isa.llvm_cpu),
        kernels=("before", *function.kernels, "after"),
        shared_scratch=max(function.shared_scratch, 64),
    )


def _spin(turns):
    return f"""br label %spin
spin:
  %turn = phi i64 [0, %entry], [%next, %spin]
  store volatile i64 %turn, ptr %cell
  %next = add i64 %turn, 1
  %more = icmp ult i64 %next, {turns}
  br i1 %more, label %spin, label %done
done:"""


def _poke(buffer, index):
    return f"%at = getelementptr float, ptr {buffer}, i64 {index}\n store volatile float 1.0, ptr %at"


def _fault(after, before=""):
    return functools.partial(_altered, after=after, before=before)


_ADD_SCRATCH = (
    "%a = load float, ptr %y\n %b = load float, ptr %scratch\n %c = fadd float %a, %b\n store float %c, ptr %y"
)
_MARKED = "%first = load float, ptr %x\n %marked = fcmp ogt float %first, 100.0\n"

writes_past_its_output = _fault(_poke("%y", SIZE))
writes_before_its_output = _fault(_poke("%y", -1))
writes_past_its_scratch = _fault(_poke("%scratch", 16))
writes_its_input = _fault(_poke("%x", 0))
needs_zeroed_scratch = _fault(_ADD_SCRATCH)
needs_zeroed_output = _fault(_ADD_SCRATCH, before="%old = load float, ptr %y\n store float %old, ptr %scratch")
segfaults = _fault(_poke("null", 2))
hangs = _fault(_spin(2**62))
# It asks for a terabyte, a gigabyte at a time, and touches one byte of each, so it could hurt no machine.
_HOARD = """br label %more
more:
  %turn = phi i64 [0, %entry], [%next, %more]
  %got = call ptr @malloc(i64 1073741824)
  store volatile i8 1, ptr %got
  %next = add i64 %turn, 1
  %again = icmp ult i64 %next, 1024
  br i1 %again, label %more, label %done
done:"""
hoards_memory = functools.partial(_altered, after=_HOARD, declarations="declare ptr @malloc(i64)")
slow = _fault(_spin(200_000))
slower_in_the_model = _fault(f"{_MARKED} %turns = select i1 %marked, i64 20000000, i64 1\n {_spin('%turns')}")
wrong_in_the_model = _fault(
    f"{_MARKED} %a = load float, ptr %y\n %b = select i1 %marked, float 0.0, float %a\n store float %b, ptr %y"
)
rounds_differently = _fault(
    "%at = getelementptr i32, ptr %y, i64 1\n %a = load i32, ptr %at\n %b = add i32 %a, 1\n store i32 %b, ptr %at"
)
# Of an open task with one input, whose first size is that of its call.
_ROWS = (
    "%place = getelementptr ptr, ptr %buffers, i64 2\n %sizes = load ptr, ptr %place\n %rows = load i64, ptr %sizes\n"
)


def wrong_with_rows(rows):
    wrong = f"%hit = icmp eq i64 %rows, {rows}\n %to = select i1 %hit, ptr %y, ptr %cell\n store float 64.0, ptr %to"
    return _fault(_ROWS + wrong)


def slow_with_rows(least, most, turns):
    within = f"%above = sub i64 %rows, {least}\n %hit = icmp ule i64 %above, {most - least}\n"
    return _fault(f"{_ROWS} {within} %turns = select i1 %hit, i64 {turns}, i64 1\n {_spin('%turns')}")


picks_the_wrong_index = _fault("store i64 7, ptr %y")
crashes_in_the_model = _fault(f"{_MARKED} %to = select i1 %marked, ptr null, ptr %cell\n {_poke('%to', 0)}")


def writes_half(task, schedule):
    """Of `relu_model`'s output, and so in half the time."""
    whole, half = build_function(task, TARGET, schedule), build_function(only_task(relu_model(SIZE // 2)), TARGET)
    return dataclasses.replace(half, inputs=whole.inputs, outputs=whole.outputs)


def needs_a_terabyte_of_scratch(task, schedule):
    return dataclasses.replace(build_function(task, TARGET, schedule), shared_scratch=2**40)


def does_not_build(task, schedule):
    raise WorkerError("LLVM gave up")


def sound(task, schedule):
    return build_function(task, TARGET, schedule)


def inject(monkeypatch, *, default=sound, others=sound, where=lambda task: True):
    """Make Tuners for one thread build the default schedule one way, and all other schedules another."""

    class FaultyBuilder(Builder):
        async def function(self, task, target, schedule):
            if not where(task):
                return await super().function(task, target, schedule)
            return (default if schedule == default_of(task) else others)(task, schedule), 0.0

    monkeypatch.setattr(pipeline.tuning.coordinator, "Builder", FaultyBuilder)
    # These kernels differ many times over, so other tests' work on the same cores is no reason to discard a timing.
    monkeypatch.setattr("store.samples.DISTURBED", math.inf)
    monkeypatch.setattr("stages.record.stage._SLOWED", math.inf)


def earlier_victory(model, schedule, digest):
    """The events of a run in which `schedule` of the model's one task won, and then was adopted."""
    task, won = only_task(model), schedule.to_json()
    key, default = task.key, default_of(task).to_json()
    return [
        TaskDefined(key, TARGET.name, task.name, 1, task.to_json(), TARGET.to_json(), default, 1.0, 3),
        Trial(key, TARGET.name, won, "ok", 0.1, digest, ratio=0.5, score=0.5),
        Retime(key, TARGET.name, won, "ok", 0.1, [Timing(won, digest, [1.0], 0.5, True)]),
        Adoption(plan_of(model).key, TARGET.name, True, None, {key: Adopted(won, digest)}, 2.0, 1.0, []),
    ]
