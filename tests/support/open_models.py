"""Random ONNX models with open dimensions, and ways to hold open code to account."""
# ruff: noqa: B023

import contextlib
import ctypes
import mmap
import random
import warnings
from unittest import mock

import numpy as np

import pipeline
from stages.build import build_function, space_of
from stages.check.comparison import mismatch, task_mismatch
from stages.ir.reference import reference
from stages.ir.sizes import by_number
from stages.run.open_executable import MisfitError
from stages.run.random_inputs import fill_arguments
from tests.support.kernels import run_fenced
from tests.support.onnx_models import OnnxBuilder, onnxruntime_outputs

SIZES = (0, 1, 1, 2, 3, 4, 5, 7, 8, 9, 13, 16, 17, 24, 31, 33, 50, 67)
_LIBC = ctypes.CDLL(None)


def compile_open(model, **keywords):
    with warnings.catch_warnings():
        warnings.simplefilter("error", pipeline.SizeWarning)
        return pipeline.compile(model, **keywords)


@contextlib.contextmanager
def compiling_nothing():
    with mock.patch("pipeline.compiling.compiler.plan_of", side_effect=AssertionError("a call has compiled")):
        yield


def assert_agrees_at(compiled, model, inputs, tolerance=1e-4):
    """With ONNX Runtime, and by the open code."""
    with compiling_nothing():
        actual = compiled.run(inputs)
    assert mismatch(actual, onnxruntime_outputs(model, inputs), tolerance) is None


