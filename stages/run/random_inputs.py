"""Seeded data for a graph's inputs, valid for how each is used."""

from __future__ import annotations

import itertools
import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from stages.host.system import require_memory
from stages.ir.dtypes import Array, DType
from stages.ir.graph import Graph, Node, Shape, TensorType
from stages.ir.operators import OPERATORS, is_map, reduction_length
from stages.ir.operators.operator import Domain
from stages.ir.scalar.index import ceil_div
from stages.run.arrays import some_inputs
from stages.run.fitting import fitted, is_narrow

_KEEP_VALUES = ("identity", "cast", "select", "maximum", "minimum", "abs")
# Over a whole range of integers, these would nearly always give one answer, or overflow.
_OF_FEW_VALUES = ("equal", "not_equal", "pow", "range")
_PICKING = ("max_pool", "reduce_max", "reduce_min", "argmax", "argmin")
_FEW = 8  # the size of such integers
_AT_EACH_END = 1 / 8  # of the other integers
_WILD_SHARE = 1 / 256  # of the blocks of a weight
_FEWEST_WILD = 16


@dataclass(frozen=True)
class _Beyond:
    """Values on one side of an edge."""

    edge: float = 0
    sign: int = 1

    def negated(self) -> _Beyond:
        return _Beyond(-self.edge, -self.sign)

    def before_adding(self, term: float) -> _Beyond:
        """A term that leads away from the edge moves nothing, so the values stay of order 1."""
        return _Beyond(self.edge - term, self.sign) if -math.inf < term * self.sign < 0 else self


_EDGES = {Domain.POSITIVE: _Beyond(), Domain.ABOVE_ONE: _Beyond(1)}
_SMALL = 0.25  # of the usual size, which leaves room for adding two such values


@dataclass
class _Use:
    small: bool = False  # so that it lies within 1 of 0, or of the edge that it is beyond
    beyond: _Beyond | None = None
    below: int | None = None  # an index into so many elements
    is_index: bool = False  # so that `below` is a must
    is_count: bool = False  # from which a constant is taken to give an index
    is_mask: bool = False  # that is summed to such a count, so that all of it should be set
    is_few: bool = False  # an integer that is compared, divides, or may become a size
    turns_float: bool = False  # with no scale, so that an integer beyond a byte would swamp the floats that it meets
    is_zero_point: bool = False  # or any other offset that many elements share
    is_read: bool = False
    rivals: int = 1  # of which only the greatest or the least is kept
    is_packed: bool = False  # several weights to a byte
    terms: int = 1  # a weight in sums of so many products
    definite: bool = False
    factors: int = 0  # in products of so many
    reach: int = 0  # boxes in an image of so many pixels each way


def fill_arguments(graph: Graph, seed: int, given: Mapping[str, npt.ArrayLike] | None = None) -> dict[str, Array]:
    """An array for every input: the one given, or else one that is drawn from the seed and the name."""
    arrays, uses = some_inputs(graph, given or {}), _uses(graph)
    require_memory(sum(graph.types[name].nbytes for name in graph.inputs if name not in arrays), "the model's input")
    # Unlike a task, a model has its own weights and scales, and its wide integers may count anything.
    has_weights = any(graph.types[name].rank for name in graph.constants)
    is_model = has_weights or any(OPERATORS[node.op].is_control for node in graph.nodes)
    for name in graph.inputs:
        uses[name].is_few |= is_model and not is_narrow(graph.types[name].dtype)
    filled = {
        name: arrays[name]
        if name in arrays
        else _random(np.random.default_rng([seed, zlib.crc32(name.encode())]), graph.types[name], uses[name])
        for name in graph.inputs
    }
    if is_model:
        return filled
    drawn = [name for name in graph.inputs if name not in arrays]
    scalable = [name for name in drawn if _is_scalable(graph.types[name].dtype, uses[name])]
    return fitted(graph, filled, scalable, movable=[name for name in scalable if not uses[name].beyond])


def _is_scalable(dtype: DType, use: _Use) -> bool:
    is_bound = use.small or use.definite or use.factors or use.reach or (use.beyond and use.beyond.edge)
    is_counted = use.below is not None or use.is_mask or (use.is_few and dtype.is_integer)
    return not (is_bound or is_counted or is_narrow(dtype) or dtype is DType.BOOL)


