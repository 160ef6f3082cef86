"""A module of the kernel IR as LLVM IR. Control flow is structured, so locals become SSA values directly."""

from __future__ import annotations

from collections.abc import Sequence

from stages.build.cpu.llvm.values import Values
from stages.build.cpu.llvm.writer import I32, I64, VOID, Value, Writer, constant, phi
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.nodes import (
    Assign,
    Bind,
    Branch,
    Claim,
    FreeRegisters,
    Local,
    Loop,
    Masked,
    Meet,
    Memory,
    Prefetch,
    Settle,
    Statement,
    Store,
    Together,
    statements,
)
from stages.build.template import Printed
from stages.ir.scalar.expr import Const
from stages.ir.scalar.index import ZERO
from stages.ir.target import Target

_SHORT_WAIT = 20_000  # looks, of about a cycle each
# Without these LLVM splits 512-bit vectors in two.
ATTRIBUTES = 'nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512"'
# LLVM would split a vpdpwssd in two, to shorten a chain of sums that a register tile already hides.
_TUNINGS = dict.fromkeys(("avx512vnni", "avxvnni"), ",+fast-dpwssd")


def text_of(*modules: Printed) -> str:
    declarations = {name: line for module in modules for name, line in module.declarations.items()}
    return "\n".join([*(each for module in modules for each in module.definitions), *declarations.values(), ""])


def print_module(module: Module, prefix: str, target: Target) -> Printed:
    kernels = {f"{prefix}_{number}": _Printer(module, kernel, target) for number, kernel in enumerate(module.kernels)}
    packers = {
        f"{prefix}_pack{number}": _Printer(module, each.kernel, target) for number, each in enumerate(module.packers)
    }
    sections = []
    declarations: dict[str, str] = {}
    for symbol, printer in (kernels | packers).items():
        signature = f"i32 @{symbol}(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads)"
        # A packer runs once and waits for memory, so optimising it only makes the build a tenth longer.
        effort = " noinline optnone" * (symbol in packers and target.instructions.architecture == "x86_64")
        if extensions := ",".join(f"+{each}{_TUNINGS.get(each, '')}" for each in sorted(printer.values.extensions)):
            effort += f' "target-features"="{extensions}"'
        sections.append(f"define {signature} {ATTRIBUTES}{effort} {{\n{printer.body}\n}}\n")
        declarations |= printer.out.declarations | printer.values.entry.declarations
    used = (buffer for printer in kernels.values() for buffer in printer.values.used)
    return Printed(
        tuple(sections),
        declarations,
        tuple(kernels),
        {symbol: printer.body for symbol, printer in packers.items()},
        frozenset(buffer.place for buffer in used if buffer.memory is Memory.ARGUMENT),
        module.scratch_bytes[Memory.SHARED],
        module.scratch_bytes[Memory.PRIVATE],
        extensions=frozenset(each for printer in (kernels | packers).values() for each in printer.values.extensions),
    )


