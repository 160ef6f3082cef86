"""Replay searches and schedulers against recorded timings. It builds nothing, and gives the same figures anywhere.

python -m tests.benchmarks.testbed [tasks] [transfer] [schedulers] [budgets] [ablation] [--seeds N]
"""

from __future__ import annotations

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as in a worker

import argparse
import dataclasses
import importlib.util
import math
import statistics
import time

import numpy as np

from pipeline.policy.loading import policy_of
from pipeline.policy.scheduler import efficiency_priority, round_robin
from pipeline.policy.search import SEARCHES
from tests.benchmarks.testbed import rivals
from tests.benchmarks.testbed.bed import NEAR, Run, load, misled, trials_to_come_near, until

A_MINUTE = 480  # trials, at 8 a second
GUIDED = SEARCHES["guided"]


def mean_curve(runs, axis, grid):
    """The model's ms at each point of the grid, as the mean over the runs."""
    places = [np.searchsorted([getattr(each, axis) for each in run], grid, "right") - 1 for run in runs]
    return np.mean([np.array([each.model_ms for each in run])[at] for run, at in zip(runs, places, strict=True)], 0)


def catching_up(slow, fast, axis, budgets):
    """For each budget: the ms that the slow runs reach with it, and what the fast ones need for the same."""
    grid = np.linspace(0, max(budgets), 4801)
    theirs, ours = mean_curve(slow, axis, grid), mean_curve(fast, axis, grid)
    for budget in budgets:
        ms = theirs[np.searchsorted(grid, budget, "right") - 1]
        # The slow runs are charged only for what they needed to get there.
        needs = [grid[curve <= ms][0] if (curve <= ms).any() else math.inf for curve in (theirs, ours)]
        print(
            f"  after {budget:3} {axis}: {ms:6.2f} ms, which took {needs[0]:3.0f} {axis}, against {needs[1]:3.0f}"
            f" ({needs[1] / needs[0] if needs[0] else math.nan:.2f})"
        )


def limits(model):
    default, best = (
        sum(n * each.default_ms * (each.best if tuned else 1) for each, n in model.items()) for tuned in (0, 1)
    )
    return f"defaults {default:.2f} ms, best recorded {best:.2f} ms"


def tasks(search, seeds):
    print("Median trials until a schedule within 3% of the best is tried / is the incumbent; then by random search")
    for role in ("development", "held-out"):
        rows, records = [], [each for each in load()[0] if each.role == role]
        for record in records:
            counts = [
                [trials_to_come_near(record, each, seed) for seed in range(3 * seeds)]
                for each in (search, SEARCHES["random"])
            ]
            rows.append(np.median(counts, axis=1).ravel())
            figures = "{:4.0f} /{:4.0f}  {:6.0f} /{:4.0f}".format(*rows[-1])
            print(f"  {record.task.name[-52:]:52} {len(record.space):4} points, best {record.best:.2f} {figures}")
        hard = [row for row, record in zip(rows, records, strict=True) if NEAR * record.best < 1]
        for label, some in (("all", rows), (f"the {len(hard)} whose defaults are not within 3%", hard)):
            print(
                f"{f'{role}, median of {label}':77}" + "{:4.0f} /{:4.0f}  {:6.0f} /{:4.0f}".format(*np.median(some, 0))
            )


