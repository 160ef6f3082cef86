import random

import numpy as np
import pytest

import pipeline
from stages.ir import Target
from tests.support.kernels import RUNNABLE
from tests.support.onnx_models import OnnxBuilder
from tests.support.open_models import assert_agrees_at, assert_is_right_at_drawn_sizes, compile_open


def _shape(dice):
    shape = [dice.choice([name, name, 1, 3, 20]) for name in "abc"[: dice.randint(1, 3)]]
    if not any(isinstance(dim, str) for dim in shape):
        shape[dice.randrange(len(shape))] = "d"
    return tuple(shape)


def _scan(b, dice):
    shape, dtype = _shape(dice), dice.choice(["float32", "int64", "int32", "float64"])
    switches = {"exclusive": dice.randint(0, 1), "reverse": dice.randint(0, 1)}
    y = b("CumSum", b.input("x", shape, dtype), np.int64(dice.randrange(len(shape))), **switches)
    return [b("Sub", y, "x") if dice.random() < 0.5 else y], {"x": shape}


def _scattered(b, dice, op, shapes, **attributes):
    operands = [b.input(name, shape, "int64" if name == "at" else "float32") for name, shape in shapes.items()]
    y = b(op, *operands, reduction=dice.choice(["add", "max"]), **attributes)
    return [b("Neg", y) if dice.random() < 0.5 else y], shapes


def _scatter_elements(b, dice):
    shape = _shape(dice)
    axis = dice.randrange(len(shape))
    updates = (*shape[:axis], dice.choice(["n", "n", 2]), *shape[axis + 1 :])
    return _scattered(b, dice, "ScatterElements", {"x": shape, "at": updates, "new": updates}, axis=axis)


def _scatter_nd(b, dice):
    shape, leading = _shape(dice), dice.choice([("n",), (2,), ("m", "n")])
    depth = dice.randint(1, len(shape))
    return _scattered(b, dice, "ScatterND", {"x": shape, "at": (*leading, depth), "new": (*leading, *shape[depth:])})


def _top_k(b, dice):
    shape = _shape(dice)
    x, axis = b.input("x", shape, dice.choice(["float32", "int64"])), dice.randrange(len(shape))
    length = b("Gather", b("Shape", x), np.int64([axis]))
    count = dice.choice([np.int64([1]), length, b("Min", length, np.int64([dice.choice([5, 11])]))])
    values = b("TopK", x, count, axis=axis, largest=dice.randint(0, 1))
    b.nodes[-1].output.append("places")
    return [values, "places"], {"x": shape}


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("draw", [_scan, _scatter_elements, _scatter_nd, _top_k])
def test_open_code_is_right_at_drawn_sizes(draw, seed):
    dice, b = random.Random(f"{draw.__name__} {seed}"), OnnxBuilder(18)
    outputs, shapes = draw(b, dice)

    def shapes_of(size):
        return {name: tuple(size(dim) if isinstance(dim, str) else dim for dim in shapes[name]) for name in shapes}

    target = Target.parse(RUNNABLE[seed % len(RUNNABLE)], threads=2)
    assert_is_right_at_drawn_sizes(b.model(*outputs), shapes_of, target, seed, count=10)


def test_an_index_is_held_to_the_size_of_its_own_call():
    b = OnnxBuilder()
    model = b.model(b("ScatterElements", b.input("x", ("n",)), b.input("at", ("k",), "int64"), b.input("new", ("k",))))
    compiled, others = compile_open(model), {"at": np.int64([4, -5]), "new": np.float32([1, 2])}
    assert_agrees_at(compiled, model, {"x": np.zeros(5, np.float32), **others})
    with pytest.raises(pipeline.PipelineError, match="out of range"):
        compiled.run({"x": np.zeros(4, np.float32), **others})


def test_a_row_that_is_shorter_than_k_is_refused():
    b = OnnxBuilder()
    y = b("TopK", b.input("x", ("n",)), np.int64([3]))
    b.nodes[-1].output.append("places")
    with pytest.raises(pipeline.PipelineError, match="cannot pick"):
        compile_open(b.model(y, "places")).run({"x": np.zeros(2, np.float32)})
