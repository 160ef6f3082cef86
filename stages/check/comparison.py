"""When two results count as the same."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping

import numpy as np

from stages.check.intervals import is_discontinuous, output_intervals
from stages.errors import quoted
from stages.ir.dtypes import Array, DType, converted, holds_floats
from stages.ir.graph import Graph
from stages.ir.operators import contraction_of, reduction_length
from stages.ir.reference import reference, widened
from stages.ir.target import CudaTarget, Target

MODEL_TOLERANCE = 1e-4  # for a whole model's outputs

_FLOOR = {DType.FLOAT32: 3e-5, DType.FLOAT64: 1e-12}
_TF32_ERROR = 2 * 2.0**-10  # of a product whose operands are both cut to 10 bits


def tolerance(graph: Graph, target: Target | None = None) -> float:
    """For one task: the errors of its arithmetic, and of rounding to a half type if it makes one."""
    return _arithmetic_error(graph, target) + max(_half_epsilons(graph), default=0)


def model_tolerance(graph: Graph, target: Target | None = None) -> float:
    """For a whole model, whose every tensor of a half type may be rounded on its way to the next task."""
    return MODEL_TOLERANCE + math.hypot(*_half_epsilons(graph), *_tf32_errors(graph, target))


def _half_epsilons(graph: Graph) -> list[float]:
    return [dtype.epsilon for node in graph.nodes if (dtype := graph.types[node.output].dtype).is_half]


def _tf32_errors(graph: Graph, target: Target | None) -> list[float]:
    """One for each sum of float32 products, on a target that allows TF32."""
    nodes = graph.nodes if isinstance(target, CudaTarget) and target.tf32 else ()
    singles = (node for node in nodes if graph.types[node.output].dtype is DType.FLOAT32)
    return [_TF32_ERROR for node in singles if node.op == "attention" or contraction_of(graph, node)]


def _arithmetic_error(graph: Graph, target: Target | None) -> float:
    """That of the least precise dtype that it computes in, which grows with the root of its longest sum."""
    length = max((reduction_length(graph, node) for node in graph.nodes), default=1)
    dtypes = {type.dtype.compute for type in graph.types.values() if type.dtype.is_float}
    error = max((max(_FLOOR[each], 2 * math.sqrt(length) * each.epsilon) for each in dtypes), default=0)
    return error + math.hypot(*_tf32_errors(graph, target))


def _half_operand_errors(graph: Graph, target: Target | None) -> list[float]:
    """Tensor cores take halves, so an operand that the task computes in float32 is rounded first."""
    computed = {node.output for node in graph.nodes} if isinstance(target, CudaTarget) else set()
    sums = (node for node in graph.nodes if computed.intersection(node.inputs) and contraction_of(graph, node))
    return [dtype.epsilon for node in sums if (dtype := graph.types[node.output].dtype).is_half]


def needs_intervals(graph: Graph, target: Target | None = None) -> bool:
    """Also where operands are rounded: an epilogue such as tanh shrinks a sum's largest value, and not its error."""
    rounds = _tf32_errors(graph, target) or _half_operand_errors(graph, target)
    return is_discontinuous(graph) or bool(rounds and not contraction_of(graph, graph.nodes[-1]))


def task_intervals(graph: Graph, inputs: Mapping[str, Array], target: Target | None = None) -> dict[str, Array]:
    """What `mismatch` takes as `allowed`. It costs several times the reference, so ask only after a mismatch."""
    return output_intervals(graph, inputs, _arithmetic_error(graph, target) + sum(_half_operand_errors(graph, target)))


def task_mismatch(
    graph: Graph,
    inputs: Mapping[str, Array],
    actual: Mapping[str, Array],
    target: Target | None = None,
    shown: Callable[[Array], tuple[str, Array]] | None = None,
    least: float = 0.0,
    in_model: bool = False,
) -> str | None:
    """What is wrong with one task's output for these inputs, or None. The tolerance is at `least` that.

    Unlike drawn ones, the values `in_model` may cancel or overflow in any task. `shown` gives the output's name and
    layout.
    """
    (output,) = graph.outputs
    shown = shown or (lambda array: (output, array))
    (name, result), (_, truth) = shown(actual[output]), shown(reference(graph, inputs)[output])
    limit = max(tolerance(graph, target), least)
    problem = mismatch({name: result}, {name: truth}, limit)
    if not problem or not (in_model or needs_intervals(graph, target)):
        return problem
    allowed = np.stack([shown(each)[1] for each in task_intervals(graph, inputs, target)[output]])
    return mismatch({name: result}, {name: truth}, limit, {name: allowed})


def mismatch(
    actual: Mapping[str, Array],
    expected: Mapping[str, Array],
    tolerance: float,
    allowed: Mapping[str, Array] | None = None,
) -> str | None:
    """What is wrong with `actual`, or None.

    Floats may be off by `tolerance` times the largest finite expected value, or by a denormal, since kernels flush
    those to zero. Everything else must be equal, which includes where the NaNs and infinities are. `allowed` holds
    intervals of other values that count as expected too.
    """
    for name, truth in expected.items():
        result = actual[name]
        if result.shape != truth.shape:
            return f"{quoted(name)} has the shape {result.shape}, and should have {truth.shape}"
        wrong = _wrong(result, widened(truth), tolerance)
        if allowed:
            low, likely, high = allowed[name]
            nearest = np.fmin(np.fmax(widened(result), low), high)
            wrong = wrong & _wrong(result, likely, tolerance, truth) & _wrong(result, nearest, tolerance, truth)
        if wrong.any():
            at = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
            return (
                f"{quoted(name)} is wrong in {np.count_nonzero(wrong)} of {wrong.size} elements; "
                f"the first, at {list(at)}, is {result[at]} and should be {truth[at]}"
            )
    return None


def _wrong(result: Array, truth: Array, tolerance: float, scale: Array | None = None) -> Array:
    """`tolerance` is relative to the largest value of `scale`, by default of `truth`."""
    if not holds_floats(result):
        # A bool as its byte, because poison is neither true nor false.
        return np.asarray((result.view(np.uint8) if result.dtype.kind == "b" else result) != truth)
    dtype = DType.of(result.dtype)
    # float16's denormals are not flushed, but they are spaced more widely than its precision.
    least = 2.0**-24 if dtype is DType.FLOAT16 else float(np.finfo(dtype.compute.numpy).tiny)
    result = converted(result, dtype.compute)

    def within(largest: float) -> Array:
        return np.asarray(np.abs(result - truth) <= max(tolerance * largest, least))

    with np.errstate(all="ignore"):
        if scale is None and (largest := max(truth.max(initial=0), -truth.min(initial=0))) <= dtype.largest:
            return np.asarray(~within(largest))
        sizes = np.abs(truth if scale is None else scale)
        close = within(sizes.max(initial=0, where=sizes <= dtype.largest))
        same = (result == widened(converted(np.asarray(truth), dtype))) | (np.isnan(result) & np.isnan(truth))
        return np.asarray(~(close | same))
