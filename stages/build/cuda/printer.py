"""A module of the kernel IR as CUDA C."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import resources

from stages.build.cuda.primitives import stored_type
from stages.build.cuda.values import Values, buffer_name, index_type, spread
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.nodes import (
    THREAD,
    THREADS,
    Assign,
    Barrier,
    Bind,
    Branch,
    Loop,
    Memory,
    Statement,
    Store,
    WarpCall,
    statements,
)
from stages.build.template import Printed
from stages.errors import UnsupportedError
from stages.ir.function import Launch
from stages.ir.scalar.expr import Const

_MOST_BUFFERS = 500  # a kernel's parameters may take 4 KiB
_MOST_BLOCKS = 2**31 - 1
# Read on import, like the Python beside it: an upgrade may replace the file under a running process.
_PRELUDE = resources.files(__package__).joinpath("prelude.cuh").read_text()


def text_of(modules: Sequence[Printed]) -> str:
    return "\n".join([_PRELUDE, *(each for module in modules for each in module.definitions)])


def print_module(module: Module, prefix: str) -> Printed:
    assert not module.packers, "tiles are rearranged on their way into shared memory"
    printers = {f"{prefix}_{number}": _Printer(module, kernel) for number, kernel in enumerate(module.kernels)}
    launches = {symbol: printer.launch for symbol, printer in printers.items()}
    most_threads = max(launch.blocks * launch.threads for launch in launches.values())
    return Printed(
        definitions=tuple(printer.definition(symbol) for symbol, printer in printers.items()),
        declarations={},
        kernels=tuple(printers),
        packers={},
        read=frozenset(place for launch in launches.values() for place in launch.buffers),
        shared_scratch=module.scratch_bytes[Memory.SHARED] + most_threads * module.scratch_bytes[Memory.PRIVATE],
        thread_scratch=0,
        launches=launches,
    )


class _Printer:
    def __init__(self, module: Module, kernel: Kernel) -> None:
        grid = kernel.grid
        assert grid
        stores = (each.buffer for each in statements(kernel.body) if isinstance(each, Store))
        self._module, self._written = module, {(buffer.memory, buffer.place) for buffer in stores}
        self._thread = f"(i64(blockIdx.x) * {grid.threads} + threadIdx.x)"
        self.values = Values({THREAD: self._thread, THREADS: f"i64({grid.blocks * grid.threads})"}, self._written)
        self.values.vars |= {grid.block: "i32(blockIdx.x)", grid.thread: "i32(threadIdx.x)"}
        self._block(kernel.body)
        buffers = sorted(place for memory, place in self.values.used if memory is Memory.ARGUMENT)
        if len(buffers) > _MOST_BUFFERS or grid.blocks > _MOST_BLOCKS:
            raise UnsupportedError(f"{module.task.name} is too large for one CUDA kernel. Split the operator in two.")
        self.launch = Launch(grid.blocks, grid.threads, kernel.block_bytes, tuple(buffers))

    def definition(self, symbol: str) -> str:
        task, sizes, launch = self._module.task, self._module.scratch_bytes, self.launch
        dtypes = [task.graph.types[name].dtype for name in (*task.graph.inputs, task.output)]
        parameters = [
            "const " * ((Memory.ARGUMENT, at) not in self._written) + f"{stored_type(dtypes[at])}* __restrict__ b{at}"
            for at in launch.buffers
        ]
        starts = {
            Memory.SHARED: "scratch",
            Memory.PRIVATE: f"scratch + {sizes[Memory.SHARED]} + {self._thread} * {sizes[Memory.PRIVATE]}",
            Memory.BLOCK: "block_memory()",
        }
        # Unless it is told that one block at a time will do, ptxas may spill a tile's registers to fit one more.
        bounds = f"{launch.threads}, 1" if launch.shared_bytes else launch.threads
        return "\n".join(
            [
                f"// {task.name}: {launch.blocks} blocks, {launch.shared_bytes} bytes of shared memory",
                f'extern "C" __global__ void __launch_bounds__({bounds}) {symbol}(',
                f"    {', '.join([*parameters, 'char* scratch', 'int* status'])}) {{",
                *(
                    f"  char* const {buffer_name(memory, place)} = {starts[memory]} + {place};"
                    for memory, place in self.values.used
                    if memory in starts
                ),
                *self.values.lines,
                "}\n",
            ]
        )

    def _block(self, block: Sequence[Statement]) -> None:
        values = self.values
        for statement in block:
            values.statement()
            match statement:
                case Assign(local, expr):
                    value = values.expr(expr)
                    if local not in values.locals:
                        values.locals[local] = values.variables(local.dtype, local.lanes)
                    values.assign(values.locals[local], value, local.dtype)
                case Store(buffer, index, expr):
                    values.store(buffer, index, expr)
                case Bind(var, index):
                    values.vars[var], values.multiples[var] = values.index(index)[0], values.multiple(index)
                case Barrier():
                    values.line("__syncthreads();")
                case WarpCall(name, result, arguments):
                    lanes = [lane for each in (result, *arguments) for lane in spread(values.expr(each), each.lanes)]
                    values.line(f"{name}({', '.join(lanes)});")
                case Loop():
                    self._loop(statement)
                case Branch(Const() as condition, then, otherwise):
                    self._block(then if condition.value else otherwise)
                case Branch(condition, then, otherwise):
                    with values.braces(f"if ({values.expr(condition)[0]})"):
                        self._block(then)
                    if otherwise:
                        with values.braces("else"):
                            self._block(otherwise)

    def _loop(self, loop: Loop) -> None:
        values = self.values
        (start,), (stop,) = values.index(loop.start), values.index(loop.stop)
        counter = values.vars[loop.var] = values.name("n")  # i32 and i64 are types
        type = max(index_type(loop.start), index_type(loop.stop))
        if loop.unroll or any(isinstance(each, Loop) for each in statements(loop.body)):
            values.line("#pragma unroll" if loop.unroll else "#pragma unroll 1")
        with values.braces(f"for ({type} {counter} = {start}; {counter} < {stop}; ++{counter})"):
            self._block(loop.body)