class _Printer:
    def __init__(self, module: Module, kernel: Kernel, target: Target) -> None:
        self.out = out = Writer()
        self._isa = target.instructions
        self.values = Values(out, module, kernel, target)
        out.do("%status = alloca i32")
        out.do("store i32 0, ptr %status")
        self._block(kernel.body)
        out.do(f"ret {out.fresh(I32, 'load i32, ptr %status')}")
        self.body = "\n".join(["entry:", *self.values.prologue, *self.values.entry.lines, *out.lines])

    def _block(self, block: Sequence[Statement]) -> None:
        values = self.values
        for statement in block:
            values.statement()
            match statement:
                case Assign(local, value):
                    values.locals[local] = values.expr(value, local.lanes)
                case Together(locals, exprs):
                    values.locals |= zip(locals, values.interleaved(exprs), strict=True)
                case Store(buffer, index, value):
                    values.store(buffer, index, value)
                case Bind(var, index, is_opaque=True):
                    values.vars[var] = self.out.fresh(I64, f"freeze {values.index(index)}")
                case Bind(var, index):
                    values.vars[var] = values.index(index)
                case Prefetch(buffer, index, level):
                    read, locality, data = (constant(number, I32) for number in (0, 4 - level, 1))
                    address = values.address(buffer, index)
                    self.out.do(self.out.call(VOID, "llvm.prefetch.p0", address, read, locality, data))
                case FreeRegisters():
                    # LLVM would rather spill a tile's totals than the constants that it has hoisted past them.
                    self._hint([f"~{{xmm{number}}}" for number in range(self._isa.registers)])
                case Settle(locals):
                    whole = [each for each in locals if each.lanes * each.dtype.itemsize == self._isa.vector_bytes]
                    self._hint(["v" for _ in whole], *(values.locals[each] for each in whole))
                case Masked(valid, body):
                    with values.masked(valid):
                        self._block(body)
                case Claim(local, counters, index):
                    counter = values.address(counters, index)
                    values.locals[local] = self.out.fresh(I64, f"atomicrmw add {counter}, i64 1 monotonic")
                case Meet(counter, arrivals):
                    self._meet(values.address(counter, ZERO), values.expr(arrivals))
                case Loop():
                    self._loop(statement)
                case Branch(Const() as condition, then, otherwise):
                    self._block(then if condition.value else otherwise)
                case Branch():
                    self._branch(statement)

    def _hint(self, constraints: Sequence[str], *operands: Value) -> None:
        """Empty inline assembly. AArch64 goes without: there it would keep loads from being paired."""
        if constraints and self._isa.architecture == "x86_64":
            self.out.do(f'call void asm sideeffect "", "{",".join(constraints)}"({", ".join(map(str, operands))})')

    def _meet(self, counter: Value, arrivals: Value) -> None:
        """As in the pool, a long wait offers the core to whoever is being waited for."""
        out = self.out
        entry, (look, wait, offer, after) = out.block, map(out.name, ("look", "wait", "offer", "after"))
        turn, following = Value(I64, out.name()), out.name()
        out.fresh(I64, f"atomicrmw add {counter}, i64 1 acq_rel")
        out.do(f"br label %{look}")
        out.start(look)
        out.do(f"{turn.name} = phi i64 [0, %{entry}], [{following}, %{wait}], [{following}, %{offer}]")
        with out.nested():
            count = out.fresh(I64, f"load atomic i64, {counter} acquire, align 8")
            out.do(f"br {out.compare('icmp sge', count, arrivals)}, label %{after}, label %{wait}")
            out.start(wait)
            out.do(f"{following} = add {turn}, 1")
            out.do(f"br {out.compare('icmp ult', turn, constant(_SHORT_WAIT, I64))}, label %{look}, label %{offer}")
        out.start(offer)
        out.fresh(I32, out.call(I32, "sched_yield"))
        out.do(f"br label %{look}")
        out.start(after)

    def _carried(self, block: Sequence[Statement]) -> dict[Local, Value]:
        """The locals from outside that the block assigns, with their present values."""
        assigned = (statement.local for statement in statements(block) if isinstance(statement, Assign))
        return {local: self.values.locals[local] for local in assigned if local in self.values.locals}

    def _loop(self, loop: Loop) -> None:
        out, values = self.out, self.values
        start, stop, before = values.index(loop.start), values.index(loop.stop), self._carried(loop.body)
        entry, body, after = out.block, out.name("loop"), out.name("after")
        may_skip = (loop.stop - loop.start).lo <= 0
        if may_skip:
            out.do(f"br {out.compare('icmp slt', start, stop)}, label %{body}, label %{after}")
        else:
            out.do(f"br label %{body}")
        out.start(body)
        header = len(out.lines)
        counter = values.vars[loop.var] = Value(I64, out.name("%i"))
        carried = {local: Value(value.type, out.name()) for local, value in before.items()}
        values.locals |= carried
        with out.nested():
            self._block(loop.body)
            following = out.fresh(I64, f"add nsw {counter}, 1")
            again = out.compare("icmp slt", following, stop)
            again = out.binary("and", again, values.locals[loop.goes_on]) if loop.goes_on else again
            out.do(f"br {again}, label %{body}, label %{after}")
        latch = out.block
        flows = [(counter, start, following), *((carried[each], before[each], values.locals[each]) for each in before)]
        out.lines[header:header] = [
            f"  {at.name} = {phi([(first, entry), (then, latch)])}" for at, first, then in flows
        ]
        out.start(after)
        if may_skip:
            for local, value in before.items():
                values.locals[local] = out.merge([(value, entry), (values.locals[local], latch)])

    def _branch(self, branch: Branch) -> None:
        out, values = self.out, self.values
        before = self._carried([branch])
        then, otherwise, after = out.name("then"), out.name("else"), out.name("after")
        out.do(f"br {values.expr(branch.condition)}, label %{then}, label %{otherwise}")
        arrivals: dict[Local, list[tuple[Value, str]]] = {local: [] for local in before}
        for name, block in ((then, branch.then), (otherwise, branch.otherwise)):
            out.start(name)
            values.locals |= before
            with out.nested():
                self._block(block)
            out.do(f"br label %{after}")
            for local in before:
                arrivals[local].append((values.locals[local], out.block))
        out.start(after)
        values.locals |= {local: out.merge(each) for local, each in arrivals.items()}
