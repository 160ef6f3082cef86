"""Tasks, and the plan that says how a model is made of them."""

from __future__ import annotations

import hashlib
import json
import pickle
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from stages.errors import UnsupportedError
from stages.ir.allowed_sizes import allowed_sizes
from stages.ir.dtypes import DType
from stages.ir.graph import Graph, Node, TensorType
from stages.ir.operators import OPERATORS, block_product_of, flops, is_map
from stages.ir.sizes import Guard, Substitution, by_number, collecting, from_plain, symbols_of, to_plain
from stages.ir.workload import FIXED, Case, Workload


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class Task:
    """One fused group of operators with one output, under canonical names.

    The graph's constants are the scalars that the code embeds. Parameters are among its inputs: a task knows
    which of them stay the same from call to call, and so may be packed, but not their values.

    A chain is a task whose parts could each be a task, and are fused so that the `cuts` between them stay in cache.
    """

    graph: Graph
    parameters: frozenset[str]
    cuts: tuple[str, ...] = ()

    @cached_property
    def key(self) -> str:
        return digest_of(self.to_json())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Task) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __reduce__(self) -> tuple[Any, ...]:
        """A task goes to workers with every call. So it is taken apart once, and each of them puts it together once."""
        return _unpickled, (self._pickled,)

    @cached_property
    def _pickled(self) -> bytes:
        return pickle.dumps((self.graph, self.parameters, self.cuts))

    @property
    def as_sent(self) -> Task:
        """As a worker has it. There the terms of each open size have one order, whatever they had here."""
        return _unpickled(self._pickled) if self.is_open else self

    def seed(self, seed: int) -> int:
        """The task's own fork of a run's seed, so that what it draws does not depend on the other tasks."""
        return _seed_of(seed, self.key)

    @cached_property
    def is_open(self) -> bool:
        """Then its code reads the model's sizes, and serves any that the model's guards allow."""
        return self.graph.is_open

    def given(self, values: Substitution) -> Task:
        return Task(self.graph.given(values), self.parameters, self.cuts) if self.is_open else self

    @cached_property
    def needs(self) -> tuple[Guard, ...]:
        """Of its open sizes. If it lies on a side of a branch, only the calls that get there meet them."""
        types = self.graph.types
        with collecting() as needed:
            for node in self.graph.nodes if self.is_open else ():
                OPERATORS[node.op].infer(*(types[name] for name in node.inputs), **node.attrs)
        return tuple(Guard(*each, point=1) for each in needed)

    def takes(self, values: Substitution) -> bool:
        return all(each.condition.given(values) for each in self.needs)

    @cached_property
    def own_sizes(self) -> Mapping[int, int]:
        """By their numbers, values that meet its needs, in place of the typical ones."""
        values = allowed_sizes([each for guard in self.needs for each in symbols_of(guard.condition.size)], self.needs)
        return {each.number: value for each, value in values.items()} if self.takes(values.__getitem__) else {}

    @cached_property
    def typical(self) -> Task:
        """At the sizes for which its schedules are listed and estimated."""
        return self.given(lambda each: self.own_sizes.get(each.number, each.typical))

    @property
    def output(self) -> str:
        return self.graph.outputs[0]

    @cached_property
    def anchor(self) -> Node | None:
        """The first operator that needs a loop of its own, which decides the template."""
        return next((node for node in self.graph.nodes if not is_map(node)), None)

    @cached_property
    def parts(self) -> tuple[Task, ...]:
        """Of a chain, in their order and under its names. Each reads the output of the one before."""
        given = (*self.graph.inputs, *self.cuts)
        graphs = (self.graph.between([each for each in given if each != end], end) for end in (*self.cuts, self.output))
        return tuple(Task(graph, self.parameters.intersection(graph.inputs)) for graph in graphs)

    @cached_property
    def integer_bits(self) -> int | None:
        """Of the widest operand, if all its products are sums of 8- or 16-bit integers. That decides their peak."""
        if self.anchor and (form := block_product_of(self.graph, self.anchor)):
            return 8 if form.rounds else None
        products = [node for node in self.graph.nodes if node.op in ("matmul", "conv")]
        bits = max((8 * self.graph.types[name].dtype.itemsize for node in products for name in node.inputs), default=0)
        return bits if 0 < bits <= 16 and all(node.attrs.get("into") == "int32" for node in products) else None

    @cached_property
    def flops(self) -> int:
        """At typical sizes, like `nbytes`."""
        return self.typical.flops if self.is_open else sum(flops(self.graph, node) for node in self.graph.nodes)

    @cached_property
    def nbytes(self) -> int:
        """The size of all that it reads and writes. Of a table, it reads no more than what it picks out."""
        types, readers = self.typical.graph.types, self.graph.readers()

        def read(name: str) -> int:
            picks = all(OPERATORS[node.op].element and not OPERATORS[node.op].rereads for node in readers[name])
            picked = sum(types[node.output].size for node in readers[name]) if picks else types[name].size
            return min(picked, types[name].size) * types[name].dtype.itemsize

        return sum(map(read, self.graph.inputs)) + types[self.output].nbytes

    def mean_work(self, workload: Workload) -> tuple[int, int]:
        """The `flops` and `nbytes` of the mean call."""
        sized = [(case.share, self.given(by_number(case.sizes))) for case in workload.of_task(self).timed]
        return round(sum(share * each.flops for share, each in sized)), round(
            sum(share * each.nbytes for share, each in sized)
        )

    @cached_property
    def name(self) -> str:
        """A label for people, such as `conv+add+relu 1x56x56x64 * 3x3x64x64`. It need not be unique."""
        operators = list(dict.fromkeys(node.op for node in self.graph.nodes))
        if self.cuts:
            operators = [">".join(part.anchor.op for part in self.parts if part.anchor)]
        shown = self.anchor.inputs if self.anchor else self.graph.outputs
        shapes = " * ".join("x".join(map(str, self.graph.types[name].shape)) or "scalar" for name in shown)
        stride = max(self.anchor.attrs.get("strides", (1,))) if self.anchor else 1
        return f"{'+'.join(operators[:5])}{'+...' * (len(operators) > 5)} {shapes}" + f" /{stride}" * (stride > 1)

    def to_json(self) -> dict[str, Any]:
        graph = self.graph
        return {
            "inputs": [
                {
                    "name": name,
                    "shape": list(to_plain(graph.types[name].shape)),
                    "dtype": graph.types[name].dtype.value,
                    "parameter": name in self.parameters,
                }
                for name in graph.inputs
            ],
            # As text, since JSON has no infinity.
            "constants": [
                {"name": name, "dtype": graph.types[name].dtype.value, "value": repr(array.item())}
                for name, array in graph.constants.items()
            ],
            "nodes": [
                {
                    "op": node.op,
                    "inputs": list(node.inputs),
                    "output": node.output,
                    "attrs": {key: to_plain(each) for key, each in node.attrs.items()},
                }
                for node in graph.nodes
            ],
        } | ({"cuts": list(self.cuts)} if self.cuts else {})

    @staticmethod
    def from_json(data: Mapping[str, Any]) -> Task:
        types = {
            each["name"]: TensorType(from_plain(each["shape"]), DType.of(each["dtype"])) for each in data["inputs"]
        }
        inputs = tuple(types)
        constants = {each["name"]: _scalar(each["value"], DType.of(each["dtype"])) for each in data["constants"]}
        types |= {name: TensorType.of(array) for name, array in constants.items()}
        nodes = []
        for each in data["nodes"]:
            if each["op"] not in OPERATORS:
                raise UnsupportedError(f"the task uses the unknown operator {each['op']}. Upgrade Tuneline.")
            attrs = {key: from_plain(value) for key, value in each["attrs"].items()}
            node = Node(each["op"], tuple(each["inputs"]), each["output"], attrs)
            types[node.output] = OPERATORS[node.op].infer(*(types[name] for name in node.inputs), **attrs)
            nodes.append(node)
        graph = Graph("task", inputs, (nodes[-1].output,), tuple(nodes), types, constants)
        parameters = frozenset(each["name"] for each in data["inputs"] if each["parameter"])
        return Task(graph, parameters, tuple(data.get("cuts", ())))


