"""Expressions, indices and memory accesses of the kernel IR as LLVM instructions."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from stages.build.cpu.llvm import dots, hastened, shuffles
from stages.build.cpu.llvm.primitives import primitive
from stages.build.cpu.llvm.writer import I32, I64, POINTER, VOID, Type, Value, Writer, constant, vector_constant
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.halves import lowered_cast
from stages.build.kernel.nodes import (
    THREAD,
    THREADS,
    Bits,
    Buffer,
    Dot,
    Load,
    Local,
    Memory,
    Packed,
    Pick,
    Repeated,
    Store,
    forgetting,
    statements,
    unwritten,
)
from stages.ir.dtypes import DType
from stages.ir.scalar.expr import (
    AnyLane,
    Call,
    Checked,
    Computed,
    Const,
    Expr,
    Guarded,
    Hastened,
    IndexValue,
    LookedUp,
    Primitive,
    Saturated,
)
from stages.ir.scalar.index import (
    Atom,
    Index,
    Lane,
    Least,
    Product,
    Quotient,
    Ratio,
    Remainder,
    Sum,
    Symbol,
    children,
    greatest,
    is_size,
    least,
)
from stages.ir.sizes import is_open, larger, surely
from stages.ir.target import Target


class Values:
    """Knows what each variable holds at the point that is being written."""

    def __init__(self, out: Writer, module: Module, kernel: Kernel, target: Target) -> None:
        self.out = out
        self.vars: dict[Atom, Value] = {}
        self.locals: dict[Local, Value] = {}
        self.used: set[Buffer] = set()
        self.extensions: set[str] = set()  # that the instructions written so far need
        self.prologue: list[str] = []  # fetches the address of each buffer that is used
        self._module, self._arguments, self._target = module, kernel.arguments, target
        self._written = {statement.buffer for statement in statements(kernel.body) if isinstance(statement, Store)}
        self._mask: Value | None = None  # the lanes that may touch memory
        self._valid: Value | None = None  # those of a Masked block, whose scalars may all touch memory
        self._done: dict[Expr, Value] = {}
        self.entry = Writer("%s")  # follows the prologue, and computes what depends on open sizes alone
        self._sizes: dict[Atom, Value] = {}
        self._bases: dict[tuple[Memory, int], Value] = {}

    def statement(self) -> None:
        """Locals and memory may have changed since the last expression was written."""
        self._done.clear()

    def expr(self, root: Expr, lanes: int = 1) -> Value:
        for expr in unwritten(root, self._done):
            self._done[expr] = self._write(expr)
        return self.out.broadcast(self._done[root], max(lanes, root.lanes))

    def interleaved(self, roots: Sequence[Expr]) -> list[Value]:
        pending = deque(unwritten(root, self._done) for root in roots)
        while pending:
            if (expr := next(pending[0], None)) is None:
                pending.popleft()
            else:
                self._done[expr] = self._write(expr)
                pending.rotate(-1)
        return [self.expr(root) for root in roots]

    def _write(self, expr: Expr) -> Value:
        match expr:
            case Call(primitive=Primitive.CAST, arguments=(x,)) if steps := lowered_cast(
                x, expr.dtype, self._target.instructions.converts_float16
            ):
                return self.expr(steps)
            case Hastened() if hastened.is_offered(expr, self._target):
                return hastened.written(
                    self.out, expr.instruction, [self.expr(each, expr.lanes) for each in expr.operands]
                )
            case Call():
                arguments = [self.out.broadcast(self._done[argument], expr.lanes) for argument in expr.arguments]
                return primitive(self.out, expr.primitive, arguments, expr.arguments[-1].dtype, expr.dtype)
            case Load():
                return self._load(expr.buffer, expr.index, expr.ordered)
            case Local():
                return self.locals[expr]
            case Const() if expr.dtype.is_half:
                return self.expr(Const(expr.value, expr.dtype.compute).cast(expr.dtype))
            case Const():
                return constant(expr.value, Type.of(expr.dtype))
            case IndexValue():
                return self.index(expr.index)
            case Pick():
                return self._pick(expr)
            case Dot():
                return self._dot(expr)
            case LookedUp():
                return self._looked_up(expr)
            case Packed():
                return self._packed(expr)
            case Repeated():
                return self._repeated(expr)
            case Guarded():
                return self._branch(expr) if expr.condition.lanes == 1 else self._blend(expr)
            case AnyLane():
                return self.out.any(self.expr(expr.condition))
            case Bits():
                condition, bits = self.expr(expr.condition), Type(f"i{expr.condition.lanes}")
                return self.out.convert("zext", self.out.pure(bits, f"bitcast {condition} to {bits}"), "i64")
            case Checked():
                return self._checked(expr)
        return Value(I64, {THREAD: "%thread", THREADS: "%threads"}[expr])

    def _dot(self, expr: Dot) -> Value:
        """A target that lacks the instruction gets its model, so a kernel can be run on any processor."""
        dot, operands = expr.instruction, [self.expr(each) for each in (expr.total, expr.left, expr.right)]
        if not dot.is_offered(self._target) or expr.lanes > self._target.lanes(expr.dtype):
            return dots.modelled(self.out, dot, *operands)
        self.extensions |= set(filter(None, [dot.extension(self._target)]))
        return dots.native(self.out, dot, *operands)

    def _looked_up(self, expr: LookedUp) -> Value:
        assert isinstance(expr.first, Load)
        table, places = self.address(expr.first.buffer, expr.first.index), self.expr(expr.place)
        if 1 < expr.lanes <= self._target.lanes(expr.dtype):
            return shuffles.looked_up(self.out, table, places, self._target)
        wide = Index.of(Computed(expr.place.cast(DType.INT64), 0, 255))
        return self._load(expr.first.buffer, expr.first.index + wide, ordered=False)

    def _packed(self, expr: Packed) -> Value:
        if shuffles.can_pack(width := expr.vectors[0].lanes, self._target):
            return shuffles.packed(self.out, list(map(self.expr, expr.vectors)), expr.dtype)
        pairs = (expr.vectors[at : at + 2] for at in range(0, len(expr.vectors), 2))
        halves = [Pick(pair[0], range(2 * width), pair[-1]) for pair in pairs]
        return self.expr(Saturated(Pick(halves[0], range(expr.lanes), halves[-1]), expr.dtype))

    def _repeated(self, expr: Repeated) -> Value:
        """Through one wide scalar, which is what the processors broadcast."""
        out, group, type = self.out, expr.group, Type.of(expr.dtype, expr.lanes)
        if group.lanes == 1:
            return self.expr(group, expr.times)
        wide = Type(f"i{8 * group.dtype.itemsize * group.lanes}")
        if isinstance(group, Load) and group.index.lane_stride == 1 and not (self._mask or self._valid):
            # AArch64 would widen so short a vector as it loads it, and narrow it again.
            scalar = self._plain_load(group.buffer, self.address(group.buffer, group.index), wide, group.ordered)
        else:
            scalar = out.pure(wide, f"bitcast {self.expr(group)} to {wide}")
        return out.pure(type, f"bitcast {out.broadcast(scalar, expr.times)} to {type}")

    def _pick(self, expr: Pick) -> Value:
        vector, type = self.expr(expr.vector), Type.of(expr.dtype, expr.lanes)
        if expr.lanes == 1:
            return self.out.pure(type, f"extractelement {vector}, i32 {expr.picked[0]}")
        picked = vector_constant(expr.picked, "i32")
        return self.out.pure(type, f"shufflevector {vector}, {self.expr(expr.second)}, {picked}")

    @contextmanager
    def masked(self, valid: Expr) -> Iterator[None]:
        outer = self._valid
        self._valid = self._both(outer, self.expr(valid))
        yield
        self._valid = outer

    def _both(self, a: Value | None, b: Value | None) -> Value | None:
        return self.out.binary("and", a, b) if a and b else a or b

    @contextmanager
    def _at_entry(self) -> Iterator[None]:
        out, self.out = self.out, self.entry
        yield
        self.out = out

    @contextmanager
    def _under(self, mask: Value | None) -> Iterator[None]:
        outer, self._mask = self._mask, mask
        with forgetting(self._done):
            yield
        self._mask = outer

    def _branch(self, expr: Guarded) -> Value:
        out = self.out
        then, otherwise, after = (out.name("guard") for _ in range(3))
        out.do(f"br {self.expr(expr.condition)}, label %{then}, label %{otherwise}")
        arrivals = []
        for block, value in ((then, expr.then), (otherwise, expr.otherwise)):
            out.start(block)
            with out.nested(), self._under(self._mask):
                arrivals.append((self.expr(value, expr.lanes), out.block))
            out.do(f"br label %{after}")
        out.start(after)
        return out.merge(arrivals)

    def _blend(self, expr: Guarded) -> Value:
        out, condition = self.out, self.expr(expr.condition)
        branches = []
        for mask, value in ((condition, expr.then), (self._negated(condition), expr.otherwise)):
            with self._under(out.binary("and", mask, self._mask) if self._mask else mask):
                branches.append(self.expr(value, expr.lanes))
        return out.select(condition, *branches)

    def _negated(self, condition: Value) -> Value:
        return self.out.binary("xor", condition, constant(True, condition.type))

    def _checked(self, expr: Checked) -> Value:
        out, ok, value = self.out, self.expr(expr.ok, expr.lanes), self.expr(expr.value, expr.lanes)
        failed = self._negated(ok)
        if mask := self._both(self._mask, self._valid):
            failed = out.binary("and", out.broadcast(failed, mask.type.lanes), mask)
        status = out.select(out.any(failed), constant(expr.status, I32), out.fresh(I32, "load i32, ptr %status"))
        out.do(f"store {status}, ptr %status")
        return out.select(ok, value, constant(0, value.type))

    def index(self, index: Index) -> Value:
        out = self.out
        total = constant(index.offset, I64) if index.offset or not index.terms else None
        for atom, weight in index.terms.items():
            term = self._term(atom, weight)
            if total:
                lanes = max(total.type.lanes, term.type.lanes)
                term = out.binary("add nsw", out.broadcast(term, lanes), out.broadcast(total, lanes))
            total = term
        assert total
        return total

    def _term(self, atom: Atom, weight: int) -> Value:
        if isinstance(atom, Lane):
            return vector_constant(range(0, atom.count * weight, weight), "i64")
        value = self._atom(atom)
        return value if weight == 1 else self.out.binary("mul nsw", value, constant(weight, value.type))

    def _atom(self, atom: Atom) -> Value:
        if atom not in self._sizes and self._module.task.is_open and is_size(atom):
            with self._at_entry():
                self._sizes[atom] = self._computed(atom)
        return self._sizes.get(atom) or self._computed(atom)

    def _computed(self, atom: Atom) -> Value:
        out = self.out
        match atom:
            case Symbol(number):
                place = len(self._module.task.graph.inputs) + 1 + len(self._module.packers)
                sizes = out.pure(
                    POINTER, f"load ptr, {out.pure(POINTER, f'getelementptr ptr, ptr %buffers, i64 {place}')}"
                )
                return out.pure(I64, f"load i64, {out.pure(POINTER, f'getelementptr i64, {sizes}, i64 {number}')}")
            case Lane():
                return self._term(atom, 1)
            case Sum(index):
                return self.index(index)
            case Product():
                sizes_first = sorted(atom.factors, key=lambda each: (not is_size(each), each.lanes))
                if is_size(sizes_first[1]) and not is_size(atom):
                    count = sum(map(is_size, sizes_first))
                    sizes_first[:count] = [Product(sizes_first[:count])]
                total, *others = map(self._atom, sizes_first)
                for other in others:
                    total = out.binary("mul nsw", out.broadcast(total, other.type.lanes), other)
                return total
            case Ratio(dividend, by):
                value, safe = self.index(dividend), self.index(greatest(by, 1))
                return out.binary("udiv", out.broadcast(value, atom.lanes), out.broadcast(safe, atom.lanes))
            case Quotient(dividend, divisor) | Remainder(dividend, divisor):
                # Division by a constant is cheaper in 32 bits, and only then has vector instructions.
                value = out.convert("trunc", self.index(dividend), "i32" if dividend.hi < 1 << 31 else "i64")
                opcode = "udiv" if isinstance(atom, Quotient) else "urem"
                return out.convert("zext", out.binary(opcode, value, constant(divisor, value.type)), "i64")
            case Least(left, right):
                return out.intrinsic("smin", *(out.broadcast(self.index(each), atom.lanes) for each in (left, right)))
            case Computed():
                return self.expr(atom.value)
        return self.vars[atom]

    def _base(self, buffer: Buffer) -> Value:
        buffer = self._arguments.get(buffer.place, buffer) if buffer.memory is Memory.ARGUMENT else buffer
        sizes, key = self._module.scratch_bytes, (buffer.memory, buffer.place)
        self.used.add(buffer)
        if key in self._bases:
            return self._bases[key]
        if buffer.memory is not Memory.ARGUMENT and is_open(tuple(sizes.values())):
            with self._at_entry():
                is_own = buffer.memory is Memory.PRIVATE
                offset = self.index(Index.of(buffer.place + sizes[Memory.SHARED] * is_own))
                own = self.out.binary(
                    "mul", Value(I64, "%thread"), self.index(Index.of(sizes[Memory.PRIVATE] * is_own))
                )
                base = self.out.pure(POINTER, f"getelementptr i8, ptr %scratch, {self.out.binary('add', offset, own)}")
        else:
            base = Value(POINTER, name := f"%{buffer.memory.name.lower()}{buffer.place}")
            lines = {
                Memory.ARGUMENT: [
                    f"{name}.at = getelementptr ptr, ptr %buffers, i64 {buffer.place}",
                    f"{name} = load ptr, ptr {name}.at",
                ],
                Memory.SHARED: [f"{name} = getelementptr i8, ptr %scratch, i64 {buffer.place}"],
                Memory.PRIVATE: [
                    f"{name}.skip = mul i64 %thread, {sizes[Memory.PRIVATE]}",
                    f"{name}.at = add i64 {name}.skip, {sizes[Memory.SHARED] + buffer.place}",
                    f"{name} = getelementptr i8, ptr %scratch, i64 {name}.at",
                ],
            }
            self.prologue += (f"  {line}" for line in lines[buffer.memory])
        self._bases[key] = base
        return base

    def address(self, buffer: Buffer, index: Index) -> Value:
        """Of the first lane if the lanes are contiguous, and otherwise of each.

        Terms are added from the outermost loop inwards, so that LLVM can hoist each partial sum.
        """
        key = buffer, *index.terms.items()
        if (pointer := self.out.recalled(key)) is None:
            depth = {atom: number for number, atom in enumerate(self.vars)}
            terms = sorted(index.terms.items(), key=lambda term: (term[0].lanes, _depth(term[0], depth)))
            contiguous = index.lane_stride == 1
            steps = [self._term(atom, weight) for atom, weight in terms if not (contiguous and atom.lanes > 1)]
            pointer = self._base(buffer)
            for step in steps:
                pointer = self._advanced(buffer, pointer, step)
            if all(map(_is_fixed, index.terms)):
                self.out.remember(key, pointer)
        return self._advanced(buffer, pointer, constant(index.offset, I64)) if index.offset else pointer

    def _advanced(self, buffer: Buffer, pointer: Value, step: Value) -> Value:
        type = Type("ptr", max(pointer.type.lanes, step.type.lanes))
        return self.out.pure(type, f"getelementptr {Type.stored(buffer.dtype)}, {pointer}, {step}")

    def _load(self, buffer: Buffer, index: Index, ordered: bool) -> Value:
        out, type = self.out, Type.stored(buffer.dtype, index.lanes)
        mask = self._mask if index.lo < 0 or not surely(index.hi < buffer.size) else None
        if mask and index.lanes == 1:
            index, mask = least(greatest(index, 0), larger(buffer.size - 1, 0)), None
        elif index.lanes > 1 and not buffer.is_padded:
            mask = self._both(mask, self._valid)
        pointer, write = self.address(buffer, index), out.fresh if buffer in self._written else out.pure
        if mask or pointer.type.lanes > 1:
            name = f"llvm.masked.{'gather' if pointer.type.lanes > 1 else 'load'}.{type.suffix}.{pointer.type.suffix}"
            mask = mask or constant(True, Type("i1", index.lanes))
            value = write(type, out.call(type, name, pointer, mask, Value(type, "zeroinitializer")))
        else:
            value = self._plain_load(buffer, pointer, type, ordered)
        return out.compare("icmp ne", value, constant(0, type)) if buffer.dtype is DType.BOOL else value

    def _plain_load(self, buffer: Buffer, pointer: Value, type: Type, ordered: bool) -> Value:
        write = self.out.fresh if buffer in self._written else self.out.pure
        invariant = "" if ordered or buffer in self._written else ", !invariant.load !{}"
        return write(type, f"load {type}, {pointer}, align {buffer.dtype.itemsize}{invariant}")

    def store(self, buffer: Buffer, index: Index, expr: Expr) -> None:
        out = self.out
        value = out.convert("zext", self.expr(expr, index.lanes), Type.stored(buffer.dtype).element)
        pointer = self.address(buffer, index)
        mask = self._valid if index.lanes > 1 and not buffer.is_padded else None
        if mask or pointer.type.lanes > 1:
            kind = "scatter" if pointer.type.lanes > 1 else "store"
            name = f"llvm.masked.{kind}.{value.type.suffix}.{pointer.type.suffix}"
            out.do(out.call(VOID, name, value, pointer, mask or constant(True, Type("i1", index.lanes))))
        else:
            out.do(f"store {value}, {pointer}, align {buffer.dtype.itemsize}")


def _is_fixed(atom: Atom) -> bool:
    """Whether it has one value wherever it is in scope. What is computed from locals or memory has not."""
    return not isinstance(atom, Computed) and all(map(_is_fixed, children(atom)))


def _depth(atom: Atom, depths: dict[Atom, int]) -> int:
    """The number of the innermost variable that `atom` depends on. It joins `depths`, since atoms share their parts."""
    if atom not in depths:
        alone = -1 if isinstance(atom, Symbol) else sys.maxsize  # the lane
        depths[atom] = max((_depth(each, depths) for each in children(atom)), default=alone)
    return depths[atom]