def at_the_edge(array, last):
    """A copy that a page which may not be read follows, or else comes before."""
    pages = -(-array.nbytes // mmap.PAGESIZE)
    memory = np.frombuffer(mmap.mmap(-1, (pages + 2) * mmap.PAGESIZE), np.uint8)
    if not array.size:
        return array
    for page in (0, pages + 1):
        assert _LIBC.mprotect(ctypes.c_void_p(memory.ctypes.data + page * mmap.PAGESIZE), mmap.PAGESIZE, 0) == 0
    start = (pages + 1) * mmap.PAGESIZE - array.nbytes if last else mmap.PAGESIZE
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def assert_tasks_are_right(code, target, all_sizes, dice, run=run_fenced):
    """A drawn schedule of each open task at each of a call's sizes, on poisoned memory between guard bands."""
    for task in (task for task in code.plan.tasks.values() if task.is_open):
        space = space_of(task, target)
        template = dice.choice(sorted({each.template for each in space}))
        schedule = dice.choice([each for each in space if each.template == template])
        function = build_function(task, target, schedule)
        for sizes in all_sizes:
            sized = task.given(by_number(sizes))
            inputs = {
                name: at_the_edge(each, dice.random() < 0.7) for name, each in fill_arguments(sized.graph, 0).items()
            }
            actual = run(function.at(sizes), list(inputs.values()), dice.randint(1, 4))
            problem = task_mismatch(sized.graph, inputs, {task.output: actual}, target)
            assert problem is None, f"{schedule} of {sized.name} on {target.name}"


def assert_is_right_at_drawn_sizes(model, shapes_of, target, seed, count=6, run=run_fenced):
    """`shapes_of` gives the inputs' shapes from a function that draws a size for each name.

    A foreign target's tasks are `run` on an emulator, and the whole model on this machine.
    """
    dice, compiled = (
        random.Random(seed),
        compile_open(model, target="cpu" if target.is_foreign else f"cpu:{target.isa}", threads=target.threads),
    )
    (code,), served = compiled._specialisations.open_code, []
    for turn in range(20 * count):
        drawn = {}
        shapes = shapes_of(lambda name: drawn.setdefault(name, dice.choice(SIZES[: 6 if turn % 3 == 0 else None])))
        try:
            sizes = code.program.at(list(shapes.values())).sizes.tolist()
        except MisfitError:
            continue
        graph = code.source.given(by_number(sizes))
        inputs = fill_arguments(graph, turn)
        with compiling_nothing():
            actual = compiled.run(inputs)
        # ONNX Runtime refuses much that is empty.
        is_empty = not all(type.size for type in graph.types.values())
        expected = reference(graph, inputs) if is_empty else onnxruntime_outputs(model, inputs)
        assert mismatch(actual, expected, 1e-4) is None, shapes
        if len(served := [*served, sizes]) == count:
            break
    assert len(served) == count
    assert_tasks_are_right(code, target, served, dice, run)


def drawn_model(seed):
    """A model, and the `shapes_of` its inputs."""
    dice, b = random.Random(f"open {seed}"), OnnxBuilder(18)
    y, shapes = (_image, _sequence, _decoder, _plain)[seed % 4](b, dice)
    return b.model(y), lambda size: {
        name: tuple(size(dim) if isinstance(dim, str) else dim for dim in shape) for name, shape in shapes.items()
    }


def _ints(*values):
    return np.array(values, np.int64)


def _size(b, x, axis):
    return b("Gather", b("Shape", x), _ints(axis))


def _image(b, dice):
    channels = dice.choice([3, 8, 16, 20, 32])
    shape = (dice.choice(["n", 1, 2]), channels, dice.choice(["h", "h", 9]), dice.choice(["w", "w", 11]))
    shape = shape if any(isinstance(dim, str) for dim in shape) else (*shape[:3], "w")
    y = b.input("x", shape)

    def conv(x, outputs, kernel, stride=1, groups=1):
        weights = b.normal(outputs, channels // groups, kernel, kernel, spread=(channels // groups * kernel**2) ** -0.5)
        return b(
            "Conv",
            x,
            weights,
            b.normal(outputs, spread=0.1),
            pads=[kernel // 2] * 4,
            strides=[stride] * 2,
            group=groups,
        )

    for _ in range(dice.randint(2, 3)):
        kind, outputs = (
            dice.choice(["conv", "conv", "separable", "pool", "excite", "up", "pyramid", "pad", "grouped"]),
            channels,
        )
        if kind == "conv":
            outputs = dice.choice([5, 16, 24, 40])
            y = b("Relu", conv(y, outputs, dice.choice([1, 3, 3]), dice.choice([1, 1, 2])))
        elif kind == "separable":
            y = b(
                "Add",
                conv(
                    b("Relu", conv(b("Relu", conv(y, channels, 1)), channels, dice.choice([3, 5]), 1, channels)),
                    channels,
                    1,
                ),
                y,
            )
        elif kind == "grouped":
            y = conv(y, channels, 3, dice.choice([1, 2]), channels // 4 if channels % 4 == 0 else 1)
        elif kind == "pool":
            geometry = {
                "kernel_shape": [3, 3],
                "pads": [1] * 4,
                "strides": [dice.randint(1, 2)] * 2,
                "ceil_mode": dice.randint(0, 1),
            }
            y = b(dice.choice(["MaxPool", "AveragePool"]), y, **geometry)
        elif kind == "excite":
            y = b("Mul", y, b("Sigmoid", conv(b("GlobalAveragePool", y), channels, 1)))
        elif kind == "up":
            y = b(
                "ConvTranspose", y, b.normal(channels, channels, *[dice.randint(2, 3)] * 2, spread=0.2), strides=[2, 2]
            )
        elif kind == "pyramid":
            mode = dice.choice(
                [{"mode": "linear"}, {"mode": "linear", "coordinate_transformation_mode": "align_corners"}]
            )
            coarse = b("Resize", conv(y, channels, 3, 2), "", "", b("Shape", y), **mode)
            y, outputs = b("Concat", coarse, y, axis=1), 2 * channels
        else:
            y = b("Pad", y, _ints(0, 0, 1, 0, 0, 0, 2, 3), mode=dice.choice(["constant", "edge"]))
        channels = outputs
    return y, {"x": shape}


def _heads(b, x, heads, width):
    return b("Transpose", b("Reshape", x, _ints(0, 0, heads, width)), perm=[0, 2, 1, 3])


def _attention(b, q, k, v, mask, width):
    scores = b("Add", b("Mul", b("MatMul", q, b("Transpose", k, perm=[0, 1, 3, 2])), np.float32(0.3)), mask)
    mixed = b("Transpose", b("MatMul", b("Softmax", scores), v), perm=[0, 2, 1, 3])
    return b("Reshape", mixed, _ints(0, 0, width))


def _sequence(b, dice):
    heads, size = dice.choice([1, 2, 3]), dice.choice([5, 16, 24])
    width, shapes = heads * size, {"x": ("n", "length", heads * size), "mask": ("n", "length")}
    x, mask = (b.input(name, shape) for name, shape in shapes.items())
    x = b("Add", x, b("Slice", b.normal(80, width, spread=1), _ints(0), _size(b, x, 1)))
    q, k, v = (_heads(b, b("MatMul", x, b.normal(width, width, spread=0.2)), heads, size) for _ in range(3))
    y = b("Add", _attention(b, q, k, v, b("Unsqueeze", mask, _ints(1, 2)), width), x)
    y = b("LayerNormalization", y, b.normal(width, spread=1), b.normal(width, spread=1))
    y = b("Tanh", b("MatMul", y, b.normal(width, dice.choice([3, 40, 100]), spread=0.2)))
    return (b("ReduceSum", y, _ints(1)) if dice.random() < 0.4 else y), shapes


def _decoder(b, dice):
    groups, members, size = dice.randint(1, 2), dice.randint(1, 3), dice.choice([8, 16, 40])
    width, cache = groups * members * size, (1, groups, "past", size)
    shapes = {"x": (1, "length", width), "keys": cache, "values": cache}
    x, *pasts = (b.input(name, shape) for name, shape in shapes.items())

    def repeated(past):
        whole = b(
            "Concat", past, _heads(b, b("MatMul", x, b.normal(width, groups * size, spread=0.2)), groups, size), axis=2
        )
        spread = b("Expand", b("Unsqueeze", whole, _ints(2)), _ints(1, 1, members, 1, 1))
        return b(
            "Reshape",
            spread,
            b("Concat", _ints(1, groups * members), _size(b, whole, 2), _ints(size), axis=0),
            allowzero=1,
        )

    past, length = (b("Squeeze", _size(b, *each)) for each in ((pasts[0], 2), (x, 1)))
    rows, columns = (b("Range", start, b("Add", past, length), np.int64(1)) for start in (past, np.int64(0)))
    mask = b("Where", b("LessOrEqual", columns, b("Unsqueeze", rows, _ints(1))), np.float32(0), np.float32(-1e4))
    q = _heads(b, b("MatMul", x, b.normal(width, width, spread=0.2)), groups * members, size)
    return _attention(b, q, *map(repeated, pasts), mask, width), shapes


def _plain(b, dice):
    shapes = {"x": ("a", "b", "c"), "z": ("a", "c", "d")}
    y, z = (b.input(name, shape) for name, shape in shapes.items())
    y = (
        b("MatMul", y, z)
        if dice.random() < 0.5
        else b("Add", y, b("Transpose", b("ReduceSum", z, _ints(2)), perm=[0, 2, 1]))
    )
    for _ in range(dice.randint(2, 4)):
        axis = dice.randrange(3)
        y = dice.choice(
            [
                lambda: b("Transpose", y, perm=dice.sample(range(3), 3)),
                lambda: b("Softmax", y, axis=axis),
                lambda: b("Sub", y, b("ReduceMax", y, _ints(*dice.sample(range(3), dice.randint(1, 2))))),
                lambda: b("Concat", y, b("Neg", y), y, axis=axis),
                lambda: b(
                    "Slice",
                    y,
                    _ints(dice.choice([1, -3, 0])),
                    _ints(dice.choice([-1, 9, 2**62])),
                    _ints(axis),
                    _ints(dice.randint(1, 2)),
                ),
                lambda: b("Slice", y, _ints(-1), _ints(-(2**62)), _ints(axis), _ints(-1)),
                lambda: b(
                    "Reshape", y, b("Concat", _size(b, y, 2), _size(b, y, 0), _size(b, y, 1), axis=0), allowzero=1
                ),
                lambda: b("Tile", y, _ints(*(2 if each == axis else 1 for each in range(3)))),
                lambda: b("Div", y, b("Sqrt", b("Cast", b("Add", _size(b, y, axis), _ints(1)), to=1))),
                lambda: b("Trilu", y),
            ]
        )()
    return y, shapes
