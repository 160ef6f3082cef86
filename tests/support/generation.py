"""One step of a language model, wrapped in control flow as exporters do it.

Its inputs are the ids, the mask, the positions and then the cache. Its outputs are the logits and the new cache.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

_FLAG, _INT = TensorProto.BOOL, TensorProto.INT64


def _constants(**arrays):
    return [numpy_helper.from_array(np.array(value), name) for name, value in arrays.items()]


def _nodes(*lines, **attributes):
    """A line is `output Operator input...`."""
    return [helper.make_node(op, names, [y], **attributes.get(y, {})) for y, op, *names in map(str.split, lines)]


def _copy(step, prefix, given):
    """The step's nodes under other names, reading `given` in place of inputs. Also the names of its outputs."""
    names = {name: prefix + name for node in step.graph.node for name in node.output if name} | given
    nodes = [onnx.NodeProto.FromString(node.SerializeToString()) for node in step.graph.node]
    for node in nodes:
        node.name = node.name and prefix + node.name
        for listed in (node.input, node.output):
            listed[:] = [names.get(name, name) for name in listed]
    return nodes, [names[each.name] for each in step.graph.output]


def _values(names, dtype=TensorProto.FLOAT):
    return [helper.make_tensor_value_info(name, dtype, None) for name in names]


def _model(step, nodes, inputs, outputs, constants):
    graph = helper.make_graph(nodes, "generation", inputs, outputs, [*step.graph.initializer, *constants])
    return helper.make_model(graph, opset_imports=step.opset_import, ir_version=step.ir_version)


def _without_past(step):
    """Nodes that make an empty cache, and its names."""
    pasts = [each.name for each in step.graph.input[3:]]
    nodes = _nodes(*(f"no.{name} Slice {name} g.zeros g.zeros g.twos" for name in pasts))
    return nodes, {name: f"no.{name}" for name in pasts}


def merged(step, by_flag=True):
    """An `If` takes the side with a cache or that without, by `use_cache_branch` or by the cache's length."""
    (emptying, empty), sides = _without_past(step), {}
    for side, before, given in (("then_branch", [], {}), ("else_branch", emptying, empty)):
        nodes, outputs = _copy(step, f"{side}.", given)
        sides[side] = helper.make_graph([*before, *nodes], side, [], _values(outputs))
    flags = [helper.make_tensor_value_info("use_cache_branch", _FLAG, [1])] * by_flag
    lines = (
        f"g.past Shape {step.graph.input[3].name}",
        "g.length Gather g.past g.twos",
        "g.cached Greater g.length g.zeros",
    )
    condition, names = "use_cache_branch" if by_flag else "g.cached", [each.name for each in step.graph.output]
    nodes = [*_nodes(*lines), helper.make_node("If", [condition], names, **sides)]
    constants = _constants(**{"g.zeros": [0], "g.twos": [2]})
    return _model(step, nodes, [*step.graph.input, *flags], step.graph.output, constants)


def greedy(step):
    """One `Loop` appends the likeliest token until `most` have been made or one is `stop`."""
    names = [each.name for each in step.graph.input]
    carried = {name: f"now.{name}" for name in names}
    nodes, (logits, *presents) = _copy(step, "step.", carried)
    nodes += _nodes(
        f"g.last Slice {logits} g.minus g.end g.ones",
        "g.token ArgMax g.last",
        f"g.mask Concat {carried[names[1]]} g.one",
        f"g.position Gather {carried[names[2]]} g.minus",
        "g.following Add g.position g.ones",
        "g.number Squeeze g.token",
        "g.stops Equal g.number stop",
        "g.goes Not g.stops",
        **{"g.token": {"axis": 2, "keepdims": 0}, "g.mask": {"axis": 1}, "g.position": {"axis": 1}},
    )
    now = [*_values(list(carried.values())[:3], _INT), *_values(list(carried.values())[3:])]
    scalars = [helper.make_tensor_value_info(*each, []) for each in (("g.turn", _INT), ("g.on", _FLAG))]
    results = [*_values(["g.goes"], _FLAG), *_values(["g.token", "g.mask", "g.following"], _INT), *_values(presents)]
    body = helper.make_graph(nodes, "body", [*scalars, *now], [*results, *_values(["g.number"], _INT)])
    loop = helper.make_node(
        "Loop", ["most", "g.yes", *names], [*(f"last.{name}" for name in names), "tokens"], body=body
    )
    constants = _constants(**{"g.minus": [-1], "g.end": [2**62], "g.ones": [1], "g.one": [[1]], "g.yes": True})
    limits = [helper.make_tensor_value_info(name, _INT, []) for name in ("most", "stop")]
    return _model(step, [loop], [*step.graph.input, *limits], _values(["tokens"], _INT), constants)


def feed_of(step, length, past, seed=0):
    random, (ids, mask, positions, *cache) = np.random.default_rng(seed), step.graph.input
    feed = {
        ids.name: random.integers(10, 40, (1, length)),
        mask.name: np.ones((1, past + length), np.int64),
        positions.name: np.arange(past, past + length)[None],
    }
    for each in cache:
        _, heads, _, width = (dim.dim_value for dim in each.type.tensor_type.shape.dim)
        feed[each.name] = random.standard_normal((1, heads, past, width), np.float32)
    return feed
