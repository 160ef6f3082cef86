"""What borrowed schedules are worth: each against its task's default, timed in alternation.

python tests/benchmarks/borrowing.py LOG [MODEL ...] [--all]

The borrowers are LOG's own tasks on one thread and at other batch sizes, and the tasks of each
MODEL that LOG lacks.
"""

import argparse
import statistics

from pipeline.policy.relatives import borrowed, hints_for, relatives_of
from stages.build import build_function, space_of
from stages.create.frontends import open_model
from stages.create.partition.tasks import plan_of
from stages.ir.target import Target
from stages.ir.task import Task
from stages.run.timing import make_inputs, measure
from store import replay
from store.samples import paired_ratio


def batched(definition, factor):
    inputs = [
        each if each["parameter"] else {**each, "shape": [each["shape"][0] * factor, *each["shape"][1:]]}
        for each in definition["inputs"]
    ]
    return Task.from_json({**definition, "inputs": inputs})


def tasks_of(model):
    blueprint = open_model(model, None)
    return plan_of(blueprint.graph({name: each.shape for name, each in blueprint.inputs.items()}, {})).tasks.values()


def ratio(task, target, schedule):
    functions = [build_function(task, target, each) for each in (schedule, space_of(task, target).default)]
    measured = measure(task, target, functions, make_inputs(task, 0, {}), 21, False)
    return paired_ratio(measured.samples_ms, measured.rivals_ms[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log")
    parser.add_argument("models", nargs="*")
    parser.add_argument(
        "--all", action="store_true", help="list each task, and time the hints that are too far to lend"
    )
    options = parser.parse_args()
    state, target = replay(options.log), Target.parse()
    known = list(state.tasks.values())
    own = [Task.from_json(each.defined.definition) for each in known]
    cases = {"1 thread": (Target.parse("cpu", 1), own)}
    cases |= {f"batch x{n}": (target, [batched(each.defined.definition, n) for each in known]) for n in (2, 4)}
    for model in options.models:
        cases[model] = target, [task for task in tasks_of(model) if (task.key, target.name) not in state.tasks]
    for name, (target, tasks) in cases.items():
        ratios = []
        for task in tasks:
            relatives = relatives_of(task, target, known)
            lent = borrowed(task, target, relatives)
            if hint := lent or (options.all and next(iter(hints_for(task, target, relatives)), None)):
                measured, space = ratio(task, target, hint.schedule), space_of(task, target)
                ratios += [measured] * bool(lent)
                if options.all:
                    relative, estimate = hint.relative, space.estimates[hint.schedule] / space.estimates[space.default]
                    print(
                        f"  {measured:.2f} {'lent' if lent else 'hint'} at distance {relative.distance:.2f}, "
                        f"score {relative.score:.2f}, estimate {estimate:.2f}: {task.name}"
                    )
        mean = statistics.geometric_mean(ratios or [1])
        print(
            f"{name}: {len(ratios)} of {len(tasks)} tasks borrow, at {mean:.2f} of the default's time; "
            f"{sum(each < 0.98 for each in ratios)} gain and {sum(each > 1.02 for each in ratios)} lose over 2%",
            flush=True,
        )


if __name__ == "__main__":
    main()
