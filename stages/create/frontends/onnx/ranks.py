"""A rank that data decides, as when `Squeeze` meets a count that may be 1.

A tensor has one rank. So the nodes that follow become the sides of a branch, up to where the ranks agree again.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections import ChainMap
from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING

import onnx

from stages.create import regions
from stages.create.frontends.onnx.bodies import reads
from stages.create.frontends.onnx.op import Value
from stages.errors import PipelineError
from stages.ir.dtypes import DType
from stages.ir.sizes import Condition, indicator

if TYPE_CHECKING:
    from stages.create.frontends.onnx.importer import Walk

_FURTHEST = 200  # nodes, within which the ranks must agree again
_PROBLEM = "meets a size from data at which its result has another rank, and the model's later tensors too"


def decided(walk: Walk, nodes: Sequence[onnx.NodeProto], needed: set[str], truth: Condition) -> list[onnx.NodeProto]:
    """The first of the nodes has a rank that depends on `truth`. Returns those that are still to be converted.

    If no branch will do, calls must be like the typical one.
    """
    emit, origin = walk.emit, walk.emit.origin
    usual = truth if truth.given(lambda each: each.typical) else ~truth
    if walk.rank_branches:
        undo, values = emit.checkpoint(), dict(walk.values)
        with contextlib.suppress(PipelineError):
            if count := _span(walk, nodes, needed, usual):
                return _branch(walk, nodes, count, needed, usual)
        undo()
        for name in walk.values.keys() - values.keys():
            del walk.values[name]
    emit.origin = origin
    emit.require(usual, _PROBLEM)
    return list(nodes)


def _side(walk: Walk, truth: Condition, rank_branches: int) -> Walk:
    walk.emit.require(truth, _PROBLEM)
    values = ChainMap[str, Value | None]({}, walk.values)
    return dataclasses.replace(walk, values=values, keeps_names=False, rank_branches=rank_branches)


def _following(nodes: Sequence[onnx.NodeProto]) -> Iterator[bool]:
    """Whether each depends on the first."""
    names = set(nodes[0].output)
    for node in nodes:
        if follows := node is nodes[0] or not names.isdisjoint(reads(node) - {""}):
            names.update(node.output)
        yield follows


def _handed_on(walk: Walk, nodes: Sequence[onnx.NodeProto]) -> Iterator[list[str]]:
    """After each of the nodes, the tensors that depend on the first and are still to be read."""
    last = {name: at for at, node in enumerate(nodes) for name in reads(node)} | dict.fromkeys(walk.wanted, len(nodes))
    alive = list[str]()
    for at, (node, follows) in enumerate(zip(nodes, _following(nodes), strict=True)):
        alive = [name for name in (*alive, *node.output[: None if follows else 0]) if name and last.get(name, 0) > at]
        yield alive


def _span(walk: Walk, nodes: Sequence[onnx.NodeProto], needed: set[str], usual: Condition) -> int:
    """How many of the nodes it takes, or 0. Sizes and constants are not handed on, since they would become data."""
    emit, undo, alive = walk.emit, walk.emit.checkpoint(), list(_handed_on(walk, nodes))

    def kinds(truth: Condition, most: int) -> Iterator[Hashable]:
        with emit.region(loops=False):
            side = _side(walk, truth, 0)
            for node, names in zip(nodes[:most], alive, strict=False):
                side.convert([node], needed)
                tensors = [x for name in names if isinstance(x := side.values[name], str)]
                is_data = len(tensors) == len(names) and not any(
                    emit.is_constant(x) or emit.follows_from_sizes(x) for x in tensors
                )
                yield tuple(emit.type(x).rank for x in tensors) if is_data else object()

    for most in (4, 32, _FURTHEST):
        found: list[list[Hashable]] = [[], []]
        for truth, each in zip((usual, ~usual), found, strict=True):
            with contextlib.suppress(PipelineError):
                each.extend(kinds(truth, most))
            undo()
        if count := next((at for at, (a, b) in enumerate(zip(*found, strict=False), 1) if a == b), 0):
            return count
        if min(map(len, found)) < most:
            break
    return 0


def _branch(
    walk: Walk, nodes: Sequence[onnx.NodeProto], count: int, needed: set[str], usual: Condition
) -> list[onnx.NodeProto]:
    """Of the nodes that lie between, those that the sides read come first. The rest wait, with doubts of their own."""
    emit, origin, names = walk.emit, walk.emit.origin, list(_handed_on(walk, nodes))[count - 1]
    before, within, after = (list[onnx.NodeProto]() for _ in range(3))
    read = set[str]()
    for node, follows in reversed(list(zip(nodes[:count], _following(nodes), strict=False))):
        part = within if follows else after if read.isdisjoint(node.output) else before
        part.insert(0, node)
        if part is not after:
            read |= reads(node) - {""}
    after += nodes[count:]
    dataclasses.replace(walk, wanted={*walk.wanted}.union(*map(reads, [*within, *after]))).convert(before, needed)

    def side(truth: Condition) -> list[str]:
        emit.origin = origin
        inner = dataclasses.replace(_side(walk, truth, walk.rank_branches - 1), wanted=names)
        inner.convert(within, needed)
        emit.origin = origin
        return [inner.tensor(name, origin) for name in names]

    emit.origin = origin
    condition = emit.cast(emit.sizes([indicator(usual)], ()), DType.BOOL)
    results = regions.branch(emit, condition, functools.partial(side, usual), functools.partial(side, ~usual))
    walk.values.update(zip(names, results, strict=True))
    return after
