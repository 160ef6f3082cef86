"""Expressions, indices and memory accesses of the kernel IR as CUDA C.

A GPU thread has no vector arithmetic, so a value is a name for each lane. What remains of a vector is the access
to memory, which is as wide as its address is provably aligned.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeAlias

from stages.build.cuda.primitives import literal, primitive, register_type, stored_type
from stages.build.kernel.halves import lowered_cast
from stages.build.kernel.nodes import Address, Buffer, Exchange, Load, Local, Memory, Pick, Tf32, forgetting, unwritten
from stages.ir.dtypes import DType
from stages.ir.scalar.expr import AnyLane, Call, Checked, Computed, Const, Expr, Guarded, IndexValue, Primitive
from stages.ir.scalar.index import Atom, Index, Lane, Least, Quotient, Remainder, greatest, least

Lanes: TypeAlias = Sequence[str]  # one name stands for every lane

_WIDEST_ACCESS = 16


def spread(value: Lanes, lanes: int) -> Lanes:
    return value if len(value) == lanes else [*value] * lanes


def index_type(index: Index) -> str:
    """Narrow if every partial sum fits."""
    reach = abs(index.offset) + sum(abs(weight) * max(-atom.lo, atom.hi) for atom, weight in index.terms.items())
    return "i32" if reach < 2**31 - 1 else "i64"


class Values:
    def __init__(self, leaves: Mapping[Expr, str], written: set[tuple[Memory, int]]) -> None:
        """`leaves` are the thread's number and the like."""
        self.lines: list[str] = []
        self.vars: dict[Atom, str] = {}
        self.multiples: dict[Atom, int] = {}  # what a bound index is known to be a multiple of
        self.locals: dict[Local, Lanes] = {}
        self.used: dict[tuple[Memory, int], None] = {}
        self._leaves, self._written = leaves, written
        self._depth, self._count = 1, 0
        self._mutable: set[str] = set()
        self._available: dict[tuple[str, str], str] = {}
        self._done: dict[Expr, Lanes] = {}
        self._mask: Lanes | None = None  # the lanes that may touch memory

    def line(self, text: str) -> None:
        self.lines.append("  " * self._depth + text)

    def name(self, prefix: str) -> str:
        self._count += 1
        return f"{prefix}{self._count}"

    @contextmanager
    def braces(self, opening: str) -> Iterator[None]:
        self.line(f"{opening} {{")
        self._depth += 1
        with forgetting(self._available), forgetting(self._done), forgetting(self.locals):
            yield
        self._depth -= 1
        self.line("}")

    def variables(self, dtype: DType, lanes: int) -> Lanes:
        names = [self.name("r") for _ in range(lanes)]
        self.line(f"{register_type(dtype)} {', '.join(names)};")
        self._mutable.update(names)
        return names

    def assign(self, names: Lanes, value: Lanes, dtype: DType) -> None:
        if len(names) > 1 and not set(names).isdisjoint(value):
            value = [self.let(register_type(dtype), each, [each]) for each in value]
        self.line(" ".join(f"{name} = {each};" for name, each in zip(names, spread(value, len(names)), strict=True)))

    def let(self, type: str, text: str, operands: Sequence[str] | None = ()) -> str:
        """A constant, which is reused unless one of its operands can change. None stands for such an operand."""
        if not (name := self._available.get((type, text))):
            self.line(f"const {type} {(name := self.name('v'))} = {text};")
            if operands is not None and self._mutable.isdisjoint(operands):
                self._available[type, text] = name
        return name

    def _each(self, type: str, text: Callable[..., str], *operands: Lanes) -> Lanes:
        lanes = max(map(len, operands))
        return [
            self.let(type, text(*lane), lane) for lane in zip(*(spread(each, lanes) for each in operands), strict=True)
        ]

    def statement(self) -> None:
        """Locals and memory may have changed since the last expression was written."""
        self._done.clear()

    def expr(self, root: Expr) -> Lanes:
        for expr in unwritten(root, self._done):
            self._done[expr] = self._write(expr)
        return self._done[root]

    def _write(self, expr: Expr) -> Lanes:
        type = register_type(expr.dtype)
        match expr:
            case Call(primitive=Primitive.CAST, arguments=(x,)) if steps := lowered_cast(x, expr.dtype, native=True):
                return self.expr(steps)
            case Call(primitive=which, arguments=arguments):
                operands, dtypes = [self._done[each] for each in arguments], (arguments[-1].dtype, expr.dtype)
                return self._each(type, lambda *lane: primitive(which, list(lane), *dtypes), *operands)
            case Load():
                return self._load(expr.buffer, expr.index)
            case Local():
                return self.locals[expr]
            case Const() if expr.dtype.is_half:
                return self.expr(Const(expr.value, expr.dtype.compute).cast(expr.dtype))
            case Const():
                return [literal(expr.value, expr.dtype)]
            case IndexValue():
                return [f"i64({each})" for each in self.index(expr.index)]
            case Pick():
                vector = spread(self.expr(expr.vector), expr.vector.lanes)
                return [vector[lane] for lane in expr.picked]
            case AnyLane():
                return [self.let(type, " || ".join(lanes := self.expr(expr.condition)), lanes)]
            case Guarded():
                return self._branch(expr) if expr.condition.lanes == 1 else self._blend(expr)
            case Checked():
                return self._checked(expr)
            case Exchange():
                value = f"{'i32' if expr.dtype.itemsize < 4 else type}({self.expr(expr.value)[0]})"
                return [self.let(type, f"__shfl_xor_sync(0xffffffff, {value}, {expr.distance})", None)]
            case Tf32():
                return self._each(type, "to_tf32({})".format, self.expr(expr.value))
            case Address():
                return [f"{self._base(expr.buffer)} + {self.index(expr.index)[0]}"]
        return [self._leaves[expr]]

    def _branch(self, expr: Guarded) -> Lanes:
        (condition,), result = self.expr(expr.condition), self.variables(expr.dtype, expr.lanes)
        for opening, value in ((f"if ({condition})", expr.then), ("else", expr.otherwise)):
            with self.braces(opening):
                self.assign(result, self.expr(value), expr.dtype)
        self._mutable.difference_update(result)
        return result

    def _blend(self, expr: Guarded) -> Lanes:
        condition, outer, branches = self.expr(expr.condition), self._mask, []
        for test, value in (("{} && {}", expr.then), ("!{} && {}", expr.otherwise)):
            self._mask = self._each("bool", test.format, condition, outer or ["true"])
            with forgetting(self._done):
                branches.append(self.expr(value))
        self._mask = outer
        return self._each(register_type(expr.dtype), "{} ? {} : {}".format, condition, *branches)

    def _checked(self, expr: Checked) -> Lanes:
        ok, value = self.expr(expr.ok), self.expr(expr.value)
        failed = self._each("bool", "!{} && {}".format, ok, self._mask or ["true"])
        self.line(f"if ({' || '.join(failed)}) *status = {expr.status};")
        return self._each(register_type(expr.dtype), "{} ? {} : 0".format, ok, value)

    def index(self, index: Index) -> Lanes:
        type, terms = index_type(index), list(index.terms.items())
        if not terms:
            return [str(index.offset)]

        def text(*atoms: str) -> str:
            wide = (f"i64({atom})" if type == "i64" else atom for atom in atoms)
            products = (
                atom if weight == 1 else f"{atom} * {weight}" for atom, (_, weight) in zip(wide, terms, strict=True)
            )
            return " + ".join([*products, *[str(index.offset)] * bool(index.offset)])

        atoms = [self._atom(atom) for atom, _ in terms]
        return (
            atoms[0] if [weight for _, weight in terms] == [1] and not index.offset else self._each(type, text, *atoms)
        )

    def _atom(self, atom: Atom) -> Lanes:
        type = index_type(Index({atom: 1}))
        match atom:
            case Lane(count):
                return list(map(str, range(count)))
            case Quotient(dividend, divisor) | Remainder(dividend, divisor):
                unsigned, sign = index_type(dividend).replace("i", "u"), "/" if isinstance(atom, Quotient) else "%"
                return self._each(type, f"{unsigned}({{}}) {sign} {divisor}u".format, self.index(dividend))
            case Least(left, right):
                return self._each(type, "{0} < {1} ? {0} : {1}".format, self.index(left), self.index(right))
            case Computed():
                return self._each(type, str, self.expr(atom.value))
        return [self.vars[atom]]

    def multiple(self, index: Index) -> int:
        """What the first lane's index is always a multiple of."""

        def of_atom(atom: Atom) -> int:
            if isinstance(atom, Least) and atom.lanes == 1:
                return math.gcd(self.multiple(atom.left), self.multiple(atom.right))
            return 0 if isinstance(atom, Lane) else self.multiples.get(atom, 1)

        return math.gcd(index.offset, *(weight * of_atom(atom) for atom, weight in index.terms.items()))

    def _base(self, buffer: Buffer) -> str:
        self.used[buffer.memory, buffer.place] = None
        constant = "const " * ((buffer.memory, buffer.place) not in self._written)
        return f"(({constant}{stored_type(buffer.dtype)}*){buffer_name(buffer.memory, buffer.place)})"

    def _accesses(self, buffer: Buffer, index: Index, may_widen: bool) -> tuple[int, list[str]]:
        """How many lanes each access moves, and the place that it names."""
        base, width = (
            self._base(buffer),
            math.gcd(index.lanes, self.multiple(index), _WIDEST_ACCESS // buffer.dtype.itemsize),
        )
        if width == 1 or index.lane_stride != 1 or not may_widen:
            return 1, [f"{base}[{each}]" for each in self.index(index)]
        first = Index({atom: weight for atom, weight in index.terms.items() if atom.lanes == 1}, index.offset)
        vector = f"{'const ' * ('const' in base)}Vector<{stored_type(buffer.dtype)}, {width}>"
        return width, [f"*({vector}*)({base} + {self.index(first + lane)[0]})" for lane in range(0, index.lanes, width)]

    def _load(self, buffer: Buffer, index: Index) -> Lanes:
        mask = self._mask if index.lo < 0 or index.hi >= buffer.size else None
        if mask and index.lanes == 1:
            index, mask = least(greatest(index, 0), buffer.size - 1), None
        type, operands = register_type(buffer.dtype), None if (buffer.memory, buffer.place) in self._written else ()
        width, places = self._accesses(buffer, index, may_widen=not mask)
        if width > 1:
            vectors = [self.let(f"Vector<{stored_type(buffer.dtype)}, {width}>", place, operands) for place in places]
            return [
                f"{vector}.lane[{lane}]" if type != "bool" else f"({vector}.lane[{lane}] != 0)"
                for vector in vectors
                for lane in range(width)
            ]
        if mask:
            places = [
                f"{lane} ? {place} : 0"
                for lane, place in zip(spread(mask, index.lanes), spread(places, index.lanes), strict=True)
            ]
        return [self.let(type, place, None if mask else operands) for place in places]

    def store(self, buffer: Buffer, index: Index, expr: Expr) -> None:
        value, type = spread(self.expr(expr), index.lanes), stored_type(buffer.dtype)
        width, places = self._accesses(buffer, index, may_widen=True)
        for number, place in enumerate(places):
            lanes = ", ".join(f"{type}({each})" for each in value[number * width : (number + 1) * width])
            self.line(f"{place} = {lanes};" if width == 1 else f"{place} = Vector<{type}, {width}>{{{{{lanes}}}}};")


def buffer_name(memory: Memory, place: int) -> str:
    return f"b{place}" if memory is Memory.ARGUMENT else f"{memory.name.lower()}{place}"
