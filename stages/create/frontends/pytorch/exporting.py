"""From a module and a call of it, or from a program that the user has exported, to ONNX and a calling convention."""

from __future__ import annotations

import contextlib
import inspect
import logging
import threading
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from unittest import mock

import numpy as np
import torch
from onnxscript import ir
from torch._dynamo.eval_frame import reset_code
from torch.export import _patches, _trace
from torch.fx.experimental import _config as symbolic_config
from torch.nn.modules import transformer
from torch.nn.utils.stateless import _reparametrize_module
from torch.utils import _pytree as pytree

from stages.create.frontends.onnx import Source
from stages.create.frontends.pytorch import require_no_example
from stages.create.frontends.pytorch.attention import TRANSLATIONS
from stages.create.frontends.pytorch.blueprint import Traced
from stages.create.frontends.pytorch.guards import guards_of, kept_from_one, truth
from stages.create.frontends.pytorch.trees import Flattening, Kind, OpenInt, Tree, array_of, built, paths, shape_of
from stages.errors import PipelineError, UnsupportedError, quoted
from stages.host import spill
from stages.host.forks import fork_safe
from stages.ir.dtypes import Array
from stages.ir.graph import Declared
from stages.ir.shapes import Dims, Shapes, has_ranges, narrow_shapes

Axes = Collection[tuple[int, int]]  # each of a leaf
_INLINE = 64  # elements; larger weights stay out of the proto, which could not hold 2 GB of them
_SAME = 1e-5  # between two ways through a module that compute the same
#: Arguments that change an operator's result, and that the exporter drops without a word.
_DROPPED = {
    "allclose": "equal_nan",
    "avg_pool2d": "divisor_override",
    "avg_pool3d": "divisor_override",
    "cross_entropy_loss": "label_smoothing",
}
_exporting = fork_safe(threading.RLock())  # PyTorch's tracing keeps its state in globals


