"""The back end that `torch.compile(module, backend="tuneline")` finds through an entry point.

Dynamo hands over a graph for each stretch of Python between two breaks, and checks its own guards before each call.
The graph's arguments are its inputs and its weights alike. Here the weights become constants of a compiled model, so
that they stay packed, and each call first looks whether they are still the same.
"""

from __future__ import annotations

import inspect
import operator
import threading
import weakref
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils import _pytree as pytree

from pipeline.compiling.computation import compile
from pipeline.compiling.modules import Trace, refusing_gradients
from stages.create.frontends.pytorch.attention import UNFUSED
from stages.create.frontends.pytorch.blueprint import TracedBlueprint
from stages.create.frontends.pytorch.exporting import Call, of_call
from stages.create.frontends.pytorch.trees import OpenInt, array_of
from stages.errors import PipelineError, nearest_first, quoted
from stages.host.forks import fork_safe
from stages.host.writes import Watch

_OPTIONS = inspect.signature(compile).parameters.keys() - {"model", "example", "shapes", "dims", "outputs"}
_SIGNATURE = inspect.signature(lambda *inputs: None)  # of `_Bound`
_TRACES_KEPT = 16


def backend(
    graph: Any, example_inputs: Sequence[Any], *, options: Mapping[str, Any] | None = None, mode: str | None = None
) -> Callable[..., Any]:
    """`options` are keywords of `compile`. Nothing is compiled before the first call, whose errors Dynamo leaves be."""
    if mode:
        raise PipelineError(
            f"the back end has no mode {quoted(mode)}. Tune the module, and pass options={{'log': ...}}."
        )
    for name in options or ():
        if name not in _OPTIONS:
            raise PipelineError(f"the back end has no option {quoted(name)}. It has: {nearest_first(name, _OPTIONS)}.")
    return _Compiled(graph, example_inputs, dict(options or {})).call


def _value(node: Any) -> Any:
    return node.meta.get("example_value")


def _storages(*nodes: Any) -> set[Any]:
    leaves = pytree.tree_leaves([_value(each) for each in nodes])
    return {StorageWeakRef(each.untyped_storage()) for each in leaves if isinstance(each, torch.Tensor)}


def _split(module: Any) -> tuple[Any, Any, list[Any]]:
    """The graph that computes, one that makes the results from the arguments and its outputs, and those outputs.

    A compiled model's outputs are new tensors. But after a break, Python may write through a view of an argument or of
    another result. So the second graph has PyTorch take such views, and also works out sizes and sets the grad mode.
    """
    arguments, (output,) = module.graph.find_nodes(op="placeholder"), module.graph.find_nodes(op="output")
    holders = Counter(storage for node in {*arguments, *output.all_input_nodes} for storage in _storages(node))
    head, tail, computed = torch.fx.Graph(), torch.fx.Graph(), list[Any]()
    given, results = tail.placeholder("arguments"), tail.placeholder("results")
    late = {each: tail.call_function(operator.getitem, (given, at)) for at, each in enumerate(arguments)}

    def afterwards(node: Any) -> Any:
        if node not in late:
            sources, storages = node.all_input_nodes, _storages(node)
            is_tensor = isinstance(_value(node), torch.Tensor)
            if same := [each for each in sources if is_tensor and _value(each) is _value(node)]:
                late[node] = afterwards(same[0])  # it has worked in place, or has had nothing to do
            elif storages <= _storages(*sources) and all(holders[each] > 1 for each in storages):
                late[node] = tail.node_copy(node, afterwards)
            else:
                late[node] = tail.call_function(operator.getitem, (results, len(computed)))
                computed.append(node)
        return late[node]

    returned, early = torch.fx.map_arg(output.args[0], afterwards), dict[Any, Any]()
    for node in module.graph.nodes:
        if node.target is torch._C._set_grad_enabled:
            tail.node_copy(node)
        elif node is not output:
            early[node] = head.node_copy(node, early.__getitem__)
            early[node].target = UNFUSED.get(node.target, node.target)
    head.output(tuple(early[each] for each in computed))
    tail.output(returned)
    return torch.fx.GraphModule(module, head), torch.fx.GraphModule(module, tail), computed


class _Watch:
    """PyTorch counts the writes to a tensor, but not those through `.data` or NumPy, nor any in inference mode.

    So its memory is watched too. The count is for writes that pass the processor by, as a copy from a GPU may.
    """

    def __init__(self, weight: Any) -> None:
        self._state, self._memory = self._of(weight), Watch(array_of(weight))

    @staticmethod
    def _of(weight: Any) -> object:
        return weight.is_inference() or weight._version, weight.data_ptr(), weight.stride()

    def holds(self, weight: Any) -> bool:
        return self._of(weight) == self._state and not self._memory.has_changed()


@dataclass
class _Model:
    """A graph with the weights of one module."""

    watches: list[_Watch]
    traces: list[Trace]
    references: list[weakref.ref[Any]]


