"""Growing a graph node by node, with shapes inferred on the way. Importers and passes all go through here."""

from __future__ import annotations

import contextlib
import copy
import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from stages.create import size_arithmetic
from stages.create.assumptions import Assumptions
from stages.create.limits import require_computable, require_nodes, require_shape, require_table
from stages.create.size_arithmetic import LARGEST_SHAPE, as_constant
from stages.create.stretches import broadcast_size, stretched_shapes
from stages.errors import PipelineError, quoted
from stages.ir.dtypes import Array, DType
from stages.ir.graph import MARKS, Graph, Node, Shape, TensorType
from stages.ir.operators import OPERATORS, is_map
from stages.ir.reference import ancestry, folded
from stages.ir.scalar.index import Index, Symbol
from stages.ir.sizes import (
    Condition,
    Substitution,
    Truth,
    agreed,
    collecting,
    differs,
    is_open,
    negated,
    same,
    size_of,
    smaller,
    substituted,
    surely,
    symbols_of,
    typical,
)

_SHORT, _FEW = 16, 4
_KEPT = ("assumptions", "operators", "loops", "_count", "_reserved")  # when a checkpoint is gone back to


class GraphBuilder:
    def __init__(
        self, name: str, reserved: Iterable[str] = (), *, counted: bool = True, assumptions: Assumptions | None = None
    ) -> None:
        """Generated names avoid `reserved`. The limit on nodes is for a model's, so a pass's are not `counted`.

        An import with open sizes brings `assumptions`, to which each node adds what it needs of them.
        """
        self.name, self.assumptions = name, assumptions
        # The small tensors that follow from open sizes alone, as objects. One whose value would take a guard is None
        # until a shape or a branch needs it: as mere data, the code computes it for any size.
        self._sizes: dict[str, Array | None] = {}
        self._shared: dict[Hashable, str] = {}
        self.inner_sizes: dict[Hashable, int] = {}  # by what they were read or computed from
        self.local_names: dict[str, str] = {}  # the tensors of a model's sides and bodies, by its names for them
        self.decided: dict[str, Array] = {}  # inputs whose values are at hand, in case an axis or a rank needs them
        self.consulted: dict[str, None] = {}  # those that were needed
        self.deciding: dict[str, None] = {}  # small inputs on which a size or a branch has turned out to depend
        self.loops: dict[Hashable, Any] = {}  # what has been found out about each
        self.origin = ""  # given to the nodes that are added
        self.inputs: list[str] = []
        self._declared: dict[str, TensorType] = {}  # their types, with every symbol that they came with
        self.producers: dict[str, Node] = {}
        self.types: dict[str, TensorType] = {}
        self.constants: dict[str, Array] = {}
        self._derived: dict[str, Array | None] = {}  # from constants alone; None until someone needs the value
        self._reserved = set(reserved)
        self._count = 0
        self._counted = counted
        self.operators = 0  # of the model, that an importer has converted
        self._weight_bytes = self._computed_bytes = 0

    def type(self, name: str) -> TensorType:
        if self.assumptions and self.assumptions.solved:
            self.types[name] = self.types[name].given(self.assumptions.value)
        return self.types[name]

    def _declare(self, name: str, type: TensorType) -> str:
        if name in self.types:
            raise PipelineError(f"two tensors are named {quoted(name)}. Rename one of them.")
        self.types[name] = type
        return name

    def _fresh(self, hint: str) -> str:
        while True:
            self._count += 1
            if (name := f"{hint}#{self._count}") not in self.types and name not in self._reserved:
                return name

    def input(self, name: str, type: TensorType) -> str:
        require_shape(type.shape, type.dtype.itemsize, f"input {quoted(name)}")
        self.inputs.append(self._declare(name, type))
        self._declared[name] = type
        if self.assumptions and name in self.assumptions.scalars:
            value = self.assumptions.scalars[name]
            self._sizes[name] = np.full(type.shape, differs(value, 0) if type.dtype is DType.BOOL else value, object)
        return name

    def constant(self, array: Array, name: str | None = None) -> str:
        name = self._declare(self._fresh("constant") if name is None else name, TensorType.of(array))
        require_shape(array.shape, array.itemsize, "a constant")
        self.constants[name] = array
        self._weight_bytes += array.nbytes
        return name

    def scalar(self, value: float, like: str) -> str:
        dtype = self.types[like].dtype
        return (
            self.cast(self.sizes([value], ()), dtype) if is_open(value) else self.constant(np.array(value, dtype.numpy))
        )

    def sizes(self, values: Sequence[float], shape: Sequence[int] | None = None) -> str:
        """Whole numbers as a tensor, by default a vector. Any may be open."""
        values, shape = tuple(values), (len(values),) if shape is None else tuple(shape)
        if is_open(values):
            return self("sizes", values=values, shape=shape)
        return self.constant(np.array(values, np.int64).reshape(shape))

    def positions(self, count: int, axis: int = 0, rank: int = 1) -> str:
        """0, 1, ... `count - 1`, shaped to broadcast along one axis."""
        shape = (count, *[1] * (rank - 1 - axis))
        if is_open(count):
            return self.reshape(self("range", start=0, step=1, count=count), shape)
        require_table(count, self.origin or "the model")
        return self.constant(np.arange(count, dtype=np.int64).reshape(shape))

    def require(self, condition: Truth, problem: str) -> None:
        """Of open sizes, with a guard. `problem` follows the node's name."""
        if self.assumptions and isinstance(condition, Condition):
            self.assumptions.require(condition, f"{self.origin or 'the model'} {problem}")
        elif not condition:
            raise PipelineError(f"{self.origin or 'the model'} {problem}.")

    def assume(self, condition: Truth) -> bool:
        """Whether it holds. Of open sizes, the answer for typical ones, and a call that differs gets its own code."""
        if self.assumptions and isinstance(condition, Condition):
            return self.assumptions.assume(condition, f"{self.origin or 'the model'} was compiled for other sizes")
        return bool(condition)

    def choose(self, condition: Truth) -> bool:
        """Whether it holds. Of open sizes, each answer gets an import and code of its own."""
        if self.assumptions and isinstance(condition, Condition):
            return self.assumptions.choose(condition, f"{self.origin or 'the model'} was compiled for other sizes")
        return bool(condition)

    def agree(self, a: Sequence[int], b: Sequence[int]) -> bool:
        """Whether two shapes can be equal. From then on, their open sizes must be."""
        truths = list(map(same, a, b))
        if len(a) != len(b) or any(surely(negated(each)) for each in truths):
            return False
        for each in truths:
            self.require(each, "needs operands whose sizes agree")
        return True

    def is_inner(self, value: object) -> bool:
        """Whether a size, a shape or a condition depends on what the model computes as it runs."""
        return bool(self.assumptions and self.assumptions.is_inner(value))

    def named(self, size: int) -> int:
        """A symbol for an expression of inner sizes, so that what follows has simple ones. It must not be below 0."""
        if not (self.assumptions and self.is_inner(size := self.assumptions.known(size))):
            return size
        if size not in self.inner_sizes:
            self.require(size >= 0, "was given a size below 0")
            made = self.assumptions.new_symbol(max(typical(size), 1))
            self("set_sizes", numbers=(made.number,), values=(size,))
            self.inner_sizes[size] = size_of(Index.of(made))
        return self.assumptions.known(self.inner_sizes[size])

    def joint(self, shapes: Sequence[Shape]) -> Shape:
        """What they broadcast to. An inner size may turn out to be 1, since no other code could take over then."""
        rank, result = max(map(len, shapes)), list[int]()
        for extents in zip(*((1,) * (rank - len(shape)) + shape for shape in shapes), strict=True):
            joint, *others = sizes = sorted(dict.fromkeys(each for each in extents if each != 1), key=is_open) or [1]
            if others and self.assumptions and self.assumptions.may_broadcast(sizes):
                for size in others if is_open(joint) else ():
                    joint = self.named(broadcast_size(joint, size))
                for size in sizes:
                    self.require(same((size - 1) * (joint - size), 0), "has shapes that do not broadcast")
            else:
                joint = agreed(sizes, "these shapes do not broadcast")
            result.append(joint)
        return tuple(result)

    def stretched(self, x: str, shape: Shape) -> str:
        """Along those of its axes on which it differs from a `joint` shape, and may be 1."""
        old, judge = self.type(x).shape, self.assumptions
        pairs = zip(old, shape[len(shape) - len(old) :], strict=True)
        return self._stretch(
            x, tuple(new if is_open(own) and judge and judge.may_broadcast((own, new)) else own for own, new in pairs)
        )

    def _stretch(self, x: str, shape: Shape) -> str:
        return x if shape == self.type(x).shape else self.shared((x, shape), lambda: self("stretch", x, shape=shape))

    def shared(self, key: Hashable, make: Callable[[], str]) -> str:
        """One tensor for all layers that ask by the same key, such as a mask."""
        if self._shared.get(key) not in self.types:  # or it has been renamed
            self._shared[key] = make()
        return self._shared[key]

    @contextlib.contextmanager
    def region(self, loops: bool) -> Iterator[None]:
        """Around a side of a branch or the body of a loop. What is learnt within it is forgotten afterwards."""
        assert self.assumptions
        kept = dict(self._sizes), dict(self._shared), dict(self.inner_sizes)
        with self.assumptions.region(loops):
            yield
        self._sizes, self._shared, self.inner_sizes = kept

    def checkpoint(self) -> Callable[[], None]:
        """A function that undoes all that is added from now on. It still counts towards the limit on operators."""
        holders = filter(None, (self, self.assumptions))
        kept = [
            (each, {name: copy.copy(value) for name, value in vars(each).items() if name not in _KEPT})
            for each in holders
        ]

        def undo() -> None:
            for holder, fields in kept:
                vars(holder).update({name: copy.copy(value) for name, value in fields.items()})

        return undo

    def counts_from_end(self, place: int) -> bool:
        """Whether it is below 0. One such as `5000 - length` is taken not to be, however long the typical length."""
        is_settled = not self.assumptions or not isinstance(self.assumptions.settled(place < 0), Condition)
        if not is_settled and substituted(place, self._short(place)) >= 0:
            self.require(place >= 0, "was compiled for other sizes")
        return self.assume(place < 0)

    def _short(self, size: int) -> Substitution:
        """Small values for its symbols, at which strides and windows still leave a few elements of every length."""
        symbols = set(symbols_of(size))
        extents = {extent for name in self.types for extent in self.type(name).shape if is_open(extent)}
        wanted = {each: min(typical(each), _FEW) for each in extents if symbols.issuperset(symbols_of(each))}
        limit = _SHORT

        def short(each: Symbol) -> int:
            return min(each.typical, limit)

        while any(substituted(each, short) < least for each, least in wanted.items()):
            limit *= 2
        return short

    def smaller(self, a: int, b: int) -> int:
        """Plainly one of them, if the guards so far tell which."""
        settled = self.assumptions.settled if self.assumptions else surely
        return a if surely(settled(a <= b)) else b if surely(settled(b <= a)) else smaller(a, b)

    def follows_from_sizes(self, name: str) -> bool:
        return name in self._sizes

    def open_value(self, name: str, branches: bool = False) -> Array | None:
        """As objects, if a tensor follows from open sizes and constants alone.

        What that takes is assumed, or if the model `branches` on the tensor, chosen.
        """
        if name not in self._sizes or not self.assumptions:
            return None
        _, nodes = ancestry(name, lambda each: self.producers[each] if self._sizes.get(each, 0) is None else None)
        for node in nodes:
            values, needed = self._folded(node, self.type(node.output), self.choose if branches else self.assume)
            if values is None or any(self.is_inner(condition) for condition, _ in needed):
                return None
            for condition, problem in needed:
                self.assumptions.require(condition, f"{node.origin or node.op}: {problem}", of_all_calls=True)
            self._sizes[node.output] = values
        return np.asarray(np.frompyfunc(self.assumptions.known, 1, 1)(np.asarray(self._sizes[name])), object)

    def _folded(
        self, node: Node, type: TensorType, decide: Callable[[Truth], bool]
    ) -> tuple[Array | None, list[tuple[Condition, str]]]:
        """Also what the values take for granted."""
        assert self.assumptions
        settled = self.assumptions.settled
        operands = [np.asarray(self.value(x) if self.is_constant(x) else self.open_value(x)) for x in node.inputs]

        def decided(truth: Truth) -> bool:
            return bool(truth) if self.is_inner(truth := settled(truth)) else decide(truth)  # `bool` refuses

        with collecting() as needed:
            values = size_arithmetic.folded(node, operands, type, settled, decided)
        return values, [each for each in needed if not surely(settled(each[0]))]

    def __call__(self, op: str, *inputs: str, **attrs: Any) -> str:
        return self.add(Node(op, inputs, self._fresh(op), attrs, self.origin))

    def add(self, node: Node) -> str:
        if not self.assumptions:
            return self._add(node, self._inferred(node))
        node = self._with_stretches(node.given(self.assumptions.value), self.assumptions)
        if OPERATORS[node.op].is_control:
            self.assumptions.point += node.op in MARKS
            return self._add(node, self._inferred(node))
        with collecting() as needed:
            type = self._inferred(node)
        for condition, problem in needed:
            self.assumptions.require(condition, f"{node.origin or node.op}: {problem}")
        type = type.given(self.assumptions.value)
        for extent in type.shape:
            self.assumptions.never_negative(extent)
        return self._add_open(node, type)

    def _with_stretches(self, node: Node, assumptions: Assumptions) -> Node:
        if not ((assumptions.stretchable or assumptions.inner) and OPERATORS[node.op].scalar and len(node.inputs) > 1):
            return node
        shapes = [self.type(name).shape for name in node.inputs]
        wanted = stretched_shapes(shapes, assumptions.stretchable, lambda number: self._is_raw(node.inputs[number]))
        inputs = tuple(map(self._stretch, node.inputs, wanted))
        if len(set(wanted)) > 1 and any(map(self.is_inner, wanted)):
            with collecting():  # the node's own shape rule asks for the rest
                joint = self.joint(wanted)
            inputs = tuple(self.stretched(x, joint) for x in inputs)
        return Node(node.op, inputs, node.output, node.attrs, node.origin)

    def _is_raw(self, name: str) -> bool:
        """Whether no layer and no reduction has had a part in it."""
        return all(map(is_map, ancestry(name, self.producers.get)[1]))

    def _add_open(self, node: Node, type: TensorType) -> str:
        """Arithmetic on shapes is done now, as far as it can be for all sizes."""
        values = None
        if node.op == "sizes":
            values = np.array(node.attrs["values"], object).reshape(type.shape)
        elif any(name in self._sizes for name in node.inputs) and not node.is_open:
            known = (name in self._sizes or self.is_constant(name) for name in node.inputs)
            types = (type, *map(self.type, node.inputs))
            if not all(known) or any(is_open(each.shape) or each.size > LARGEST_SHAPE for each in types):
                return self._add(node, type)
            if all(self._sizes.get(name, 0) is not None for name in node.inputs):
                values, needed = self._folded(node, type, bool)
                values = None if needed else values
        else:
            return self._add(node, type)
        if values is not None and (constant := as_constant(values, type.dtype)) is not None:
            return self.constant(constant, node.output)
        if values is not None and type.dtype is DType.INT64:
            node = Node("sizes", (), node.output, {"values": tuple(values.flat), "shape": type.shape}, node.origin)
        self._sizes[node.output] = values
        return self._add(node, type)

    def _inferred(self, node: Node) -> TensorType:
        types = list(map(self.type, node.inputs))
        try:
            return OPERATORS[node.op].infer(*types, **node.attrs)
        except PipelineError as error:
            raise error.__class__(
                f"{node.origin or node.op} cannot take {', '.join(map(str, types))}: {error}."
            ) from None

    def _add(self, node: Node, type: TensorType) -> str:
        require_shape(type.shape, type.dtype.itemsize, f"the result of {node.origin or node.op}")
        if self._counted:
            require_nodes(len(self.producers) + 1)
        self.producers[self._declare(node.output, type)] = node
        is_plain = not (node.is_open or is_open(type.shape) or OPERATORS[node.op].is_control)
        if is_plain and all(map(self.is_constant, node.inputs)):
            self._derived[node.output] = None
        return node.output

    def count_operator(self) -> None:
        """Some add no node, and a loop over them would never meet the limit on nodes."""
        self.operators += 1
        require_nodes(self.operators)

    def reshape(self, x: str, shape: Sequence[int]) -> str:
        return x if self.type(x).shape == tuple(shape) else self("reshape", x, shape=tuple(shape))

    def transpose(self, x: str, order: Sequence[int]) -> str:
        return x if list(order) == list(range(self.types[x].rank)) else self("transpose", x, order=tuple(order))

    def cast(self, x: str, dtype: DType) -> str:
        return x if self.types[x].dtype is dtype else self("cast", x, dtype=dtype.value)

    def widen(self, x: str) -> str:
        """In the dtype in which it is computed, so that what is made of it is not stored as a half type."""
        return self.cast(x, self.types[x].dtype.compute)

    def refusal(self, op: str, problem: str, *operands: str) -> PipelineError:
        """An error in the words that a shape rule would use."""
        types = ", ".join(str(self.types[x]) for x in operands)
        return PipelineError(f"{self.origin or op} cannot take {types}: {problem}.")

    def is_constant(self, name: str) -> bool:
        return name in self.constants or name in self._derived or self.types[name].is_known_empty

    def sources(self, name: str) -> list[str]:
        """The inputs on whose values a tensor depends."""
        seen, pending = set(), [name]
        while pending:
            if (name := pending.pop()) not in seen and not self.is_constant(name):
                seen.add(name)
                pending += self.producers[name].inputs if name in self.producers else ()
        return [name for name in self.inputs if name in seen]

    def is_shape_arithmetic(self, name: str) -> bool:
        """Whether a tensor follows from the inputs by way of a few numbers alone."""
        roots, nodes = ancestry(name, lambda each: None if self.is_constant(each) else self.producers.get(each))
        names = (*(each for each in roots if not self.is_constant(each)), *(node.output for node in nodes))
        are_small = all(surely(self.type(each).size <= LARGEST_SHAPE) for each in names)
        return are_small and not any(OPERATORS[node.op].is_control for node in nodes)

    def decided_value(self, name: str) -> Array | None:
        """If it is shape arithmetic on inputs that are `decided`. The graph is then right for those values alone."""
        if not (self.decided and self.is_shape_arithmetic(name)):
            return None
        roots, nodes = ancestry(name, lambda each: None if self.is_constant(each) else self.producers.get(each))
        if any(node.is_open for node in nodes) or not all(self.is_constant(x) or x in self.decided for x in roots):
            return None
        self.consulted |= dict.fromkeys(roots & self.decided.keys())
        values = {each: self.decided[each] if each in self.decided else self.value(each) for each in roots}
        for node in nodes:
            values[node.output] = folded(node, [values[each] for each in node.inputs])
        return values[name]

    def value(self, name: str) -> Array:
        """Of a tensor that `is_constant`."""
        _, nodes = ancestry(name, lambda each: self.producers[each] if self._value(each) is None else None)
        nbytes = self._computed_bytes + sum(self.types[node.output].nbytes for node in nodes)
        require_computable(nbytes, self.origin or "the model", self._weight_bytes)
        self._computed_bytes = nbytes
        for node in nodes:
            self._derived[node.output] = folded(node, list(map(self._known, node.inputs)))
        return self._known(name)

    def _known(self, name: str) -> Array:
        value = self._value(name)
        assert value is not None
        return value

    def _value(self, name: str) -> Array | None:
        type = self.types[name]
        return (
            self.constants.get(name, self._derived.get(name)) if type.size else np.empty(type.shape, type.dtype.numpy)
        )

    def define(self, name: str, make: Callable[[], str]) -> str:
        """Call `make`. If its result is the last tensor that it added, that tensor takes `name`."""
        before = len(self.types)
        result = make()
        if result == name:
            return name
        if name in self.types:  # `make` gave it to a tensor on the way
            self.rename({name: self._fresh(name)}, since=before)
        if len(self.types) == before or result != next(reversed(self.types)):
            return result
        self.rename({result: name}, since=len(self.types) - 1)
        return name

    def rename(self, names: Mapping[str, str], since: int) -> dict[str, str]:
        """Rename those of the tensors that came after the first `since`, for only newer ones can read them."""
        recent = list(itertools.islice(reversed(self.types), len(self.types) - since))[::-1]
        names = {old: names[old] for old in recent if old in names}
        for old in recent:
            new = self._declare(names.get(old, old), self.types.pop(old))
            if old in self.constants:
                self.constants[new] = self.constants.pop(old)
                continue
            node = self.producers.pop(old)
            inputs = tuple(map(names.get, node.inputs, node.inputs))
            self.producers[new] = Node(node.op, inputs, new, node.attrs, node.origin)
            if old in self._derived:
                self._derived[new] = self._derived.pop(old)
            if old in self._sizes:
                self._sizes[new] = self._sizes.pop(old)
        return names

    def finish(self, outputs: Iterable[tuple[str, str]]) -> Graph:
        """The graph of what the outputs need. Each is given as its public name and the tensor that it is."""
        sources = dict(outputs)
        renamed: dict[str, str] = {}
        copies = []
        for name, tensor in sources.items():
            if name != tensor and name in self.types:
                raise PipelineError(f"the output name {quoted(name)} belongs to another tensor. Choose another.")
            if tensor in self.producers and tensor not in sources and tensor not in renamed:
                renamed[tensor] = name
            elif name != tensor:
                copies.append(Node("identity", (tensor,), name))
        types = self.types | {name: self.types[tensor] for name, tensor in sources.items()} | self._declared
        needed = {*self.inputs, *sources}
        nodes = []
        for node in reversed([*self.producers.values(), *copies]):
            if (output := renamed.get(node.output, node.output)) in needed or node.op in MARKS:
                inputs = tuple(map(renamed.get, node.inputs, node.inputs))
                needed.update(inputs, [output])
                is_same = inputs == node.inputs and output == node.output
                nodes.append(node if is_same else Node(node.op, inputs, output, node.attrs, node.origin))
        return Graph(
            self.name,
            tuple(self.inputs),
            tuple(sources),
            tuple(reversed(nodes)),
            {name: type for name, type in types.items() if name in needed},
            {name: array for name, array in self.constants.items() if name in needed},
            decided=tuple(sorted(self.consulted)),
            deciding=tuple(sorted(self.deciding)),
        )
