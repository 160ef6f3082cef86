"""Converters for branches and loops."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from stages.create import regions
from stages.create.frontends.blueprint import ValuesNeededError, is_known, known_sizes
from stages.create.frontends.decompositions import arranging
from stages.create.frontends.onnx import unrolling
from stages.create.frontends.onnx.op import Converter, OnnxOp, Stack, Value
from stages.create.frontends.onnx.packing import Packer, stacked_on
from stages.create.reading import require_true
from stages.create.regions import Turn, UnlikeError
from stages.errors import PipelineError, UnsupportedError, quoted
from stages.ir.dtypes import DType
from stages.ir.scalar.index import LARGEST_SYMBOL
from stages.ir.sizes import Condition, larger, surely

_Way: TypeAlias = Callable[[], Sequence[Value]]
_SIDES = {True: "then_branch", False: "else_branch"}
_WORTH_UNROLLING = 2000  # operators, if that makes a loop's results as large in every call


def _if(call: OnnxOp) -> Sequence[Value]:
    emit, condition = call.emit, call.emit.reshape(call.input(), ())
    call.attr("then_branch"), call.attr("else_branch")
    truth = None if (known := emit.open_value(condition, branches=True)) is None else known.item()
    truth = emit.assumptions.settled(truth) if emit.assumptions else truth
    forks = emit.assumptions and emit.assumptions.forks and not emit.is_inner(truth)
    if truth is not None and (forks or not isinstance(truth, Condition)):
        return call.run(_SIDES[emit.choose(truth)])
    if truth is None and is_known(emit, condition):
        return call.run(_SIDES[unrolling.holds(call, condition)])
    if not emit.assumptions:
        return _selected(call, condition)
    if flags := _flags(call, condition):
        raise ValuesNeededError(f"{call.label} depends on {', '.join(map(quoted, flags))}.", flags)
    undo, is_data = emit.checkpoint(), truth is None and not emit.is_shape_arithmetic(condition)
    try:
        return _branched(call, condition, packs=is_data or emit.is_inner(truth))
    except UnlikeError as error:
        undo()
        if is_data:
            raise error
    return call.run(_SIDES[unrolling.holds(call, condition) if truth is None else call.chooses_rank(truth)])


def _flags(call: OnnxOp, condition: str) -> list[str]:
    """Inputs that switch a model with open sizes. Each side then gets an import of its own, with its own equations."""
    emit, node = call.emit, call.emit.producers.get(call.input())
    if not (emit.assumptions and emit.assumptions.takes_flags and emit.is_shape_arithmetic(condition)):
        return []
    types = {name: emit.type(name) for name in emit.sources(condition)}
    is_compared = node is not None and node.op == "equal"
    are_flags = all(
        type.size == 1 and (type.dtype is DType.BOOL or (is_compared and type.dtype.is_integer))
        for type in types.values()
    )
    return [name for name in types if are_flags and name not in emit.assumptions.scalars]


def _selected(call: OnnxOp, condition: str) -> Sequence[Value]:
    """Without control. A flag is worth a graph for each of its values, but a condition on data needs both sides."""
    emit, types = call.emit, [call.emit.type(name) for name in call.emit.sources(condition)]
    if any(type.size != 1 or type.dtype.is_float for type in types):
        pairs = list(zip(call.tensors(call.run(_SIDES[True])), call.tensors(call.run(_SIDES[False])), strict=True))
        if all(emit.type(a) == emit.type(b) for a, b in pairs):
            return [emit("select", condition, a, b) for a, b in pairs]
        if any(type.dtype.is_float for type in types):
            call.unsupported("sides of different shapes on a GPU")
    return call.run(_SIDES[unrolling.holds(call, condition)])


class _Impossible(Exception):
    """One side of a branch cannot take its operands, as the model may well know."""

    def __init__(self, side: bool, cause: PipelineError) -> None:
        self.side, self.cause = side, cause


def _branched(call: OnnxOp, condition: str, packs: bool) -> Sequence[Value]:
    """Sequences are handed on item by item, unless their lengths differ or are open. Those it `packs`, or refuses."""
    emit, undo, packer, packed = call.emit, call.emit.checkpoint(), Packer(call), set[int]()
    lengths: dict[bool, list[int | None]] = {}

    def side(taken: bool) -> list[str]:
        try:
            values = call.run(_SIDES[taken])
        except PipelineError as error:
            raise error if isinstance(error, UnsupportedError) else _Impossible(taken, error) from None
        values = [packer.pack(at, each) if at in packed else each for at, each in enumerate(values)]
        lengths[taken] = [None if isinstance(each, str) else len(each) for each in values]
        for at, (each, length, first) in enumerate(zip(values, lengths[taken], lengths[True], strict=True)):
            if length != first or any(isinstance(x, Stack) for x in each):
                if not packs or None in (length, first):
                    raise UnlikeError(
                        f"{call.label} has sides whose sequences differ in length, which is not supported."
                    )
                packed.add(at)
                packer.again()
        return [x for each in values for x in ([each] if isinstance(each, str) else each)]

    try:
        results = iter(packer.settled(lambda: regions.branch(emit, condition, lambda: side(True), lambda: side(False))))
    except _Impossible as impossible:
        undo()
        other = emit("bitwise_not", condition) if impossible.side else condition
        require_true(emit, other, f"took a side that cannot run: {str(impossible.cause).partition('. ')[0]}")
        return call.run(_SIDES[not impossible.side])
    made = [next(results) if length is None else tuple(itertools.islice(results, length)) for length in lengths[True]]
    return [packer.unpack(at, str(each)) if at in packed else each for at, each in enumerate(made)]


def _looped_or_unrolled(call: OnnxOp, looped: _Way, unrolled: _Way, last_resort: _Way | None = None) -> Sequence[Value]:
    if not call.emit.assumptions:
        return unrolled()
    undo, errors = call.emit.checkpoint(), list[UnsupportedError]()
    for way in filter(None, (looped, unrolled, last_resort)):
        try:
            return way()
        except UnsupportedError as error:
            undo()
            errors.append(error)
    raise next((each for each in errors if isinstance(each, ValuesNeededError)), errors[-1 if last_resort else 0])


def _loop(call: OnnxOp) -> Sequence[Value]:
    emit = call.emit
    call.attr("body")

    def has_inner_sizes(results: Sequence[Value]) -> bool:
        return any(emit.is_inner(emit.type(x).shape) for x in results if isinstance(x, str))

    def carrying() -> Sequence[Value]:
        packer = Packer(call)
        return packer.settled(lambda: _while(call, packer))

    undo, has_sequences = emit.checkpoint(), any(isinstance(each, tuple) for each in call.operands)
    results = _looped_or_unrolled(
        call, lambda: _while(call), lambda: unrolling.loop(call), carrying if has_sequences else None
    )
    if has_inner_sizes(results):
        redo = emit.checkpoint()
        undo()
        with contextlib.suppress(PipelineError):
            if not has_inner_sizes(fixed := unrolling.loop(call, _WORTH_UNROLLING)):
                return fixed
        redo()
    return results


def _while(call: OnnxOp, packer: Packer | None = None) -> Sequence[Value]:
    """The number of the turn is carried like any other value.

    What each turn appends to a sequence is a row. With a `packer`, the whole sequence is carried instead.
    """
    emit, state = call.emit, [call.malformed("lacks a value") if each is None else each for each in call.operands[2:]]

    def packed(at: int, value: Value) -> str:
        return packer.pack(at, value) if packer and isinstance(state[at], tuple) else call.tensors([value])[0]

    def unpacked(at: int, tensor: str) -> Value:
        return packer.unpack(at, tensor) if packer and isinstance(state[at], tuple) else tensor

    tensors = {at: packed(at, each) for at, each in enumerate(state) if packer or isinstance(each, str)}
    appends = list[int]()
    limit, condition = (each and emit.reshape(each, ()) for each in (call.optional(0), call.optional(1)))
    always, zero = emit.constant(np.array(True)), emit.constant(np.zeros((), np.int64))
    limit, is_counted = limit and emit.cast(limit, DType.INT64), [False]

    def is_true(flag: str) -> bool:
        return emit.is_constant(flag) and bool(emit.value(flag))

    def goes(turn: str, flag: str) -> str:
        if not limit:
            return flag
        return emit("less", turn, limit) if is_true(flag) else emit("bitwise_and", emit("less", turn, limit), flag)

    def body(values: Sequence[str]) -> Turn:
        turn, carried = values[0], {at: unpacked(at, x) for at, x in zip(tensors, values[1:], strict=True)}
        given: list[Value] = [carried.get(at, (Stack(),)) for at in range(len(state))]
        flag, *results = call.run("body", [turn, always, *given])  # which runs only while the condition holds
        appends[:] = [at for at in range(len(state)) if at not in tensors and results[at] != given[at]]
        rows = [*(_appended(call, results[at]) for at in appends), *call.tensors(results[len(state) :])]
        flag = emit.reshape(call.tensors([flag])[0], ()) if condition else always
        is_counted[0], turn = is_true(flag) and is_true(condition or always), emit("add", turn, emit.scalar(1, turn))
        return Turn(goes(turn, flag), [turn, *(packed(at, results[at]) for at in tensors)], rows)

    def count() -> int | None:
        if not (limit and is_counted[0] and is_known(emit, limit)):
            return None
        (turns,) = known_sizes(emit, limit, call.label, "its count")
        return None if surely(turns >= LARGEST_SYMBOL) else larger(turns, 0)

    made = iter(regions.loop(emit, goes(zero, condition or always), [zero, *tensors.values()], body, count)[1:])
    last: dict[int, Value] = dict(enumerate(state)) | {at: unpacked(at, next(made)) for at in tensors}
    last |= {at: (*state[at], Stack(next(made))) for at in appends}
    return [*last.values(), *made]


def _appended(call: OnnxOp, sequence: Value) -> str:
    if isinstance(sequence, str) or len(sequence) != 2 or sequence[0] != "" or isinstance(sequence[1], Stack):
        call.unsupported("a sequence to which a turn does more than append one item")
    if call.emit.is_inner(call.emit.type(sequence[1]).shape):
        call.unsupported("a sequence whose items differ in shape")
    return sequence[1]


def _scan(call: OnnxOp) -> Sequence[str]:
    emit, count = call.emit, call.attr("num_scan_inputs")
    if not 0 < count <= len(call.operands):
        call.malformed(f"has {len(call.operands)} inputs, and cannot scan {count} of them")
    state, inputs = call.inputs[:-count], call.inputs[-count:]
    given = zip(
        inputs, call.attr("scan_input_axes", [0] * count), call.attr("scan_input_directions", [0] * count), strict=True
    )
    scanned = [(x, call.axis(axis, emit.type(x).rank), bool(back)) for x, axis, back in given]
    lengths = [emit.type(x).shape[axis] for x, axis, _ in scanned]
    if not all(emit.agree(lengths[:1], [each]) for each in lengths):
        call.malformed("scans inputs of different lengths")
    results = call.tensors(
        _looped_or_unrolled(
            call,
            lambda: scanned_in_a_loop(call, state, scanned, lengths[0]),
            lambda: unrolling.scan(call, state, scanned, lengths[0]),
        )
    )
    stacks = results[len(state) :]
    placing = (call.attr(name, [0] * len(stacks)) for name in ("scan_output_axes", "scan_output_directions"))
    return [*results[: len(state)], *(_placed(call, *each) for each in zip(stacks, *placing, strict=True))]


def scanned_in_a_loop(
    call: OnnxOp, state: Sequence[str], scanned: Sequence[tuple[str, int, bool]], length: int
) -> Sequence[str]:
    emit, zero, limit = call.emit, call.emit.constant(np.zeros((), np.int64)), call.emit.sizes([length], ())

    def body(values: Sequence[str]) -> Turn:
        turn, *carried = values
        following = emit("add", turn, emit.scalar(1, turn))
        rows = [
            emit("gather", x, emit("sub", limit, following) if back else turn, axis=axis) for x, axis, back in scanned
        ]
        results = call.tensors(call.run("body", [*carried, *rows]))
        return Turn(emit("less", following, limit), [following, *results[: len(carried)]], results[len(carried) :])

    return regions.loop(emit, emit("less", zero, limit), [zero, *state], body, lambda: length)[1:]


def _placed(call: OnnxOp, stack: str, axis: int, is_backwards: bool) -> str:
    axis = call.axis(axis, call.emit.type(stack).rank)
    return stacked_on(call, arranging.reverse(call.emit, stack, [0]) if is_backwards else stack, axis)


CONVERTERS: Mapping[str, Converter] = {"If": _if, "Loop": _loop, "Scan": _scan}
