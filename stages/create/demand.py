"""From the ranges and samples that a user gives, to calls that the model allows, and to a few that stand for all."""

from __future__ import annotations

import itertools
import math
import random
import warnings
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import numpy.typing as npt

from stages.create.frontends.blueprint import Blueprint
from stages.create.opening import open_graphs
from stages.errors import PipelineError, SizeWarning, quoted
from stages.ir.dtypes import Array, converted, holds_floats
from stages.ir.graph import Graph, Shape, Signature
from stages.ir.shapes import Dims, Shapes, narrow_shapes, ranges_of, require_mappings, spelt_size
from stages.ir.sizes import SizeNeededError, by_number, substituted, symbols_of
from stages.ir.workload import AWKWARD, WATCHED, Case, Workload, elements_of, standing_for

Samples: TypeAlias = Iterable[Mapping[str, npt.ArrayLike]]
_Axis: TypeAlias = tuple[str, int]  # of an input
_Values: TypeAlias = dict[int, int]  # by place among a call's sizes

_DRAWS = 48  # from ranges
_NEARBY, _FURTHEST = 16, 512  # steps from a size that the guards refuse


class Sample(dict[str, Array]):
    """A call's inputs, with what messages call it, such as its file."""

    label = ""


class Demand:
    """What is known of a model's calls. Samples say all; else each size in a range is taken to be equally likely.

    An open dimension with no range has its size in `given`. Failing that it is 1 if it is the first, or else typical.
    """

    def __init__(
        self,
        blueprint: Blueprint,
        shapes: Shapes | None,
        dims: Dims | None,
        given: Mapping[str, Array],
        samples: Samples | None,
    ) -> None:
        require_mappings(shapes=shapes, dims=dims)
        self._blueprint, shapes, dims = blueprint, shapes or {}, dims or {}
        declared = {name: each.shape for name, each in blueprint.inputs.items()}
        narrowed = narrow_shapes(declared, shapes, dims)
        self.inputs = {name: Signature(narrowed[name], each.dtype) for name, each in blueprint.inputs.items()}
        self._ranges, self._given = ranges_of(declared, shapes, dims), self._conformed(given, "the inputs")
        self.samples = [] if samples is None else self._listed(samples)
        ranged = {**dims, **shapes}.items()
        self.label = (
            f"{len(self.samples)} sample{'s' * (len(self.samples) != 1)}"
            if self.samples
            else ", ".join(f"{name}={text}" for name, each in ranged if ".." in (text := spelt_size(each)))
        )

    @property
    def is_open(self) -> bool:
        return any(each.is_open for each in self.inputs.values())

    def commonest(self) -> Mapping[str, Array]:
        """A sample with the shapes that most have."""
        shapes = [tuple(sample[name].shape for name in self.inputs) for sample in self.samples]
        return self.samples[shapes.index(Counter(shapes).most_common(1)[0][0])]

    def like(self, sample: Mapping[str, Array], graph: Graph) -> tuple[Case, ...]:
        """The samples that are served by the graph which was made for that one."""
        return tuple(
            Case((), 1.0, each, _label(each))
            for each in self.samples
            if all(each[name].shape == sample[name].shape for name in self.inputs)
            and all(np.array_equal(each[name], sample[name]) for name in graph.decided)
        )

    def graphs(self) -> list[Graph]:
        """As `compile` has them. Raises SizeNeededError if it has none."""
        try:
            return open_graphs(self._blueprint, self.inputs, {})
        except PipelineError as error:
            raise SizeNeededError(str(error).partition("\n")[0]) from None

    def calls(self, graphs: Sequence[Graph]) -> list[tuple[Graph, Case]]:
        """Each with the graph that serves it. Those with no share mark the ends of the ranges and their small sizes."""
        found, refusals = list[tuple[Graph, Case]](), list[str]()
        wanted = [(dict[_Axis, int](), 1.0, each) for each in self.samples] or [
            (*each, self._given) for each in draws(self._ranges)
        ]
        for drawn, share, given in wanted:
            attempts = [(graph, self._attempts(graph, drawn, given)) for graph in graphs]
            for graph, (sizes, problem) in _in_turn(attempts):
                if not problem:
                    found.append((graph, Case(sizes, share, _fitting(graph, sizes, given), _label(given))))
                    break
            else:
                refusals.append(next(self._attempts(graphs[0], drawn, given))[1] or "")
        if not any(case.share for _, case in found):
            raise PipelineError(
                f"the model's code for open sizes takes none of {self.label}: {refusals[0]}. Give sizes that fit it."
            )
        if guessed := self._guessed(*found[0]):
            _warn(f"{guessed} has no size or range, so a guess stands for it. Give it one, or give samples.")
        if refusals:
            _warn(f"some sizes of {self.label} are left out, since {refusals[-1]}.")
        return found

    def workload(self) -> tuple[Graph, Workload]:
        """Of the way through the model's branches that most calls take."""
        calls, shares = self.calls(self.graphs()), Counter[Graph]()
        for graph, case in calls:
            shares[graph] += round(case.share)
        ((graph, share),) = shares.most_common(1)
        if share < shares.total():
            _warn(
                f"the model branches on its sizes, and only the branch that {share / shares.total():.0%} of "
                f"{self.label} take is tuned. Tune again with the other sizes alone."
            )
        cases = [case for each, case in calls if each is graph]
        elements = elements_of(graph, {case.sizes for case in cases})
        timed, watched = standing_for({case: elements[case.sizes] for case in cases})
        probes = _probes(graph, watched[0] if watched else timed[0], timed)
        return graph, Workload(self.label, timed, watched, probes, tuple(cases) * bool(self.samples))

    def _guessed(self, graph: Graph, case: Case) -> str | None:
        """An open dimension that follows from nothing that is known, and is no batch of one."""
        axes = [(name, axis) for name in graph.inputs for axis in range(graph.types[name].rank)]
        known = (
            size
            for size, axis in zip(graph.sizes, axes, strict=False)
            if axis in self._ranges or axis[0] in self._given
        )
        settled = symbols_of(tuple(known))
        for at in (each.number for each in symbols_of(graph.sizes[: len(axes)]) if each not in settled):
            if not self.samples and case.sizes[at] != 1:
                return f"dimension {axes[at][1]} of {quoted(axes[at][0])}"
        return None

    def _listed(self, samples: Samples) -> list[dict[str, Array]]:
        is_listed = isinstance(samples, Iterable) and not isinstance(samples, Mapping | str | bytes)
        if not (listed := list(samples) if is_listed else []) or not all(isinstance(each, Mapping) for each in listed):
            raise PipelineError("samples must be a list of one or more calls, each a mapping from name to array.")
        labels = [each.label if isinstance(each, Sample) else f"sample {at}" for at, each in enumerate(listed)]
        whole = [Sample(self._given | self._conformed(each, label)) for label, each in zip(labels, listed, strict=True)]
        for label, sample in zip(labels, whole, strict=True):
            sample.label = label
            if lacking := [name for name in self.inputs if name not in sample]:
                raise PipelineError(f"{label} lacks the input {quoted(lacking[0])}. Give all in each sample.")
        return [*whole]

    def _conformed(self, given: Mapping[str, npt.ArrayLike], owner: str) -> dict[str, Array]:
        arrays = {}
        for name, value in given.items():
            if name == "arr_0" and len(self.inputs) == 1:  # what numpy.savez calls an array with no name
                (name,) = self.inputs
            if name not in self.inputs:
                listed = ", ".join(map(quoted, self.inputs)) or "none"
                raise PipelineError(f"in {owner}, the model has no input {quoted(str(name))}. It has: {listed}.")
            try:
                arrays[name] = _of_dtype(name, np.asarray(value), self.inputs[name])
                narrow_shapes({name: _nameless(self.inputs[name])}, {name: arrays[name].shape}, {})
            except (PipelineError, TypeError, ValueError, RuntimeError) as error:
                raise PipelineError(f"in {owner}, {error}") from None
        return arrays

    def _attempts(
        self, graph: Graph, drawn: Mapping[_Axis, int], given: Mapping[str, Array]
    ) -> Iterator[tuple[Shape, str | None]]:
        """Sizes ever further from those drawn, each with what the graph has against it."""
        axes = [(name, axis) for name in graph.inputs for axis in range(graph.types[name].rank)]
        wanted = {at: given[name].shape[axis] for at, (name, axis) in enumerate(axes) if name in given}
        for at, name in enumerate(graph.scalars, len(axes)):
            if name not in given or given[name].size != 1:
                raise PipelineError(
                    f"the value of {quoted(name)} decides a shape or a branch.\n"
                    f"Pass --input {name}=FILE.npy (in Python, inputs=)."
                )
            wanted[at] = int(given[name].item())
        ranged = {at: self._ranges[axis][1] for at, axis in enumerate(axes) if axis in drawn}
        # Data that was given for one call says nothing of the sizes that follow from a range.
        following = {each for at in ranged for each in symbols_of(graph.sizes[at])}
        wanted = {at: size for at, size in wanted.items() if not following.intersection(symbols_of(graph.sizes[at]))}
        allowed = {at: range(size, size + 1) for at, size in wanted.items()} | ranged
        wanted |= {at: drawn[axes[at]] for at in ranged}
        firsts = {at for at, (name, axis) in enumerate(axes) if axis == 0 and graph.types[name].rank > 1}
        labels = [*(f"dimension {axis} of {quoted(name)}" for name, axis in axes), *map(quoted, graph.scalars)]
        for ones in (firsts, set[int]()):
            values = _solved(graph, wanted, ones)
            for each in _near(graph, values, {each.number for each in following}):
                sizes = substituted(graph.sizes, by_number(each))
                stray = next((at for at in allowed if sizes[at] not in allowed[at]), None)
                yield (
                    sizes,
                    _refusal(graph, sizes) if stray is None else f"{labels[stray]} would have to be {sizes[stray]}",
                )