def _uses(graph: Graph) -> dict[str, _Use]:
    """Demands travel back from the operator that makes them, to every input that the operand is computed from."""
    uses, declared = {name: _Use() for name in graph.types}, graph.types
    graph = graph.given(lambda each: each.typical) if graph.inner else graph
    for node in reversed(graph.nodes):
        operator, result = OPERATORS[node.op], uses[node.output]
        for number, name in enumerate(node.inputs):
            use, domain = uses[name], operator.domains.get(number)
            limits = [use.below, result.below if is_map(node) else None]
            computes_index = result.is_index and (is_map(node) or graph.types[name].dtype.is_integer)
            use.is_index |= domain is Domain.INDEX or computes_index
            if computes_index and not operator.element and node.op not in _KEEP_VALUES:
                limits.append(1)  # arithmetic could take anything but 0 out of range
            is_lessened = node.op == "sub" and node.inputs[1] in graph.constants
            use.is_count |= (computes_index and is_lessened) or (result.is_count and is_map(node))
            use.is_mask |= (result.is_count and node.op == "reduce_sum") or (result.is_mask and node.op in _KEEP_VALUES)
            if domain is Domain.FEW:
                limits[1] = 4
            elif domain is Domain.INDEX:
                types = (declared[each].given(lambda _: 1) for each in node.inputs)  # data may make a size small
                limits[1] = operator.index_limit(*types, **node.attrs)
            elif domain is Domain.FACTOR:
                use.factors = reduction_length(graph, node)
            elif domain is Domain.CODES:
                use.is_packed = True
            elif domain is Domain.STEP:
                codes = operator.index_limit(*(graph.types[each] for each in node.inputs), **node.attrs)
                use.terms = reduction_length(graph, node) * codes**2 // 6  # the variance of a difference of two
            elif domain is Domain.BOXES:
                use.reach = min(graph.types[node.inputs[0]].shape[1:3])
            elif domain is Domain.SHIFT:
                limits[1] = 8 * graph.types[name].dtype.itemsize
            elif domain in _EDGES:
                use.beyond = use.beyond or _EDGES[domain]
            elif result.beyond:
                use.beyond = use.beyond or _of_operand(graph, node, number, result.beyond)
            use.small |= domain is Domain.UNIT or result.small
            use.below = min((limit for limit in limits if limit is not None), default=None)
            use.definite |= domain is Domain.DEFINITE or (result.definite and is_map(node))
            use.factors = use.factors or result.factors * is_map(node)
            _note_integer_use(graph, node, number, use, result)
            if operator.element:
                use.terms = max(use.terms, result.terms)
            elif number == 1 and not is_map(node):
                use.terms = max(use.terms, reduction_length(graph, node))
    return uses


def _note_integer_use(graph: Graph, node: Node, number: int, use: _Use, result: _Use) -> None:
    operator, (operand, output) = OPERATORS[node.op], (graph.types[each] for each in (node.inputs[number], node.output))
    use.is_read = True
    use.is_few |= operator.is_control or result.is_few
    if operand.dtype.is_integer:
        use.is_few |= node.op in _OF_FEW_VALUES or operator.domains.get(number) is Domain.POSITIVE
        use.is_few |= node.op == "cast" and output.dtype is DType.BOOL
    use.rivals = max(use.rivals, reduction_length(graph, node) if node.op in _PICKING else result.rivals * is_map(node))
    is_scaled = is_narrow(operand.dtype) and (node.op == "dequantize" or "into" in node.attrs)
    use.turns_float |= (output.dtype.is_float or result.turns_float) and not is_scaled
    use.is_zero_point |= node.op in ("quantize", "dequantize") and number == 2
    use.is_zero_point |= node.op in ("add", "sub") and operand.size == 1 < output.size
    use.is_zero_point |= result.is_zero_point and node.op != "quantize" and is_map(node)


def _of_operand(graph: Graph, node: Node, number: int, result: _Beyond) -> _Beyond:
    """Where an operand must lie for the node's result to lie as demanded."""
    constant = graph.constants.get(node.inputs[0 if number else -1])
    other = float(constant.item()) if constant is not None and constant.size == 1 else 0
    match node.op, number:
        case "neg", _:
            return result.negated()
        case "add", _:
            return result.before_adding(other)
        case "sub", 0:
            return result.before_adding(-other)
        case "sub", 1:
            return result.before_adding(other).negated()
        case "mul" | "div", _ if other < 0:
            return result.negated()
        case "mul" | "matmul" | "conv", 1 if constant is None:
            return _Beyond()  # the first operand carries the sign
    return result


