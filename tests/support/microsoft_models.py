"""Models of ONNX Runtime's own operators."""

from dataclasses import dataclass

import numpy as np
from onnx import helper

from stages.check.comparison import mismatch
from tests.support.onnx_models import OnnxBuilder, onnxruntime_outputs
from tests.support.open_models import compile_open, compiling_nothing


class MicrosoftBuilder(OnnxBuilder):
    def own(self, op, *inputs, outputs=1, domain="com.microsoft", **attributes):
        """A node of `com.microsoft`. Returns a list if it has several outputs."""
        self(op, *inputs, domain=domain, **attributes)
        names = self.nodes[-1].output
        names.extend([f"{names[0]}.{number}" for number in range(1, outputs)])
        return list(names) if outputs > 1 else names[0]

    def model(self, *outputs):
        model = super().model(*outputs)
        model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
        return model


@dataclass
class Given:
    """An input, whose sizes are numbers or sums of names. `draw` has the generator, the shape and the sizes."""

    shape: tuple
    dtype: str = "float32"
    draw: object = lambda random, shape, sizes: random.standard_normal(shape)


def whole(shape, low, high, dtype="int32"):
    return Given(shape, dtype, lambda random, shape, sizes: random.integers(low, size_of(high, sizes) + 1, shape))


def size_of(dim, sizes):
    return sum(sizes[name] for name in dim.split("+")) if isinstance(dim, str) else dim


def weights(*shape, dtype="float32"):
    return (np.random.default_rng(shape).standard_normal(shape) * 0.4).astype(dtype)


def _ties_aside(actual, expected):
    """A few quantised values may be one step away, since the order of the float operations decides a near tie."""

    def settled(ours, theirs):
        if ours.dtype.kind not in "iu" or ours.dtype.itemsize > 2 or ours.shape != theirs.shape:
            return theirs
        is_next = np.abs(ours.astype(int) - theirs) == 1
        return np.where(is_next, ours, theirs) if is_next.sum() <= 1 + ours.size // 500 else theirs

    return {name: settled(actual[name], each) for name, each in expected.items()}


class Case:
    """One node. Tuples among its inputs are the shapes of floats that a call gives."""

    def __init__(self, op, *inputs, outputs=1, opset=17, dtype="float32", attributes=(), **named):
        attributes = dict(attributes, **named)  # some have the name of a parameter
        b, inputs = MicrosoftBuilder(opset), [Given(x, dtype) if isinstance(x, tuple) else x for x in inputs]
        self.given = {f"x{number}": x for number, x in enumerate(inputs) if isinstance(x, Given)}
        names = [b.input(f"x{n}", x.shape, x.dtype) if isinstance(x, Given) else x for n, x in enumerate(inputs)]
        made = b.own(op, *names, outputs=outputs, **attributes)
        self.model = b.model(*(made if outputs > 1 else [made]))

    def inputs(self, **sizes):
        random = np.random.default_rng(list(sizes.values()))
        return {
            name: np.asarray(x.draw(random, [size_of(dim, sizes) for dim in x.shape], sizes)).astype(x.dtype)
            for name, x in self.given.items()
        }

    def check(self, *calls, truth=None, tolerance=2e-5):
        """One compile serves all calls. `truth` takes the inputs, for what ONNX Runtime has no kernel on a CPU."""
        compiled = compile_open(self.model)
        for sizes in calls or [{}]:
            inputs = self.inputs(**sizes)
            with compiling_nothing():
                actual = compiled.run(inputs)
            if truth:
                expected = dict(zip(actual, truth(*inputs.values()), strict=True))
            else:
                expected = onnxruntime_outputs(self.model, inputs)
                assert [each.dtype for each in actual.values()] == [each.dtype for each in expected.values()]
            assert mismatch(actual, _ties_aside(actual, expected), tolerance) is None, sizes

    def by_onnxruntime(self, *arrays):
        return list(onnxruntime_outputs(self.model, dict(zip(self.given, arrays, strict=True))).values())


def integers(*shape, dtype="int8", most=None):
    """Constant, and of the dtype's whole range unless `most` bounds their size."""
    low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if most is None else (-most, most)
    return np.random.default_rng(shape).integers(low, high + 1, shape).astype(dtype)


def full_range(shape, dtype="uint8"):
    return whole(shape, np.iinfo(dtype).min, np.iinfo(dtype).max, dtype)


def quantised_lstm(hidden, dtype="int8", direction="forward", by_column=False, steps="s", batch="b", codes=None):
    """With the float layer of the same weights. The input is whole numbers from 0 to 255, which quantising keeps."""
    count, columns, middle = 1 + (direction == "bidirectional"), 4 * hidden, 128 * (dtype == "uint8")
    w, r = (integers(count, rows, columns, dtype=dtype) for rows in (4, hidden))
    r = r if codes is None else np.full_like(r, codes)
    shape = (count, *[columns] * by_column)
    scales = [((1 + np.abs(weights(*shape))) * each).astype(np.float32) for each in (2e-5, 0.01 / hidden**0.5)]
    zero = (middle + integers(*shape, dtype="int16", most=20)).astype(dtype)
    zero = zero if codes is None else np.full_like(zero, -1 - codes)
    floats = [
        ((each - zero.reshape(count, 1, -1).astype(np.float32)) * scale.reshape(count, 1, -1)).swapaxes(1, 2)
        for each, scale in zip((w, r), scales, strict=True)
    ]
    x = Given((steps, batch, 4), draw=lambda random, shape, sizes: random.integers(0, 256, shape) | [0, 0, 0, 255])
    state = Given((count, batch, hidden), draw=lambda random, shape, _: random.normal(0, 3, shape))
    others = weights(count, 2 * columns), whole((batch,), 1, steps), state, state, None
    shared = {"outputs": 3, "hidden_size": hidden, "direction": direction}
    case = Case("DynamicQuantizeLSTM", x, w, r, *others, scales[0], zero, scales[1], zero, **shared)
    return case, Case("LSTM", x, *floats, *others, domain="", **shared)
