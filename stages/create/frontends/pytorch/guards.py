"""What a trace has taken for granted of its inputs' sizes.

A trace follows one way through the module's Python, so its graph is right only for sizes that go the same way. ONNX
has no place for that. A guard here is a Python expression, in which `n[2][1]` is dimension 1 of the third leaf.
"""

from __future__ import annotations

import ast
import functools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from types import CodeType, SimpleNamespace
from typing import Any

from stages.errors import UnsupportedError
from stages.ir.graph import Shape
from stages.ir.sizes import Truth, differs, indicator, larger, negated, same, smaller

_SIZE = re.compile(r"n\[(\d+)\]\[(\d+)\]")
_SOURCE = re.compile(r"(L(?:\[[^]]+\]|\.(?!size\(|stride\(|storage_offset\()\w+)+)(?:\.size\(\)\[(\d+)\])?")
_NAMES = {
    "same": same,
    "differs": differs,
    "Not": negated,
    "And": lambda *truths: sum(map(indicator, truths)) >= len(truths),
    "Or": lambda *truths: sum(map(indicator, truths)) >= 1,
    "min": lambda *sizes: functools.reduce(smaller, sizes),
    "max": lambda *sizes: functools.reduce(larger, sizes),
    "math": math,
    "torch": SimpleNamespace(sym_float=float, _sym_sqrt=math.sqrt),
}


class _ForOpenSizes(ast.NodeTransformer):
    """Python's `==`, `and`, `or` and `not` need an answer, which open sizes cannot give."""

    def visit(self, node: ast.AST) -> Any:
        match node := self.generic_visit(node):
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as op], [right]):
                name, operands = "same" if isinstance(op, ast.Eq) else "differs", [left, right]
            case ast.BoolOp(joint, operands):
                name = type(joint).__name__
            case ast.UnaryOp(ast.Not(), operand):
                name, operands = "Not", [operand]
            case _:
                return node
        return ast.Call(ast.Name(name, ast.Load()), operands, [])


@functools.lru_cache(maxsize=1024)
def _code(guard: str) -> CodeType:
    return compile(ast.fix_missing_locations(_ForOpenSizes().visit(ast.parse(guard, mode="eval"))), "guard", "eval")


def truth(guard: str, shapes: Sequence[Shape]) -> Truth:
    """The shapes may be open."""
    try:
        return eval(_code(guard), _NAMES, {"n": shapes})
    except ZeroDivisionError:
        return False


def axes_of(guard: str) -> set[tuple[int, int]]:
    return {(int(leaf), int(axis)) for leaf, axis in _SIZE.findall(guard)}


def spelt(guard: str, names: Sequence[str]) -> str:
    return _SIZE.sub(lambda found: f"{names[int(found[1])]}.shape[{found[2]}]", guard)


def guards_of(program: Any, traced: Sequence[Any], arguments: Mapping[str, Any]) -> list[str]:
    """`traced` are the program's stand-ins for its leaves. `arguments` hold each leaf's number in its place."""

    def numbered(found: re.Match[str]) -> str:
        try:
            return f"n[{int(eval(found[1], {'L': arguments}))}][{found[2] or 0}]"
        except (LookupError, AttributeError, TypeError):
            raise UnsupportedError(f"the program has a condition on {found[1]}, which is no input of it.") from None

    # The graph does not depend on how tensors lie in memory, and the inputs' dtypes and ranks are checked elsewhere.
    on_sizes = (each for each in program._guards_code if not re.search(r"\.(stride|storage_offset)\(", each))
    guards = [_SOURCE.sub(numbered, each) for each in on_sizes]
    symbols: dict[str, str] = {}
    for number, leaf in enumerate(traced):
        for axis, size in enumerate(getattr(leaf, "shape", (leaf,))):
            if str(size).isdigit():
                guards.append(f"n[{number}][{axis}] == {size}")
            else:
                symbols.setdefault(str(size), f"n[{number}][{axis}]")
    for symbol, bounds in program.range_constraints.items():
        if size := symbols.get(str(symbol)):
            guards += [f"{size} >= {bounds.lower}"] if bounds.lower > 2 else []  # PyTorch says 2 for no limit
            guards += [f"{size} <= {bounds.upper}"] if bounds.upper.is_Integer else []
    guards += (f"1 != {symbols[size]}" for size in _squeezed(program) if size in symbols)
    return list(dict.fromkeys(guards))


def kept_from_one(guard: str) -> tuple[int, int] | None:
    """The leaf and the axis, if the guard is one of PyTorch's own that only rules out a size of 1."""
    forms = rf"{_SIZE.pattern} (?:> 1|!= 1|>= 2)|\((?P<stride>\d+)\*{_SIZE.pattern}\) != (?P=stride)"
    return axes_of(guard).pop() if re.fullmatch(forms, guard) else None


def _squeezed(program: Any) -> Iterator[str]:
    """A trace keeps an open dimension that is squeezed, where PyTorch drops it if it is 1."""
    for node in program.graph.nodes:
        if re.match(r"aten\.squeeze_?\.", str(node.target)) and (shape := node.args[0].meta["val"].shape):
            axes = node.args[1] if len(node.args) > 1 else range(len(shape))
            yield from (str(shape[axis]) for axis in ([axes] if isinstance(axes, int) else axes))