@dataclass(frozen=True)
class _Roles:
    """What each of a graph's arguments is to the compiled model, by its place. Those that it ignores have no role."""

    count: int
    weights: list[int]
    inputs: list[int]
    floats: list[int]  # constants of a trace
    sizes: dict[int, tuple[int, int]]  # ints that are read from an input's axis, so that the compiler knows them equal
    open: list[tuple[int, int]]  # axes, by the place among `inputs`

    @staticmethod
    def of(nodes: Sequence[Any], examples: Sequence[Any], used: Sequence[int]) -> _Roles:
        values = list(map(_value, nodes))
        floats = [at for at in used if _is_python_float(nodes[at])]
        weights = [at for at in used if _is_weight(examples[at], values[at])]
        others = [at for at in used if at not in {*floats, *weights}]
        tensors = [at for at in others if isinstance(values[at], torch.Tensor)]
        axes = {str(values[at].shape[axis]): (at, axis) for at in tensors for axis in _open_axes(values[at])}
        sizes = {at: axes[str(values[at])] for at in others if at not in tensors and str(values[at]) in axes}
        inputs = [at for at in others if at not in sizes]
        open = [(leaf, axis) for leaf, at in enumerate(inputs) for axis in _open_axes(values[at])]
        return _Roles(len(nodes), weights, inputs, floats, sizes, open)

    def taken(self, arguments: Sequence[Any]) -> list[Any]:
        """What a call passes to the compiled model."""
        inputs = [OpenInt(arguments[at]) if isinstance(arguments[at], int) else arguments[at] for at in self.inputs]
        return [*inputs, *(arguments[at].item() for at in self.floats)]

    def arguments(self, taken: Sequence[Any], weights: Sequence[Any]) -> list[Any]:
        given = dict(zip((*self.inputs, *self.floats, *self.weights), (*taken, *weights), strict=True))
        given |= {at: given[tensor].shape[axis] for at, (tensor, axis) in self.sizes.items()}
        given |= {at: np.float64(given[at]) for at in self.floats}  # which has `item` too
        return [given.get(at) for at in range(self.count)]


def _is_written(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value._version > 0


def _is_weight(example: Any, value: Any) -> bool:
    """A parameter or a buffer, which Dynamo marks, that the graph only reads."""
    is_marked = getattr(example, "_dynamo_static_input_type", None) is not None
    return (is_marked or isinstance(example, torch.nn.Parameter)) and not _is_written(value) and not _open_axes(value)


def _is_python_float(node: Any) -> bool:
    """Dynamo passes one that has varied as a tensor. Operators need it as a constant."""
    is_wrapped = getattr(node.meta.get("grapharg"), "pass_arg_as_tensor", False)
    return is_wrapped and _value(node).is_floating_point() and all(user.target == "item" for user in node.users)


def _open_axes(value: Any) -> list[int]:
    return [axis for axis, size in enumerate(getattr(value, "shape", (value,))) if not str(size).isdigit()]


class _Bound(torch.nn.Module):  # type: ignore[misc]
    """A graph as a module with weights, whose `forward` takes only the rest."""

    def __init__(self, graph: Any, roles: _Roles, weights: Sequence[Any]) -> None:
        super().__init__()
        self.graph, self._roles = graph, roles
        for number, each in enumerate(weights):
            self.register_buffer(f"weight_{number}", each.detach())

    def forward(self, *inputs: Any) -> Any:
        weights = [getattr(self, f"weight_{number}") for number in range(len(self._roles.weights))]
        return self.graph(*self._roles.arguments(inputs, weights))


class _Compiled:
    def __init__(self, module: Any, examples: Sequence[Any], options: Mapping[str, Any]) -> None:
        self._options, (self._head, self._tail, computed) = options, _split(module)
        nodes, copies = (each.graph.find_nodes(op="placeholder") for each in (module, self._head))
        self._roles = _Roles.of(nodes, examples, [at for at, each in enumerate(copies) if each.users])
        written = [at for at, each in enumerate(nodes) if _is_written(_value(each))]
        self._is_idle = not computed and not written
        # The results and the arguments that PyTorch would give a gradient function.
        self._tracked = [at for at, each in enumerate(computed) if getattr(_value(each), "requires_grad", False)]
        self._tracked_writes = [at for at in written if _value(nodes[at]).grad_fn]
        self._models: dict[tuple[int, ...], _Model] = {}  # Dynamo uses one graph for all modules that are alike
        self._lock = fork_safe(threading.RLock())

    def call(self, *arguments: Any) -> Any:
        if self._is_idle:
            return self._tail.forward(arguments, ())
        weights = [arguments[at] for at in self._roles.weights]
        call = Call.of(_SIGNATURE, self._roles.taken(arguments), {})
        with torch.no_grad():
            with self._lock:
                trace = self._trace(self._model(weights), call, weights)
            results = list(trace(call))
        if torch.is_grad_enabled():
            for at in self._tracked:
                (results[at],) = refusing_gradients([results[at]], arguments)
            for at in self._tracked_writes:
                arguments[at].copy_(*refusing_gradients([arguments[at].detach().clone()], arguments))
        return self._tail.forward(arguments, results)

    def _model(self, weights: Sequence[Any]) -> _Model:
        """Up to date, and kept for as long as its weights live."""
        if not (model := self._models.get(key := tuple(map(id, weights)))):
            models = self._models
            references = [weakref.ref(each, lambda _: models.pop(key, None)) for each in weights]
            model = models[key] = _Model(list(map(_Watch, weights)), [], references)
        if not all(map(_Watch.holds, model.watches, weights)):
            for number, weight in enumerate(weights):
                if not model.watches[number].holds(weight):
                    watch, value = _Watch(weight), array_of(weight).copy()
                    for trace in model.traces:
                        if (name := f"weight_{number}") in trace.code.blueprint.parameters:
                            trace.code.change(name, value)
                    model.watches[number] = watch
        return model

    def _trace(self, model: _Model, call: Call, weights: Sequence[Any]) -> Trace:
        if found := next((each for each in model.traces if not each.refusal(call)), None):
            return found
        exported = of_call(_Bound(self._head, self._roles, weights), call, self._roles.open)
        compiled = compile(TracedBlueprint(exported.traced), **self._options)
        model.traces = [made := Trace(exported, compiled._specialisations), *model.traces][:_TRACES_KEPT]
        return made