def _random(random: np.random.Generator, type: TensorType, use: _Use) -> Array:
    if use.is_mask:
        return np.ones(type.shape, type.dtype.numpy)
    if type.dtype is DType.BOOL:
        return np.asarray(random.random(type.shape) < 0.5)
    if use.below is not None:
        hi = type.dtype.limits[1]
        return np.asarray(random.integers(0, max(1, int(min(use.below, hi))), type.shape)).astype(type.dtype.numpy)
    if type.dtype.is_integer:
        return np.asarray(_integers(random, type, use), type.dtype.numpy)
    values: Array = np.asarray(random.random(type.shape, dtype=np.float32))
    # Of order 1. Weights are scaled as trained ones are, so that sums of products are of order 1 too.
    size = _SMALL if use.small else 1
    if use.definite and type.rank >= 2 and type.shape[-1] == type.shape[-2]:
        # The random part's eigenvalues stay within about 0.5 of zero, and the diagonal lifts them all.
        values = (values + values.mT - 1) / (2 * max(type.shape[-1], 1) ** 0.5) + 1.5 * np.eye(type.shape[-1])
    elif use.reach:
        centres, sizes = values[..., :2], values[..., 2:] / 3
        values = use.reach * np.concatenate([centres - sizes / 2, centres + sizes / 2], -1)
    elif use.factors:
        values = np.exp((values - 0.5) / use.factors**0.5)
    elif use.beyond:
        values = use.beyond.edge + use.beyond.sign * size * (values + 0.5) / use.terms
    else:
        values = (values - 0.5) * (size * (12 / use.terms) ** 0.5)
    return np.asarray(values).astype(type.dtype.numpy, copy=False)


def _integers(random: np.random.Generator, type: TensorType, use: _Use) -> Array:
    """From the whole range where that is valid, since a kernel that saturates or mistakes a sign is right on few."""
    lo, hi = map(int, type.dtype.limits)
    lo = 1 if use.beyond else lo
    if use.is_few or not use.is_read or (use.turns_float and type.dtype.itemsize > 1):
        return np.asarray(random.integers(max(lo, -_FEW), _FEW + 1, type.shape, type.dtype.numpy))
    if is_narrow(type.dtype) and use.terms > 1 and not use.is_packed:
        return _weights(random, type, lo, hi)
    if is_narrow(type.dtype) and use.is_zero_point:  # at an end, it would have half of the results clamped
        return _near_the_middle(random, type.shape, lo, hi)
    return _with_ends(random, type, lo, hi, _AT_EACH_END / use.rivals)


def _with_ends(random: np.random.Generator, type: TensorType, lo: int, hi: int, share: float) -> Array:
    values = np.asarray(random.integers(lo, hi, type.shape, type.dtype.numpy, endpoint=True))
    chance = np.asarray(random.random(type.shape, np.float32))
    values[chance < share], values[chance > 1 - share] = lo, hi
    return values


def _near_the_middle(random: np.random.Generator, shape: Shape, lo: int, hi: int) -> Array:
    """Within a quarter of the range of it."""
    middle, eighth = (lo + hi + 1) // 2, (hi - lo + 1) // 8
    first, second = (random.integers(-eighth, eighth + 1, shape, np.int32) for _ in range(2))
    return np.asarray(middle + first + second)


def _weights(random: np.random.Generator, type: TensorType, lo: int, hi: int) -> Array:
    """Mild as trained ones are, since a kernel may take a slower way for large ones; but with a few wild blocks.

    A block has two elements along every axis, so that large weights are neighbours in a sum however that runs. Half of
    the blocks are all at one end of the range.
    """
    values = _near_the_middle(random, type.shape, lo, hi)
    grid = tuple(ceil_div(each, 2) for each in type.shape)
    blocks = math.prod(grid)
    count = max(int(blocks * _WILD_SHARE), min(_FEWEST_WILD, ceil_div(blocks, 2)))
    if not (type.rank and count):
        return values
    starts = np.unravel_index(random.choice(blocks, count, replace=False), grid)
    kinds = np.arange(count) % 4
    for corner in itertools.product(*(range(min(each, 2)) for each in type.shape)):
        at = (
            np.minimum(2 * start + step, size - 1) for start, step, size in zip(starts, corner, type.shape, strict=True)
        )
        values[tuple(at)] = np.select([kinds == 0, kinds == 1], [lo, hi], random.integers(lo, hi + 1, count))
    return values
