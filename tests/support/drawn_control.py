"""Random ONNX models with branches, loops and sizes from data, nested in each other.

Every value is a matrix of 4 columns that holds small whole numbers, so no rounding can tip a comparison.
"""

import itertools
import random

import numpy as np
from onnx import TensorProto, helper, numpy_helper

WIDTH = 4


class _Drawing:
    def __init__(self, seed):
        self.dice, self.names, self.weights = random.Random(seed), itertools.count(), []
        self.numbers = np.random.default_rng(seed)

    def name(self, value=None):
        if isinstance(value, str):
            return value
        name = f"v{next(self.names)}"
        if value is not None:
            self.weights.append(numpy_helper.from_array(np.asarray(value), name))
        return name


class _Region:
    def __init__(self, drawing, visible, depth):
        self.drawing, self.dice, self.visible, self.depth, self.nodes = drawing, drawing.dice, list(visible), depth, []

    def __call__(self, op, *inputs, outputs=1, **attributes):
        names = [self.drawing.name() for _ in range(outputs)]
        self.nodes.append(helper.make_node(op, list(map(self.drawing.name, inputs)), names, **attributes))
        return names[0] if outputs == 1 else names

    def pick(self):
        return self.dice.choice(self.visible[-3:] if self.dice.random() < 0.6 else self.visible)

    def whole(self, *shape):
        return self.drawing.numbers.integers(-2, 3, shape).astype(np.float32)

    def number(self, modulus):
        """An int64 vector of one element, from 0 up to the modulus."""
        total = self("Cast", self("ReduceSum", self.pick(), keepdims=0), to=TensorProto.INT64)
        return self("Mod", self("Reshape", total, [1]), [modulus])

    def flag(self):
        if self.dice.random() < 0.3:
            return self("Greater", self("Size", self.pick()), self.dice.choice([0, 8]))
        return self("Equal", self("Squeeze", self.number(2)), 0)

    def grow(self, count):
        kinds = [self.pointwise, self.product, self.convolution, self.joined, self.cut, self.kept, self.padded]
        kinds += [self.spread, self.ranked, self.counted, *[self.branch, self.loop] * (2 * (self.depth < 2))]
        for _ in range(count):
            made = self.dice.choice(kinds)(self.pick())
            self.visible += made if isinstance(made, list) else [made]

    def small(self, x):
        return self("Mod", x, np.float32(7), fmod=1)

    def pointwise(self, x):
        return self.small(self("Sub", self("Mul", x, self.whole(WIDTH)), self("Relu", x)))

    def product(self, x):
        return self.small(self("Add", self("MatMul", x, self.whole(WIDTH, WIDTH)), x))

    def convolution(self, x):
        image = self("Unsqueeze", self("Transpose", self("Concat", x, self.whole(1, WIDTH), axis=0)), [0])
        y = self("Add", self("Conv", image, self.whole(WIDTH, WIDTH, 3), pads=[1, 1]), image)
        return self.small(self("Transpose", self("Squeeze", y, [0])))

    def joined(self, x):
        return self("Slice", self("Concat", x, self.pick(), axis=0), [-40], [2**40])

    def cut(self, x):
        start, stop = (self("Sub", self.number(9), [each]) for each in (3, 2))
        return self("Slice", x, start, stop, [0], [self.dice.choice([1, 1, 2, -1])])

    def kept(self, x):
        mask = self("Greater", self("ReduceSum", x, [1], keepdims=0), np.float32(0))
        return self("GatherND", x, self("Transpose", self("NonZero", mask)))

    def padded(self, x):
        return self("Pad", x, self("Concat", self.number(3), [0, 1, 0], axis=0))

    def spread(self, x):
        row = self.small(self("ReduceSum", x, [0]))
        return (
            self("Add", row, self.pick())
            if self.dice.random() < 0.5
            else self("Tile", row, self("Concat", self.number(20), [1], axis=0))
        )

    def ranked(self, x):
        x = self("Concat", x, self.whole(3, WIDTH), axis=0)
        return self("TopK", x, self("Add", self.number(3), [1]), axis=0, outputs=2)[0]

    def counted(self, x):
        steps = self("Range", 0, self("Gather", self("Shape", x), 0), 1)
        return self.small(self("Add", x, self("Unsqueeze", self("Cast", steps, to=TensorProto.FLOAT), [1])))

    def inner(self, further=()):
        region = _Region(self.drawing, [*self.visible, *further], self.depth + 1)
        region.grow(self.dice.randrange(4))
        return region

    def graph(self, inputs, outputs):
        outputs = [self("Identity", each) for each in outputs]
        return helper.make_graph(
            self.nodes, self.drawing.name(), inputs, list(map(helper.make_empty_tensor_value_info, outputs))
        )

    def branch(self, _):
        count, flag = self.dice.randint(2, 3), self.flag()
        then, otherwise = (side.graph([], [side.pick() for _ in range(count)]) for side in (self.inner(), self.inner()))
        return self("If", flag, outputs=count, then_branch=then, else_branch=otherwise)

    def loop(self, x):
        initial = [x, *(self.pick() for _ in range(self.dice.randrange(3)))]
        turn, goes, *carried = (self.drawing.name() for _ in range(2 + len(initial)))
        body = self.inner(carried)
        more = body.flag() if self.dice.random() < 0.4 else goes
        row = body.small(body("ReduceSum", body.pick(), [0], keepdims=0))
        inputs = [
            helper.make_tensor_value_info(*each, []) for each in ((turn, TensorProto.INT64), (goes, TensorProto.BOOL))
        ]
        inputs += [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, WIDTH]) for name in carried]
        graph = body.graph(inputs, [more, *(body.pick() for _ in carried), row])
        graph.output[-1].CopyFrom(helper.make_tensor_value_info(graph.output[-1].name, TensorProto.FLOAT, [WIDTH]))
        count = self.dice.choice([np.int64(3), self("Squeeze", self.number(4))])
        return self("Loop", count, np.bool_(True), *initial, outputs=len(initial) + 1, body=graph)


def drawn_model(seed):
    """And a function that draws a call of it."""
    drawing = _Drawing(seed)
    lengths = {name: drawing.dice.choice([name.upper(), name.upper(), 1, 5]) for name in ("a", "b")}
    region = _Region(drawing, lengths, 0)
    region.grow(drawing.dice.randint(3, 6))
    inputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [each, WIDTH]) for name, each in lengths.items()]
    graph = region.graph(inputs, [region.visible[-1], region.pick(), region.pick()])
    graph.initializer.extend(drawing.weights)

    def feed():
        rows = {
            name: each if isinstance(each, int) else drawing.dice.choice([0, 1, 2, 7, 19])
            for name, each in lengths.items()
        }
        return {name: region.whole(count, WIDTH) for name, count in rows.items()}

    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9), feed