def draws(axes: Mapping[_Axis, tuple[Hashable, range]]) -> Iterator[tuple[dict[_Axis, int], float]]:
    """Evenly over each range, with a share of 1, and then a few with none. No seed bears on them, so runs resume."""
    ranges, dice = dict(axes.values()), random.Random(0)
    # Ranges that are one another's shifted, as a cache's length and a mask's are, go together.
    lowest_first = sorted(ranges.items(), key=lambda item: item[1][0])
    leaders = {
        variable: next((other for other, its in lowest_first if len(its) == len(each) and its[0] < each[0]), None)
        for variable, each in ranges.items()
    }
    ranges = {variable: each for variable, each in ranges.items() if leaders[variable] is None}
    if math.prod(map(len, ranges.values())) <= _DRAWS:
        columns = list(zip(*itertools.product(*ranges.values()), strict=True))
    else:
        spread = ([each[len(each) * (2 * at + 1) // (2 * _DRAWS)] for at in range(_DRAWS)] for each in ranges.values())
        columns = [tuple(dice.sample(each, _DRAWS)) for each in spread]
    rungs = [tuple(_rung(each, at / (WATCHED - 1)) for each in ranges.values()) for at in range(WATCHED)]
    for share, rows in ((1.0, list(zip(*columns, strict=True))), (0.0, rungs)):
        for row in rows:
            steps = {variable: each.index(size) for (variable, each), size in zip(ranges.items(), row, strict=True)}
            yield {axis: each[steps[leaders[variable] or variable]] for axis, (variable, each) in axes.items()}, share


def _label(given: Mapping[str, Array]) -> str:
    return given.label if isinstance(given, Sample) else ""


def _warn(message: str) -> None:
    warnings.warn(message, SizeWarning, stacklevel=1)


def _of_dtype(name: str, array: Array, signature: Signature) -> Array:
    """As a call would take it. Other engines convert nothing, and a benchmark should not time that."""
    dtype = signature.dtype
    if array.dtype == dtype.numpy or not array.size:
        return array.astype(dtype.numpy, copy=False)
    kinds = "biuf" if dtype.is_float else "biu" if dtype.is_integer else "b"
    if ("f" if holds_floats(array) else array.dtype.kind) not in kinds:
        raise PipelineError(f"{quoted(name)} must be {dtype}, and is {array.dtype.name}.")
    if not dtype.can_hold(array):
        raise PipelineError(f"{quoted(name)} has values that do not fit {dtype}.")
    return converted(array, dtype)


def _nameless(signature: Signature) -> list[int | None] | None:
    """A name proves nothing, so a sample may have two sizes under one."""
    return None if signature.shape is None else [each if isinstance(each, int) else None for each in signature.shape]


def _in_turn(
    attempts: Sequence[tuple[Graph, Iterator[tuple[Shape, str | None]]]],
) -> Iterator[tuple[Graph, tuple[Shape, str | None]]]:
    """So that sizes are moved only if no graph takes them as they are."""
    for row in itertools.zip_longest(*(each for _, each in attempts)):
        yield from ((graph, each) for (graph, _), each in zip(attempts, row, strict=True) if each)


def _rung(sizes: range, height: float) -> int:
    """On a ladder of equal ratios, from the first at 0 to the last at 1."""
    size = (sizes[0] + 1) ** (1 - height) * (sizes[-1] + 1) ** height - 1
    return sizes[min(round((size - sizes[0]) / sizes.step), len(sizes) - 1)]


def _solved(graph: Graph, wanted: _Values, ones: set[int]) -> _Values:
    """A value for each symbol. One with no wish of its own follows from that for a size which it is a term of."""
    guesses = {each.number: 1 if each.number in ones else each.typical for each in symbols_of(graph.sizes)}
    values = {number: wanted[number] for number in guesses if number in wanted}
    for at, size in wanted.items():
        if unknown := [each.number for each in symbols_of(graph.sizes[at]) if each.number not in values]:
            low, high = (substituted(graph.sizes[at], by_number(guesses | values | {unknown[-1]: x})) for x in (0, 1))
            values[unknown[-1]] = max((size - low) // ((high - low) or 1), 0)
    return guesses | values


def _near(graph: Graph, values: _Values, movable: set[int]) -> Iterator[_Values]:
    """Guards mostly ask for a least size, or for a multiple. Those to blame move together, and then one by one."""
    yield values
    failed = [each.condition.size for each in graph.first_guards if not each.condition.given(by_number(values))]
    blamed = {each.number for size in failed for each in symbols_of(size)} & movable or movable
    for moved in filter(None, (blamed, *({each} for each in sorted(blamed) if len(blamed) > 1))):
        furthest = min(_FURTHEST, _NEARBY + max(values[number] for number in moved) // 8)
        shifted = (
            values | {number: max(values[number] + step, 0) for number in moved}
            for distance in range(1, furthest)
            for step in (distance, -distance)
        )
        yield from itertools.islice(shifted, 2 * _NEARBY)
        for unit in (1 << power for power in range(1, 9)):
            for lift in (unit // 2, unit - 1, 0):  # to the nearest multiple, up, and down
                yield values | {number: (values[number] + lift) // unit * unit for number in moved}
        yield from shifted


def _refusal(graph: Graph, sizes: Shape) -> str | None:
    return next((each.problem for each in graph.first_guards if not each.condition.given(by_number(sizes))), None)


def _fitting(graph: Graph, sizes: Shape, given: Mapping[str, Array]) -> dict[str, Array]:
    types = {name: graph.types[name].given(by_number(sizes)) for name in given}
    return {name: array for name, array in given.items() if array.shape == types[name].shape}


def _probes(graph: Graph, low: Case, timed: Sequence[Case]) -> tuple[Case, ...]:
    """The smallest sizes above 0 that the guards allow, odd ones that all differ, and the user's own small ones."""
    scalars = {name: low.given[name] for name in graph.scalars}
    usual = {each.number: timed[-1].sizes[each.number] for each in symbols_of(graph.sizes)}
    free = sorted(number for number in usual if number < len(graph.sizes) - len(scalars))
    odd = {at: min(max(usual[at], 2), AWKWARD + 2 * (turn % 4)) | 1 for turn, at in enumerate(free)}
    ones = (usual | {at: min(size, max(usual[at], 1)) for at in free} for size in range(1, _FURTHEST))
    probes = [replace(low, share=0.0)]
    for candidates in (ones, _near(graph, usual | odd, set(free))):
        allowed = (substituted(graph.sizes, by_number(each)) for each in candidates if all(each[at] for at in free))
        if sizes := next((each for each in allowed if not _refusal(graph, each)), None):
            probes.append(Case(sizes, 0.0, scalars))
    return tuple(probes)