def transfer(search, seeds):
    small, large = (load()[1][name] for name in ("resnet18", "resnet50"))
    logs = [Run(small, search, efficiency_priority, seed + 1000) for seed in range(seeds)]
    for run in logs:
        until(run, trials=A_MINUTE)

    def runs(policy, earlier):
        return [
            until(Run(large, search, policy, seed, earlier=earlier[seed]), trials=A_MINUTE) for seed in range(seeds)
        ]

    cold = runs(efficiency_priority, [None] * seeds)
    for name, policy in _rivals(large).items():
        print(f"resnet50 ({limits(large)}) from a cold start, against {name} from a minute's log of resnet18")
        catching_up(cold, runs(policy, logs), "trials", (A_MINUTE // 4, A_MINUTE // 2, A_MINUTE))


def _rivals(model):
    return {"efficiency_priority": efficiency_priority, "a clairvoyant scheduler": rivals.clairvoyant(model)}


def schedulers(search, seeds):
    for name in ("resnet50", "minilm"):
        model, budgets = load()[1][name], (15, 30, 60)
        turns, *others = (
            [until(Run(model, search, policy, seed), seconds=max(budgets)) for seed in range(seeds)]
            for policy in (round_robin, *_rivals(model).values())
        )
        for rival, runs in zip(_rivals(model), others, strict=True):
            print(f"{name} ({limits(model)}) under round_robin, against {rival}")
            catching_up(turns, runs, "seconds", budgets)


def budgets(search, seeds):
    print("The model's time above the best recorded: after so many trials, and when the run ends by itself")
    for name, model in load()[1].items():
        best, grid = sum(n * each.default_ms * each.best for each, n in model.items()), [0, 80, 240, 480, 960]
        runs = [list(Run(model, search, efficiency_priority, seed)) for seed in range(max(seeds // 3, 1))]
        *early, last = mean_curve(runs, "trials", [*grid, math.inf]) / best - 1
        figures = ", ".join(f"{trials}: {each:.1%}" for trials, each in zip(grid, early, strict=True))
        print(f"  {name:9} {figures}; ends after {statistics.mean(run[-1].trials for run in runs):.0f}: {last:.1%}")


def timed(search, times):
    def proposing(request):
        start = time.process_time()
        batch = [each for each, _ in zip(search(request), range(request.count), strict=False)]
        times.append(time.process_time() - start)
        return batch

    return proposing


def without(search, **fields):
    return lambda request: search(dataclasses.replace(request, **fields))


def ablation(_, seeds):
    searches = {
        "guided": GUIDED,
        "  without hints": without(GUIDED, hints=()),
        "  without other tasks' times": without(GUIDED, others=()),
        "  without either": without(GUIDED, hints=(), others=()),
        "  without optimism": dataclasses.replace(GUIDED, optimism=0),
        "  with local moves": rivals.alternating(GUIDED, rivals.local),
        "  with evolution": rivals.alternating(GUIDED, rivals.evolution),
        **({"boosted trees": rivals.boosted} if importlib.util.find_spec("lightgbm") else {}),
        "linear model, local moves": rivals.linear,
        "local moves": rivals.local,
        "evolution": rivals.evolution,
        "grid": SEARCHES["grid"],
        "random": SEARCHES["random"],
    }
    records = [each for each in load()[0] if each.role != "held-out"]
    whole = [each for each in records if each.role == "development" and len(each.space) > 100]
    print("Mean % above a task's best. Together: all but the held-out tasks in one run, after 4, 8 and 16 trials each.")
    print("Misled: the large development tasks alone, with errors put into the estimates, after 16 and 48 trials.")
    print(f"{'':30} {'together':17} {'misled':11} ms a batch")
    for name, search in searches.items():
        times, together, alone = [], [], []
        for seed in range(max(seeds // 3, 1)):
            run = Run(dict.fromkeys(records, 1), timed(search, times), round_robin, seed)
            together.append(regrets(run, [each * len(records) for each in (4, 8, 16)]))
        for record in whole:
            alone += [
                regrets(Run({misled(record, seed): 1}, search, round_robin, seed), [16, 48]) for seed in range(seeds)
            ]
        figures = "".join(f"{100 * each:6.1f}" for each in (*np.mean(together, 0), *np.mean(alone, 0)))
        print(f"{name:28}{figures} {1000 * statistics.mean(times):6.1f}", flush=True)


def regrets(run, after):
    """How far the incumbents are from the best on average, once so many trials have had their second looks."""
    figures = []
    for moment in run:
        if moment.trials >= after[len(figures)] + 4:
            figures.append(statistics.mean(max(score / each.best - 1, 0) for each, score in run.scores.items()))
            if len(figures) == len(after):
                return figures
    raise ValueError("the run ended too early")


if __name__ == "__main__":
    figures = {each.__name__: each for each in (tasks, transfer, schedulers, budgets, ablation)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", nargs="*", default=["tasks", "transfer", "schedulers"], help=", ".join(figures))
    parser.add_argument("--search", default="guided", help="a name, or module:Name")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    for name in options.figures:
        figures[name](policy_of("search", options.search).function, options.seeds)
