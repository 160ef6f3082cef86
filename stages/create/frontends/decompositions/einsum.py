"""Einstein summation as transpositions, sums and batched matrix products."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

from stages.create.builder import GraphBuilder
from stages.create.frontends.decompositions import compound
from stages.errors import PipelineError, quoted
from stages.ir.sizes import typical

_TERM = re.compile(r"([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)")
_MOST_OPERANDS = 64  # choosing their order takes the fourth power of this


@dataclass(frozen=True)
class _Term:
    tensor: str
    labels: tuple[str, ...]  # a letter, or for an axis under the ellipsis its distance from the last such


def einsum(emit: GraphBuilder, equation: str, operands: Sequence[str]) -> str:
    if len(operands) > _MOST_OPERANDS:
        _refuse(emit, equation, f"it has more than {_MOST_OPERANDS} operands")
    terms, output = _parse(emit, equation, operands)
    sizes: dict[str, int] = {}
    for term in terms:
        for label, extent in zip(term.labels, emit.type(term.tensor).shape, strict=True):
            if sizes.get(label, 1) == 1:
                sizes[label] = extent
            elif extent != 1 and not emit.agree([extent], [sizes[label]]):
                _refuse(emit, equation, f"the operands disagree on the size of an axis ({sizes[label]} and {extent})")
    dtype = emit.type(operands[0]).dtype
    if any(emit.type(each).dtype is not dtype for each in operands):
        raise emit.refusal("einsum", "the operands must have one dtype; cast them first", *operands)
    terms = [_without_repeats(emit, _without_ones(emit, term)) for term in terms]
    if _has_partial_results(terms, output):
        terms = [_Term(emit.widen(term.tensor), term.labels) for term in terms]
    while len(terms) > 1:
        # The pair with the smallest product goes first, which is what keeps a chain of matrices cheap.
        pairs = [(a, b) for a in range(len(terms)) for b in range(a + 1, len(terms))]
        a, b = min(pairs, key=lambda pair: math.prod(typical(sizes[each]) for each in _kept(terms, pair, output)))
        product = _multiply(emit, terms[a], terms[b], _kept(terms, (a, b), output), sizes)
        terms = [product, *(term for number, term in enumerate(terms) if number not in (a, b))]
    return emit.cast(_arranged(emit, _summed(emit, terms[0], set(output)), [[label] for label in output], sizes), dtype)


def _has_partial_results(terms: Sequence[_Term], output: Sequence[str]) -> bool:
    """Whether a product reads a sum or another product, which a half type could not hold."""
    return len(terms) > 2 or (len(terms) == 2 and not set(terms[0].labels) ^ set(terms[1].labels) <= set(output))


def _refuse(emit: GraphBuilder, equation: str, problem: str) -> NoReturn:
    raise PipelineError(f"{emit.origin or 'einsum'} cannot take the equation {quoted(equation)}: {problem}.")


def _parse(emit: GraphBuilder, equation: str, operands: Sequence[str]) -> tuple[list[_Term], list[str]]:
    left, arrow, right = equation.replace(" ", "").partition("->")
    matches = [match for text in (*left.split(","), right) if (match := _TERM.fullmatch(text))]
    if len(matches) != len(operands) + 1 or left.count(",") + 1 != len(operands):
        _refuse(
            emit,
            equation,
            f"it needs a term of letters, with at most one ellipsis, for each of {len(operands)} operands",
        )

    def labels(match: re.Match[str], hidden: int) -> list[str]:
        return [*match[1], *(map(str, range(hidden - 1, -1, -1)) if match[2] else ()), *match[3]]

    terms = []
    for match, operand in zip(matches, operands, strict=False):
        rank = emit.type(operand).rank
        terms.append(_Term(operand, tuple(labels(match, rank - len(match[1]) - len(match[3])))))
        if len(terms[-1].labels) != rank:
            _refuse(emit, equation, f"the term {match[0]} does not fit {emit.type(operand)}")
    counts = Counter(label for term in terms for label in term.labels)
    hidden = sorted((label for label in counts if label.isdigit()), key=int, reverse=True)
    once = sorted(label for label, count in counts.items() if count == 1 and label.isalpha())
    output = labels(matches[-1], len(hidden)) if arrow else [*hidden, *once]
    if len(set(output)) < len(output) or not counts.keys() >= set(output):
        _refuse(emit, equation, "each letter of the output must stand there once, and in an operand too")
    return terms, output


def _kept(terms: Sequence[_Term], pair: tuple[int, int], output: Sequence[str]) -> set[str]:
    """The labels of a pair that are still needed after its product."""
    elsewhere = {*output, *(label for number, term in enumerate(terms) if number not in pair for label in term.labels)}
    return elsewhere & {label for number in pair for label in terms[number].labels}


def _without_ones(emit: GraphBuilder, term: _Term) -> _Term:
    """An axis of size 1 broadcasts, which is the same as not having its label."""
    axes = [
        (label, extent) for label, extent in zip(term.labels, emit.type(term.tensor).shape, strict=True) if extent != 1
    ]
    return _Term(emit.reshape(term.tensor, [extent for _, extent in axes]), tuple(label for label, _ in axes))


def _without_repeats(emit: GraphBuilder, term: _Term) -> _Term:
    """A diagonal is every `size + 1`th element of its two axes taken as one."""
    while repeated := next((label for label in term.labels if term.labels.count(label) > 1), None):
        pair = [axis for axis, label in enumerate(term.labels) if label == repeated][:2]
        others = [axis for axis in range(len(term.labels)) if axis not in pair]
        moved = emit.transpose(term.tensor, others + pair)
        *shape, size, _ = emit.type(moved).shape
        slices = [*(slice(None) for _ in shape), slice(None, None, size + 1)]
        diagonal = compound.sliced(emit, emit.reshape(moved, (*shape, size * size)), slices)
        term = _Term(diagonal, (*(term.labels[axis] for axis in others), repeated))
    return term


def _summed(emit: GraphBuilder, term: _Term, kept: set[str]) -> _Term:
    if not (axes := [axis for axis, label in enumerate(term.labels) if label not in kept]):
        return term
    total = compound.reduce(emit, "reduce_sum", term.tensor, axes, keepdims=False)
    return _Term(total, tuple(label for label in term.labels if label in kept))


def _arranged(emit: GraphBuilder, term: _Term, axes: Sequence[Sequence[str]], sizes: dict[str, int]) -> str:
    """The term with one axis for each list of labels."""
    order = [term.labels.index(label) for labels in axes for label in labels if label in term.labels]
    return emit.reshape(emit.transpose(term.tensor, order), [math.prod(map(sizes.__getitem__, each)) for each in axes])


def _multiply(emit: GraphBuilder, a: _Term, b: _Term, kept: set[str], sizes: dict[str, int]) -> _Term:
    a, b = _summed(emit, a, kept | set(b.labels)), _summed(emit, b, kept | set(a.labels))
    batch = [label for label in a.labels if label in b.labels and label in kept]
    inner = [label for label in a.labels if label not in kept]
    rows, columns = ([each for each in this.labels if each not in other.labels] for this, other in ((a, b), (b, a)))
    left, right = _arranged(emit, a, (batch, rows, inner), sizes), _arranged(emit, b, (batch, inner, columns), sizes)
    product = compound.matmul(emit, left, right) if inner else emit("mul", left, right)
    labels = (*batch, *rows, *columns)
    return _Term(emit.reshape(product, [sizes[label] for label in labels]), labels)