def _scalar(text: str, dtype: DType) -> Any:
    return np.array(text == "True" if dtype is DType.BOOL else (float if dtype.is_float else int)(text), dtype.numpy)


@dataclass(frozen=True)
class Step:
    """One call of a task on a model's tensors."""

    task: str  # its key
    inputs: tuple[str, ...]
    output: str
    origins: tuple[str, ...]  # for each node of the task, what the model calls it


@dataclass(frozen=True)
class Mark:
    """One of the graph's marks among the steps. An operand that it hands on is a step's output, and its alone."""

    node: Node
    position: int  # the number of steps before it
    results: Mapping[int, str]  # by index, those that are read


@dataclass(frozen=True, eq=False)
class Source:
    """What other plans of a model can be made from, and tried on."""

    graph: Graph  # before any pass
    samples: tuple[Case, ...]  # all of the user's that it serves


@dataclass(frozen=True, eq=False)
class Plan:
    """A model, split into tasks."""

    graph: Graph
    tasks: Mapping[str, Task]  # by key, in order of first use
    steps: tuple[Step, ...]
    views: Mapping[str, str]  # tensors that only see another's memory in a new shape
    results: tuple[str, ...]  # for each output of the graph, a step's output that is that one's alone
    workload: Workload = FIXED  # for which a plan with open sizes is tuned
    marks: tuple[Mark, ...] = ()
    source: Source | None = None  # only for a run that searches precisions

    @cached_property
    def counts(self) -> Mapping[str, int]:
        return Counter(step.task for step in self.steps)

    @cached_property
    def key(self) -> str:
        """What a model's adoptions are filed under."""
        return digest_of(self.counts)

    def given(self, values: Substitution) -> Plan:
        """Its tasks stay filed under the keys of the open ones."""
        tasks = {key: task.given(values) for key, task in self.tasks.items()}
        marks = tuple(Mark(each.node.given(values), each.position, each.results) for each in self.marks)
        return Plan(self.graph.given(values), tasks, self.steps, self.views, self.results, marks=marks)


@lru_cache(maxsize=256, typed=True)
def _seed_of(seed: int, key: str) -> int:
    return int(digest_of([seed, key]), 16)


@lru_cache(maxsize=256)
def _unpickled(pickled: bytes) -> Task:
    return Task(*pickle.loads(pickled))