@dataclass(frozen=True)
class Call:
    tree: Tree  # of a dict of the arguments by name, so it does not matter which were keywords
    leaves: list[Any]
    mutables: list[Any]

    @staticmethod
    def of(signature: inspect.Signature, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Call:
        try:
            arguments = signature.bind(*args, **dict(sorted(kwargs.items()))).arguments
        except TypeError as error:
            raise PipelineError(f"the module cannot take these arguments: {error}.") from None
        flat = Flattening()
        return Call(flat.tree(dict(arguments)), flat.leaves, flat.mutables)

    @staticmethod
    def of_example(signature: inspect.Signature, example: Any) -> Call:
        if isinstance(example, Mapping):
            return Call.of(signature, (), example)
        return Call.of(signature, example if isinstance(example, tuple | list) else (example,), {})

    @property
    def form(self) -> object:
        """Calls with the same can differ only in their sizes and their tensors' values."""
        return self.tree, [(each.dtype, each.ndim) for each in self.leaves if isinstance(each, torch.Tensor)]


@dataclass(frozen=True)
class Effects:
    """What a call makes of the model's outputs, which it takes in this order."""

    result: Tree
    changed: Sequence[tuple[int, Tree]] = ()  # new contents for lists, dicts and objects among the arguments
    written: Sequence[int] = ()  # leaves that are overwritten


@dataclass(frozen=True)
class Exported:
    traced: Traced
    signature: inspect.Signature
    form: object
    effects: Effects
    example: Mapping[str, Array]

    def demand(self, shapes: Shapes | None, dims: Dims | None, inputs: Any, samples: Any) -> tuple[Any, Any]:
        """The inputs and the samples to tune on. A sample may be written as an example is, which stands in for none."""
        if isinstance(samples, Iterable) and not isinstance(samples, Mapping | str | bytes):
            return inputs, [self._by_name(each) for each in samples]
        if samples is None and not has_ranges(shapes, dims) and self.example:
            declared = {name: each.shape for name, each in self.traced.signatures().items()}
            narrowed, sample = narrow_shapes(declared, shapes or {}, dims or {}), {**self.example, **(inputs or {})}
            return None, [{name: _resized(each, narrowed.get(name)) for name, each in sample.items()}]
        return inputs, samples

    def _by_name(self, sample: Any) -> Any:
        if isinstance(sample, Mapping) and sample.keys() == {*self.traced.inputs}:
            return sample
        if (call := Call.of_example(self.signature, sample)).form != self.form:
            raise PipelineError("each sample must have the arguments that the example has, of its dtypes and ranks.")
        return dict(zip(self.traced.inputs, map(array_of, call.leaves), strict=True))


def _resized(value: Any, declared: Declared) -> Array:
    """Cut or repeated along the dimensions that have been fixed."""
    array = array_of(value) if isinstance(value, torch.Tensor) else np.asarray(value)
    for axis, size in enumerate(declared or ()):
        if isinstance(size, int) and axis < array.ndim and size != array.shape[axis]:
            array = np.take(array, range(size), axis, mode="wrap")
    return array


def export(model: Any, example: object) -> Exported:
    if not isinstance(model, torch.nn.Module):
        require_no_example(model, example)
        return _of_program(model)
    if example is None:
        raise PipelineError(
            f"a PyTorch module needs the arguments of one call, with which {type(model).__name__} is traced. "
            "Pass example=(x,), or a dict of keywords. Their sizes need not be those of later calls."
        )
    if isinstance(model, torch.jit.ScriptModule):
        raise UnsupportedError("PyTorch's exporter does not take TorchScript. Pass the module that it was made from.")
    model = unwrapped(model)
    return of_call(model, Call.of_example(signature_of(model), example))


def unwrapped(module: Any) -> Any:
    """The module within one that `torch.compile` has made."""
    return getattr(module, "_orig_mod", module)


def signature_of(module: Any) -> inspect.Signature:
    parameters = inspect.signature(module.forward).parameters.values()
    return inspect.Signature([each.replace(annotation=each.empty) for each in parameters])  # so it can be pickled


def of_call(module: Any, call: Call, open: Axes | None = None, weights: Mapping[str, Array] | None = None) -> Exported:
    """All dimensions that the module allows are open, or only those named. `weights` stand in for its own."""
    example = [array_of(each).copy() for each in call.leaves]
    with _quietly(), torch.inference_mode(False), torch.no_grad(), _traceable(module):
        flat, converted, guards = _widest(module, call) if open is None else _exported(module, call, open)
    traced = _read(converted, type(module).__name__, call, flat.effects, guards, weights or {})
    return Exported(traced, flat.signature, call.form, flat.effects, dict(zip(traced.inputs, example, strict=True)))


class _Flat(torch.nn.Module):  # type: ignore[misc]
    """A module as a function from leaves to tensors, which also returns all that the module does to its arguments."""

    def __init__(self, module: Any, tree: Tree) -> None:
        super().__init__()
        self.module, self.signature, self.training = module, signature_of(module), False
        seen: list[Effects] = []  # the tracer undoes what `forward` does to attributes
        self._tree, self._note = tree, seen.append
        self._latest: Callable[[], Effects] = lambda: seen[-1]

    @property
    def effects(self) -> Effects:
        return self._latest()

    def forward(self, *leaves: Any) -> tuple[Any, ...]:
        mutables: list[Any] = []
        bound = inspect.BoundArguments(self.signature, built(self._tree, iter(leaves), mutables))

        def states() -> Iterator[tuple[Tree, list[Any]]]:
            for each in mutables:
                yield (flat := Flattening(mutables)).contents(each), flat.leaves

        before, versions = list(states()), [getattr(each, "_version", 0) for each in leaves]
        flat = Flattening(mutables)
        result = flat.tree(self.module(*bound.args, **bound.kwargs))
        changed = [
            (number, flat.contents(mutables[number]))
            for number, (old, new) in enumerate(zip(before, states(), strict=True))
            if old[0] != new[0] or list(map(id, old[1])) != list(map(id, new[1]))
        ]
        written = [at for at, each in enumerate(leaves) if getattr(each, "_version", 0) != versions[at]]
        self._note(Effects(result, changed, written))
        # Copies, so that each output has a name of its own.
        return tuple(
            each.clone() if isinstance(each, torch.Tensor) else torch.scalar_tensor(each, dtype=torch.int64)
            for each in (*flat.leaves, *(leaves[at] for at in written))
        )


def _copies(leaves: Sequence[Any]) -> tuple[Any, ...]:
    """Dense and apart, since a trace takes one tensor that it is given twice for one input."""
    return tuple(
        int(each) if isinstance(each, int) else each.detach().clone(memory_format=torch.contiguous_format)
        for each in leaves
    )


def _traceable(module: Any) -> contextlib.AbstractContextManager[None]:
    """The tracer refuses parameters that were made in inference mode, so copies stand in for those."""
    made = {name: each for name, each in module.named_parameters() if each.is_inference()}
    copies = {name: torch.nn.Parameter(each.detach().clone(), requires_grad=False) for name, each in made.items()}
    return _reparametrize_module(module, copies, tie_weights=True) if copies else contextlib.nullcontext()


def _widest(module: Any, call: Call) -> tuple[_Flat, Any, list[str]]:
    """Some of PyTorch's layers tie a trace to a batch of 1. So one of 2 is tried first, which may serve them all."""
    shapes = list(map(shape_of, call.leaves))
    open = [(leaf, axis) for leaf, shape in enumerate(shapes) for axis in range(len(shape))]

    def finished(flat: _Flat, program: Any, guards: list[str], leaves: Sequence[Any]) -> tuple[_Flat, Any, list[str]]:
        converted = _converted(program)  # first, since it refuses a module that running would change
        guards = _with_later(guards, converted, {"leaves": range(len(leaves))})
        return flat, converted, [each for each in guards if not _is_needless(each, flat, converted, leaves)]

    if {shape[0] for shape in shapes if len(shape) > 1} == {1}:
        pairs = [torch.cat([each, each]) if getattr(each, "shape", ())[:1] == (1,) else each for each in call.leaves]
        with contextlib.suppress(UnsupportedError):
            flat, program, guards = _traced(module, Call(call.tree, pairs, []), open)
            if all(truth(each, shapes) or kept_from_one(each) for each in guards):
                wider = finished(flat, program, guards, pairs)
                if all(truth(each, shapes) for each in wider[2]):
                    return wider
    return finished(*_traced(module, call, open), call.leaves)


def _exported(module: Any, call: Call, open: Axes) -> tuple[_Flat, Any, list[str]]:
    flat, program, guards = _traced(module, call, open)
    converted = _converted(program)
    return flat, converted, _with_later(guards, converted, {"leaves": range(len(call.leaves))})


def _with_later(guards: Sequence[str], converted: Any, arguments: Mapping[str, Any]) -> list[str]:
    """Converting decomposes operators, and that may branch on sizes too, as it does for an adaptive pool."""
    program = converted.exported_program
    return list(dict.fromkeys((*guards, *guards_of(program, _stand_ins(program), arguments))))


def _traced(module: Any, call: Call, open: Axes) -> tuple[_Flat, Any, list[str]]:
    """If the module cannot be traced with those dimensions open, then those of size 1 are fixed, and then all."""
    shapes, auto = list(map(shape_of, call.leaves)), torch.export.Dim.AUTO
    cause: Exception = RuntimeError("its trace does not hold for its own example")
    for axes in dict.fromkeys((tuple(open), tuple(each for each in open if shapes[each[0]][each[1]] > 1), ())):
        dynamic = tuple(
            {axis: auto for axis in range(each.ndim) if (leaf, axis) in axes}
            if isinstance(each, torch.Tensor)
            else auto
            for leaf, each in enumerate(call.leaves)
        )
        flat = _Flat(module, call.tree)
        try:
            # Or else a size of 1 in the example is taken for a constant.
            with symbolic_config.patch(backed_size_oblivious=True), _open_recurrences(), _unread_masks():
                shaped = {"dynamic_shapes": (dynamic,)} if dynamic else {}
                program = torch.export.export(flat, _copies(call.leaves), strict=False, **shaped)
        except PipelineError:
            raise
        except Exception as error:
            cause = error
            continue
        _settle_constant_sizes(program)
        guards = guards_of(program, _stand_ins(program), {"leaves": range(len(shapes))})
        if all(truth(each, shapes) for each in guards):
            return flat, program, guards
    raise UnsupportedError(
        f"PyTorch cannot export {type(module).__name__} for these arguments: {_first_line(cause)}.\n"
        'If its Python branches on the values of tensors, use torch.compile(module, backend="tuneline").'
    ) from cause


@contextlib.contextmanager
def _open_recurrences() -> Iterator[None]:
    """As in PyTorch's own ONNX export. Otherwise a recurrent layer is traced step by step, which fixes its length."""
    # Dynamo traces each loop through one inner function, and trips over what it has kept of that from an earlier trace.
    for each in filter(inspect.iscode, _patches.while_loop.__code__.co_consts):
        reset_code(each)
    with _patches.register_lstm_while_loop_decomposition(), _patches.register_gru_while_loop_decomposition():
        yield


def _unread_masks() -> contextlib.AbstractContextManager[Any]:
    """PyTorch's transformers look whether a mask is the causal one. That is only a hint, and no trace can follow it."""
    return mock.patch.object(
        transformer, "_detect_is_causal_mask", lambda mask, is_causal=None, size=None: is_causal is True
    )


def _settle_constant_sizes(program: Any) -> None:
    """An open size that the module fixes stays a symbol, which the exporter refuses for a recurrent layer's state."""
    for node in program.graph.find_nodes(op="placeholder"):
        if isinstance(value := node.meta.get("val"), torch.Tensor) and hasattr(value, "fake_mode"):
            sizes = [int(str(each)) if str(each).isdigit() else each for each in value.shape]
            if list(map(type, sizes)) != list(map(type, value.shape)):
                with value.fake_mode:
                    node.meta["val"] = value.new_empty(sizes)


def _stand_ins(program: Any) -> list[Any]:
    given = [each.arg for each in program.graph_signature.input_specs if each.kind.name == "USER_INPUT"]
    values = {node.name: node.meta.get("val") for node in program.graph.find_nodes(op="placeholder")}
    return [values[each.name] for each in given if not hasattr(each, "value")]


def _is_needless(guard: str, flat: _Flat, converted: Any, leaves: Sequence[Any]) -> bool:
    """Whether it only keeps a size from being 1, and the trace gives what the module does at that size all the same.

    Attention has such a guard, because it leaves out the causal mask for a single token.
    """
    if not (place := kept_from_one(guard)) or any(isinstance(each, int) for each in leaves):
        return False
    program = converted.exported_program
    (leaf, axis), stand_ins, cut = place, _stand_ins(program), list(leaves)
    for number, each in enumerate(stand_ins):
        for other, size in enumerate(getattr(each, "shape", ())):
            if str(size) == str(stand_ins[leaf].shape[axis]):
                cut[number] = cut[number].narrow(other, 0, 1)
    try:
        with torch.random.fork_rng(devices=[]):
            expected = _Flat(flat.module, flat._tree)(*_copies(cut))
            got = program.module(check_guards=False)(*_copies(cut))
        torch.testing.assert_close(got, expected, rtol=_SAME, atol=_SAME * _largest(expected))
    except Exception:  # they differ, or the module refuses that size
        return False
    return True


def _largest(tensors: Sequence[Any]) -> float:
    return max((float(each.abs().max()) for each in tensors if each.is_floating_point() and each.numel()), default=0)


def _operators(program: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each with the arguments that it is given, by name."""
    for graph in program.graph_module.modules():
        for node in graph.graph.nodes if isinstance(graph, torch.fx.GraphModule) else ():
            if schema := getattr(node.target, "_schema", None):
                given = dict(zip((each.name for each in schema.arguments), node.args, strict=False)) | node.kwargs
                yield schema.name.rpartition(":")[2], given


def _require_inference(program: Any) -> None:
    """A module in training mode is refused only if that makes a difference which a compiled model cannot follow."""
    for name, given in _operators(program):
        is_training = given.get("train") or given.get("training")
        has_no_effect = 0 in (given.get("p"), given.get("dropout")) or given.get("running_mean", 0) is None
        if given.get("dropout_p") or (is_training and not has_no_effect):
            raise UnsupportedError(
                f"the module is in training mode, which changes what {name} does, "
                "and Tuneline is for inference. Call module.eval() first."
            )


def _require_faithful(program: Any) -> None:
    for name, given in _operators(program):
        lost = f"{_DROPPED[name]}=" if name in _DROPPED and given.get(_DROPPED[name]) else None
        if name == "multinomial" and given["num_samples"] != 1 and not given.get("replacement"):
            lost = "replacement=False"
        if lost:
            raise UnsupportedError(
                f"PyTorch's exporter ignores {lost} of {name}, so the result would be wrong. Write that step another "
                "way, or leave it to PyTorch with torch.compile and torch.compiler.disable."
            )


def _converted(program: Any) -> Any:
    """Not optimised, so that the weights keep their names and their values."""
    _require_inference(program)
    try:
        with symbolic_config.patch(backed_size_oblivious=True), _open_recurrences():
            converted = torch.onnx.export(
                program, dynamo=True, optimize=False, verbose=False, custom_translation_table=TRANSLATIONS
            )
    except torch.onnx.OnnxExporterError as error:
        raise UnsupportedError(f"PyTorch cannot convert the model to ONNX: {_first_line(error)}.") from error
    _require_stateless(converted.exported_program, "BUFFER_MUTATION", "PARAMETER_MUTATION")
    _require_faithful(converted.exported_program)
    return converted


def _require_stateless(program: Any, *kinds: str) -> None:
    """The exporter drops such writes without a word."""
    for each in program.graph_signature.output_specs:
        if each.kind.name in kinds:
            raise UnsupportedError(
                f"the model changes {quoted(each.target.removeprefix('module.'))} in place as it runs, which its "
                'export leaves out. Use torch.compile(module, backend="tuneline"), or return the new value.'
            )


def _first_line(error: BaseException) -> str:
    """Of the innermost cause, since the exporter wraps that in general advice."""
    while isinstance(error, torch.onnx.OnnxExporterError) and error.__cause__:
        error = error.__cause__
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0].rstrip('.')}"


def _of_program(model: Any) -> Exported:
    is_converted = isinstance(model, torch.onnx.ONNXProgram)
    if (program := model.exported_program if is_converted else model) is None:
        raise UnsupportedError("the ONNXProgram does not say how it is called. Pass its model_proto.")
    with _quietly():
        converted = model if is_converted else _converted(program)
    _require_inference(program)
    _require_stateless(converted.exported_program, "BUFFER_MUTATION", "PARAMETER_MUTATION", "USER_INPUT_MUTATION")
    _require_faithful(converted.exported_program)

    def nested(specs: Sequence[Any], kind: str, tree: Any, leaves: Iterator[Any]) -> Any:
        args = [each.arg for each in specs if each.kind.name == kind]
        return pytree.tree_unflatten([each.value if hasattr(each, "value") else next(leaves) for each in args], tree)

    def arguments(leaves: Sequence[Any]) -> tuple[Any, Any]:
        args, kwargs = nested(graph.input_specs, "USER_INPUT", program.call_spec.in_spec, iter(leaves))
        return args, kwargs

    graph, stand_ins = program.graph_signature, _stand_ins(program)
    args, kwargs = arguments(range(len(stand_ins)))
    names = program.module_call_graph[0].signature.forward_arg_names or ()
    names = [*(names[: len(args)] or (f"args_{at}" for at in range(len(args)))), *kwargs]
    signature = inspect.Signature([inspect.Parameter(each, inspect.Parameter.POSITIONAL_OR_KEYWORD) for each in names])
    places = {"args": args, "kwargs": kwargs, **dict(zip(names, (*args, *kwargs.values()), strict=True))}
    guards = _with_later(guards_of(program, stand_ins, places), converted, places)

    call = Call.of(signature, *arguments([_like(each) for each in stand_ins]))
    values = {node.name: node.meta.get("val") for node in program.graph.nodes}
    outputs = (_like(values[each]) for each in graph.user_outputs if isinstance(each, str) and each in values)
    effects = Effects(
        Flattening(call.mutables).tree(nested(graph.output_specs, "USER_OUTPUT", program.call_spec.out_spec, outputs))
    )
    traced = _read(converted, "program", call, effects, guards, {}, is_named=is_converted)
    example = Call.of(signature, *program.example_inputs).leaves if program.example_inputs else []
    arrays = {name: array_of(each).copy() for name, each in zip(traced.inputs, example, strict=False)}
    return Exported(traced, signature, call.form, effects, arrays if len(example) == len(traced.inputs) else {})


def _like(stand_in: Any) -> Any:
    return torch.empty((0,) * stand_in.ndim, dtype=stand_in.dtype) if hasattr(stand_in, "dtype") else OpenInt()


def _read(
    converted: Any,
    name: str,
    call: Call,
    effects: Effects,
    guards: Sequence[str],
    weights: Mapping[str, Array],
    is_named: bool = False,
) -> Traced:
    """The program is left as it was. Unless it `is_named`, its tensors get the names that they have in the module."""
    model = converted.model.clone()
    graph = model.graph
    if not is_named:
        _rename(graph, call, effects)
        _label_dimensions(graph, call)
    arrays = {}
    for key, each in graph.initializers.items():
        if key in weights:
            each.const_value = ir.tensor(weights[key], name=key)
        if (tensor := each.const_value).size > _INLINE:
            arrays[key] = weights[key] if key in weights else tensor.numpy()
            each.const_value = ir.ExternalTensor(key, 0, tensor.nbytes, tensor.dtype, shape=tensor.shape, name=key)
    own = {key: each for key, each in arrays.items() if key not in weights}
    for key, each in spill.spilled_if_large(own).items():
        arrays[key] = np.array(each, order="C") if each is own[key] else each  # the module's own may change
    proto = ir.to_proto(model)
    entries = {id(each): (each, arrays[each.name]) for each in proto.graph.initializer if each.name in arrays}
    integers = frozenset(at for at, each in enumerate(call.leaves) if isinstance(each, int))
    return Traced(Source(proto, name, None, entries), [each.name for each in graph.inputs], integers, guards)


def _rename(graph: Any, call: Call, effects: Effects) -> None:
    inputs, taken = list(paths(call.tree)), set[str]()

    def fresh(name: str) -> str:
        while name in taken:
            name += "_"
        taken.add(name)
        return name

    is_keyed = effects.result.kind is not Kind.TENSOR and all(each[0].isalpha() for each in paths(effects.result))
    results = list(paths(effects.result, *["output"] * (not is_keyed)))
    results += [f"updated.{at}" for at in range(len(graph.outputs) - len(results))]
    weights = list(graph.initializers.values())
    graph.initializers.clear()
    named = dict(zip(graph.inputs, inputs, strict=True)) | {each: each.name.removeprefix("module.") for each in weights}
    named = named | {each: name for each, name in zip(graph.outputs, results, strict=True) if each not in named}
    inner = (each for node in ir.traversal.RecursiveGraphIterator(graph) for each in node.outputs)
    for value, name in (named | {each: each.name for each in inner if each not in named and each.name}).items():
        value.name = fresh(name)
    for each in weights:
        graph.register_initializer(each)


def _label_dimensions(graph: Any, call: Call) -> None:
    """Those that the trace has found to be equal share a name. So do those of ids and masks that look alike."""
    labels, alike = dict[str, str](), dict[object, str]()
    for value, leaf in zip(graph.inputs, call.leaves, strict=True):
        usual = ("batch", "channels", "height", "width") if len(value.shape) == 4 else ("batch", "length")
        for axis, size in enumerate(value.shape):
            if not isinstance(size, int) and not str(size).isdigit():
                is_usual = axis < len(usual) and usual[axis] not in labels.values()
                label = labels.get(str(size), usual[axis] if is_usual else f"{value.name}_{axis}")
                label = label if leaf.is_floating_point() else alike.setdefault((leaf.shape, axis), label)
                labels.setdefault(str(size), label)
    for value in (*graph.inputs, *graph.outputs):
        if value.shape is not None:
            value.shape = ir.Shape(
                [int(size) if size.isdigit() else labels.get(size) for size in map(str, value.shape)]
            )


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter remarks on missing packages and on its own use of PyTorch, and prints each trace that fails."""
    unprinted = mock.patch.object(_trace, "print", lambda *text, **options: None, create=True)
    with _exporting, warnings.catch_warnings(), unprinted, contextlib.ExitStack() as undo:
        warnings.simplefilter("ignore", FutureWarning)
        warnings.filterwarnings("ignore", r"The tensor attributes? \S+_flat_weights")  # of its recurrent layers
        for logger in map(logging.getLogger, ("torch.onnx", "torch.fx.experimental.symbolic_shapes")):
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
        yield
