"""Fitting the analytical model to this machine, so that every model's defaults suit it with no tuning.

Some of the best schedules of each task are timed inside their network, all tasks at once. The constants are those whose
estimates pick the fastest, and they are kept only if the defaults that they give then win a race of their own.
"""

from __future__ import annotations

import contextlib
import dataclasses
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from pipeline.export.files import replacing
from pipeline.policy.fit import Observed, fitted_terms
from pipeline.tuning.adoption.race import Ratio, Times, mean_ratio, race, ratio_of
from pipeline.tuning.calls import Functions, ModelCall, Programs
from stages.build.compiler import build_function, shortlist, space_of
from stages.build.cpu.costs import OVERHEADS, RATES, core_of
from stages.create.frontends import open_model
from stages.create.passes import Passes
from stages.create.stage import plan_for
from stages.errors import PipelineError, UnsupportedError
from stages.host import fits
from stages.ir.dtypes import Array
from stages.ir.graph import Graph
from stages.ir.schedule import Schedule
from stages.ir.target import CudaTarget, Target
from stages.ir.task import Task
from stages.run.executable import Executable

_NAMES = RATES + OVERHEADS
_SCHEDULES, _WITHIN = 14, 1.2  # of a task, and of its default's estimate for those that are drawn
_LEAST_SHARE = 0.01  # of its network's estimate, for a task to be timed
_SECONDS = 3.0  # for each race
_NEW_TERM = 0.125  # where the search for one that is 0 begins
_CLEAR_WIN = 0.995


@dataclass(frozen=True)
class Fit:
    constants: fits.Constants
    ratios: Mapping[str, Ratio]  # of each network's time with them, to its time with the built-in ones
    is_disturbed: bool

    @property
    def ratio(self) -> Ratio:
        return mean_ratio(list(self.ratios.values()), [1] * len(self.ratios))

    @property
    def wins(self) -> bool:
        return self.ratio.value * (1 + 2 * self.ratio.error) < _CLEAR_WIN


def measure(target: Target, networks: Sequence[Graph], begin: Callable[[str], None]) -> Fit:
    """`begin` is told of each network. The search starts from the built-in constants, whatever was fitted before."""
    _require_fittable(target)
    target.require_runnable()
    target = dataclasses.replace(target, fitted=())
    start = _inverted(np.array([getattr(core_of(target), name) for name in _NAMES]))
    usual = np.where(start, start, _NEW_TERM)
    nudged = [_with_terms(target, start + each) for each in np.diag(usual / 2)]
    probes, observed = list[_Probe](), list[Observed]()
    for network in networks:
        begin(network.name)
        probes.append(_Probe(network, target))
        observed += probes[-1].observe(nudged, usual / 2)
    terms = fitted_terms(observed, start, usual, np.where(np.array(_NAMES) == "l2_room", 1, np.inf))
    fitted = _with_terms(target, terms)
    races = {probe.name: probe.race([probe.defaults(fitted), probe.defaults(target)]) for probe in probes}
    constants = tuple(sorted(fitted.fitted))
    is_disturbed = any(times.is_disturbed for each in races.values() for times in each)
    return Fit(constants, {name: ratio_of(new, old) for name, (new, old) in races.items()}, is_disturbed)


def keep(target: Target, constants: fits.Constants) -> str:
    """For `Target.parse` to find; or with none, forget what was kept. Returns the file's path."""
    path = _require_fittable(target)
    if constants:
        with contextlib.suppress(OSError):  # which writing then reports
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with replacing(path) as partial:
            partial.write_bytes(msgspec.json.encode(dict(constants)))
    else:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
    return str(path)


def _require_fittable(target: Target) -> Path:
    if isinstance(target, CudaTarget):
        raise UnsupportedError("only a processor's estimates can be fitted. Use a cpu target, or tune with `run`.")
    if not (path := fits.path_of(target.processor, target.isa)):
        raise PipelineError("there is no cache folder to keep a fit in. Set XDG_CACHE_HOME.")
    return path


def _inverted(values: Array) -> Array:
    """From constants to the terms in which estimates are nearly linear, and back."""
    return np.concatenate([1 / values[: len(RATES)], values[len(RATES) :]])


def _with_terms(target: Target, terms: Array) -> Target:
    values = (each and float(f"{np.clip(each, fits.LEAST, fits.MOST):.3g}") for each in _inverted(terms))
    return dataclasses.replace(target, fitted=tuple(each for each in zip(_NAMES, values, strict=True) if each[1]))


def _drawn(task: Task, target: Target) -> list[Schedule]:
    """The default is first."""
    space, packings = space_of(task, target), list(shortlist(task, target))
    near = [each for each in space if space.estimates[each] <= _WITHIN * space.estimates[space.default]]
    templates = [next(each for each in packings if each.template == other.template) for other in packings]
    random.Random(0).shuffle(near)
    return list(dict.fromkeys([*templates, *packings[: _SCHEDULES // 2], *near]))[:_SCHEDULES]


class _Probe:
    def __init__(self, network: Graph, target: Target) -> None:
        self.name, self._target = network.name, target
        self._plan = plan_for(open_model(network), {}, None, None, None, Passes(), target)

    def defaults(self, target: Target) -> Functions:
        return {key: build_function(task, target) for key, task in self._plan.tasks.items()}

    def race(self, sets: Sequence[Functions]) -> list[Times]:
        call = ModelCall(Programs(self._plan, self._target), self._plan.workload.timed[0], 0, {})
        return race(list(map(call.program, sets)), call.inputs, _SECONDS, Executable.profile)

    def observe(self, nudged: Sequence[Target], nudges: Array) -> Iterator[Observed]:
        """Each of the targets has one term raised, by its nudge."""
        plan, target, defaults = self._plan, self._target, self.defaults(self._target)
        cycles = {key: plan.counts[key] * min(shortlist(task, target).values()) for key, task in plan.tasks.items()}
        large = (key for key in cycles if cycles[key] >= _LEAST_SHARE * sum(cycles.values()))
        drawn = {key: _drawn(plan.tasks[key], target) for key in large}
        sets = [
            {**defaults, **{key: build_function(plan.tasks[key], target, x[at % len(x)]) for key, x in drawn.items()}}
            for at in range(_SCHEDULES)
        ]
        steps, owners = np.array([each.calm[0] for each in self.race(sets)]), np.array([x.task for x in plan.steps])
        for key, schedules in drawn.items():
            spaces = (space_of(plan.tasks[key], each) for each in (target, *nudged))
            first, *others = (np.array([space.estimates[each] for each in schedules]) for space in spaces)
            ms = steps[: len(schedules), owners == key].sum(axis=1)
            yield Observed(ms[0] / steps[0].sum(), ms, first, (np.array(others) - first) / nudges[:, None])
