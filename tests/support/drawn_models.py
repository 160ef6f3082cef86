"""Seeded random models: one family for each template."""

import math
import random

import numpy as np

from stages.create import NetBuilder
from stages.ir import DType
from tests.support.kernels import graph_of, normal

SIZES = (1, 1, 2, 3, 4, 5, 7, 8, 13, 16, 17, 31, 32, 33, 48, 67)
FLOATS = ("float32", "float32", "float32", "float64")
HALVES = ("float16", "bfloat16")
INTEGERS = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")


class Drawing:
    """A NetBuilder with dice. What it draws is well conditioned, so that rounding cannot pass for a fault."""

    def __init__(self, seed, dtypes=FLOATS):
        self.dice, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.b = NetBuilder(f"drawn{seed}")
        self.dtype = self.dice.choice(dtypes)
        self.inputs = 0

    def chance(self, probability):
        return self.dice.random() < probability

    def shape(self, rank, most=20_000):
        while math.prod(shape := [self.dice.choice(SIZES) for _ in range(rank)]) > most:
            pass
        return shape

    def input(self, shape, dtype=None):
        self.inputs += 1
        return self.b.input(f"x{self.inputs}", shape, dtype or self.dtype)

    def operand(self, shape, dtype=None, terms=1):
        """A constant or an input."""
        dtype = DType.of(dtype or self.dtype)
        if self.chance(0.4):
            return self.input(shape, dtype)
        if dtype.is_float:
            return self.b.constant(self.numbers.normal(0, terms**-0.5, shape), dtype=dtype)
        return self.b.constant(self.numbers.integers(0, 9, shape), dtype=dtype)

    def beside(self, x):
        """An operand that broadcasts to the shape of `x`."""
        shape = [1 if self.chance(0.35) else extent for extent in x.shape]
        return self.operand(shape[self.dice.randint(0, len(shape)) if self.chance(0.4) else 0 :], x.dtype)

    def pointwise(self, x, count):
        b = self.b
        choices = [
            lambda x: b.add(x, self.beside(x)),
            lambda x: b.add(x, self.beside(x)),
            lambda x: b.sub(self.beside(x), x),
            lambda x: b.mul(x, self.beside(x)),
            lambda x: b.maximum(x, self.beside(x)),
            lambda x: b.minimum(self.beside(x), x),
            lambda x: b.add(x, b.relu(x)),
            b.relu6,
            b.neg,
            b.abs,
        ]
        if x.dtype.is_float:
            choices += [
                b.tanh,
                b.sigmoid,
                lambda x: b.mul(x, b.sigmoid(x)),
                lambda x: b.exp(b.tanh(x)),
                lambda x: b.log(b.add(b.abs(x), 2)),
                lambda x: b.div(x, b.sqrt(b.add(b.pow(x, 2), 1))),
            ]
        else:
            choices += [lambda x: b.div(x, self.beside(x)), lambda x: b.div(self.beside(x), x)]
        for _ in range(count):
            x = self.dice.choice(choices)(x)
        return x

    def epilogue(self, x):
        return self.pointwise(x, self.dice.choice((0, 1, 2, 3, 9)))

    def movement(self, x):
        b, dice, rank = self.b, self.dice, len(x.shape)
        if not rank:
            return b.reshape(x, (1,))
        axis = dice.randrange(rank)
        match dice.choice(("transpose", "reshape", "slice", "pad", "concat", "gather")):
            case "transpose":
                return b.transpose(x, dice.sample(range(rank), rank))
            case "reshape":
                return b.reshape(x, self.factors(math.prod(x.shape)))
            case "slice":
                return b.slice(x, [slice(dice.randrange(n), None, dice.choice((1, 1, 2, 3, -1, -2))) for n in x.shape])
            case "pad":
                least = [-((extent - 1) // 2) for extent in x.shape]
                amounts = [[max(dice.choice((0, 0, 0, 1, 3, -1)), low) for _ in range(2)] for low in least]
                return b.pad(x, amounts, dice.choice((0, 2)))
            case "concat":
                shapes = [(*x.shape[:axis], dice.choice(SIZES[:10]), *x.shape[axis + 1 :]) for _ in range(2)]
                parts = [x, *(self.operand(shape, x.dtype) for shape in shapes), x]
                return b.concat(parts[: dice.randint(2, 4)][:: dice.choice((1, -1))], axis)
        shape, extent = self.shape(dice.randint(0, 2 if rank < 4 else 1), 20), x.shape[axis]
        if self.chance(0.5):
            return b.gather(x, self.input(shape, dice.choice(("int64", "int32", "uint8"))), axis)
        return b.gather(x, self.numbers.integers(-extent, extent, shape), axis)

    def factors(self, size):
        shape = []
        for _ in range(self.dice.randint(0, 3)):
            shape.append(self.dice.choice([n for n in range(1, min(size, 70) + 1) if size % n == 0]))
            size //= shape[-1]
        return self.dice.sample([*shape, size], len(shape) + 1)

    def after_prologue(self, shape):
        """A tensor of this shape that may be computed on the way in."""
        b, rank = self.b, len(shape)
        match self.dice.choice(("plain", "plain", "plain", "pointwise", "transpose", "slice", "concat", "gather")):
            case "pointwise":
                return self.pointwise(self.input(shape), 2)
            case "transpose":
                order = self.dice.sample(range(rank), rank)
                return b.transpose(self.input([shape[order.index(axis)] for axis in range(rank)]), order)
            case "slice":
                steps = [self.dice.choice((1, 1, 2, -1)) for _ in shape]
                whole = self.input([extent * abs(step) for extent, step in zip(shape, steps, strict=True)])
                return b.slice(whole, [slice(None, None, step) for step in steps])
            case "concat":
                axis = self.dice.randrange(rank)
                sizes = (first := self.dice.randint(0, shape[axis])), shape[axis] - first
                return b.concat([self.input((*shape[:axis], size, *shape[axis + 1 :])) for size in sizes], axis)
            case "gather":
                axis = self.dice.randrange(rank)
                return b.gather(self.input(shape), self.input([shape[axis]], "int64"), axis)
        return self.input(shape)

    def geometry(self, extents, pooling=False):
        """A kernel that fits, and the keywords that go with it."""
        dice, axes = self.dice, []
        while len(axes) < len(extents):
            kernel = dice.choice((1, 2, 3, 3, 5, 7, 11)[: (7, 7, 4)[len(extents) - 1]])
            dilation = dice.choice((1, 1, 1, 2, 3))
            pads = [dice.randint(0, kernel - pooling) if self.chance(0.6) else 0 for _ in range(2)]
            if (kernel - 1) * dilation < extents[len(axes)] + sum(pads):
                axes.append((kernel, dice.choice((1, 1, 2, 3)), dilation, *pads))
        kernel, strides, dilations, before, after = zip(*axes, strict=True)
        return kernel, {"strides": strides, "dilations": dilations, "pads": before + after}

    def image(self, channels):
        extents = self.shape(self.dice.choice((1, 2, 2, 2, 3)), min(600, 20_000 // channels))
        return self.after_prologue((self.dice.choice((1, 1, 2, 3)), channels, *extents))

    def conv(self, x, groups, outputs):
        kernel, keywords = self.geometry(x.shape[2:])
        shape = (groups * outputs, x.shape[1] // groups, *kernel)
        weights = self.operand(shape, x.dtype, math.prod(shape[1:]))
        bias = self.operand(shape[:1], x.dtype) if self.chance(0.5) else None
        return self.b.conv(x, weights, bias, groups=groups, **keywords)

    def pool(self, x):
        kernel, keywords = self.geometry(x.shape[2:], pooling=True)
        if x.dtype.is_float and self.chance(0.6):
            return self.b.average_pool(x, kernel, ceil_mode=self.chance(0.4), count_pads=self.chance(0.5), **keywords)
        # Among dilated taps there may be none inside the input, and then the maximum is infinite.
        pooled = self.b.max_pool(x, kernel, ceil_mode=self.chance(0.4), **keywords)
        return self.b.maximum(pooled, -9) if x.dtype.is_float else pooled

    def reduction(self, x):
        b, dice, rank = self.b, self.dice, len(x.shape)
        axes = dice.sample(range(rank), dice.randint(min(rank, 1), rank))
        folds = [b.reduce_sum, b.reduce_max, b.reduce_min] + [b.reduce_mean] * x.dtype.is_float
        match dice.choice(("plain", "plain", "back", "two", "softmax", "norm")):
            case "back":
                return b.sub(x, dice.choice(folds)(x, axes, keepdims=True))
            case "two":
                return b.add(*(dice.choice(folds)(x, axes, keepdims=True) for _ in range(2)))
            case "softmax" if x.dtype.is_float and rank:
                return b.softmax(x, axes[0])
            case "norm" if x.dtype.is_float:
                centred = b.sub(x, b.reduce_mean(x, axes, keepdims=True))
                return b.div(centred, b.sqrt(b.add(b.reduce_mean(b.mul(centred, centred), axes, keepdims=True), 0.5)))
        return dice.choice(folds)(x, axes, keepdims=self.chance(0.5))


def map_model(seed, dtypes=FLOATS * 2 + INTEGERS):
    d = Drawing(seed, dtypes)
    x = d.input(d.shape(d.dice.randint(0, 4), 3000))
    if d.chance(0.25):
        x = d.b.cast(x, d.dice.choice(FLOATS + INTEGERS))
    for _ in range(d.dice.randint(1, 5)):
        x = d.movement(x) if d.chance(0.6) and math.prod(x.shape) < 20_000 else d.pointwise(x, 1)
    return d.b.build(d.b.add(x, 1))


def rows_model(seed, dtypes=FLOATS * 3 + INTEGERS):
    d = Drawing(seed, dtypes)
    x = d.pointwise(d.input(d.shape(d.dice.randint(1, 4))), d.dice.randint(0, 2))
    return d.b.build(d.epilogue(d.reduction(x)))


def window_model(seed, dtypes=(*FLOATS * 3, "int8", "uint8", "int32")):
    d = Drawing(seed, dtypes)
    x = d.image(d.dice.choice(SIZES[2:]))
    depthwise = x.dtype.is_float and d.chance(0.5)
    return d.b.build(d.epilogue(d.conv(x, x.shape[1], d.dice.choice((1, 1, 2, 3))) if depthwise else d.pool(x)))


def convolution_model(seed, dtypes=FLOATS):
    d = Drawing(seed, dtypes)
    groups = d.dice.choice((1, 1, 1, 2, 3))
    x = d.image(groups * d.dice.choice((*SIZES[0 if groups == 1 else 2 :], 131)))
    return d.b.build(d.epilogue(d.conv(x, groups, d.dice.choice((*SIZES, 101)))))


def matmul_model(seed, dtypes=FLOATS):
    d = Drawing(seed, dtypes)
    m, n, k = (d.dice.choice((*SIZES, *large)) for large in ((97, 128), (101, 256), (128, 509, 512, 1031)))
    n = max(n, 2)  # a single column is a reduction, not a contraction
    batch = d.shape(d.dice.choice((0, 0, 1, 2)), 8)
    left, right = ([1 if d.chance(0.3) else extent for extent in batch][d.dice.randint(0, 1) :] for _ in range(2))
    a = d.after_prologue((*left, m, k))
    b = d.after_prologue((*right, k, n)) if d.chance(0.3) else d.operand((*right, k, n), terms=k)
    return d.b.build(d.epilogue(d.b.matmul(a, b)))


def attention_model(seed):
    dice = random.Random(seed)
    batch, heads = dice.randint(1, 2), dice.randint(1, 3)
    queries, keys = dice.choice((1, 3, 13, 37)), dice.choice((2, 7, 16, 45, 70))
    depth, width = dice.choice((4, 16, 40)), dice.choice((3, 16, 36))
    mask = dice.choice(((batch, 1, 1, keys), (queries, keys), (heads, queries, keys)))
    flat = dice.random() < 0.3

    def make(b, q, k, v, bias):
        q, k, v = b.transpose(q, (0, 2, 1, 3)), b.transpose(k, (0, 2, 3, 1)), b.transpose(v, (0, 2, 1, 3))
        scores = b.add(b.matmul(b.mul(q, 0.3) if seed % 2 else b.relu(q), k), bias)
        if flat:
            weights = b.softmax(b.reshape(scores, (-1, queries, keys)))
            return b.relu(b.matmul(weights, b.reshape(v, (-1, keys, width))))
        mixed = b.reshape(b.transpose(b.matmul(b.softmax(scores), v), (0, 2, 1, 3)), (batch, queries, -1))
        return b.matmul(mixed, b.constant(normal(heads * width, 5)))

    shapes = (batch, queries, heads, depth), (batch, keys, heads, depth), (batch, keys, heads, width), mask
    return graph_of(make, *shapes)


def lines_model(seed):
    """It is a chain only with the fixture `small_images_are_chained`."""
    dice = random.Random(seed)
    inputs, wide = dice.choice((3, 8, 17)), dice.choice((6, 16, 40))
    first, last = dice.choice(((1, False), (1, True), (3, True), (3, False), (0, True)))
    size, stride, dilation = dice.choice(((3, 1, 1), (3, 2, 1), (5, 1, 1), (2, 3, 1), (3, 1, 2), (2, 2, 1)))
    pads = [dice.randrange(size) for _ in range(4)]

    def make(b, x):
        def conv(x, *shape, **options):
            return b.conv(x, b.constant(normal(*shape)), b.constant(normal(shape[0])), **options)

        y = b.relu(conv(x, wide, inputs, first, first, pads=first // 2, strides=1 + seed % 2)) if first else x
        if seed % 3:
            y = b.relu6(
                conv(y, y.shape[1], 1, size, size, groups=y.shape[1], strides=stride, dilations=dilation, pads=pads)
            )
        else:
            y = (b.max_pool if seed % 2 else b.average_pool)(y, size, strides=stride, pads=pads)
        return b.sigmoid(conv(y, dice.choice((5, 24)), y.shape[1], 1, 1)) if last else y

    return graph_of(make, (dice.randint(1, 3), inputs, dice.randint(10, 19), dice.randint(10, 33)))


def stem_model(seed):
    """As `lines_model`, with a first convolution of few channels that suits Winograd's algorithm."""
    dice = random.Random(seed)
    inputs, *kernel = dice.choice(((3, 7, 7), (2, 7, 11), (4, 8, 4), (6, 5, 5), (17, 3, 3)))
    stride, dilation = dice.choice(((1, 1), (2, 1), (2, 1), (1, 2))) if inputs < 16 else (2, 1)
    geometry = {"strides": (dice.randint(1, 3), stride), "dilations": (dice.randint(1, 2), dilation)}
    outputs, pads = dice.choice((16, 19, 70)), [dice.randrange(each) for each in kernel * 2]
    window, step = dice.choice(((3, 2), (2, 3), (3, 1)))

    def make(b, x):
        y = b.conv(
            b.tanh(x) if seed % 2 else x, normal(outputs, inputs, *kernel), normal(outputs), pads=pads, **geometry
        )
        y = b.max_pool(b.relu(y), window, strides=step, pads=1)
        return y if seed % 3 else b.conv(y, normal(5, outputs, 1, 1))

    return graph_of(make, (dice.randint(1, 3), inputs, dice.randint(22, 33), dice.randint(25, 60)))


def grouped_model(seed):
    dice = random.Random(seed)
    rank, size, groups = dice.choice((1, 2, 2, 3)), 2 << seed % 3, dice.choice((9, 12, 13))
    kernel = [dice.choice((1, 2, 3, 3, 5)) for _ in range(rank)]
    geometry = {
        "strides": [dice.randint(1, 2) for _ in kernel],
        "dilations": [dice.choice((1, 1, 2)) for _ in kernel],
        "pads": [dice.randrange(each + 1) for each in kernel * 2],
    }
    image, weights = (
        (dice.randint(1, 2), size * groups, *(dice.randint(9, 14) for _ in kernel)),
        (size * groups, size, *kernel),
    )

    def make(b, x, w):
        x, w = b.tanh(x) if seed % 2 else x, w if seed % 4 == 3 else b.constant(normal(*weights))
        return b.relu(b.conv(x, w, b.constant(normal(size * groups)), groups=groups, **geometry))

    return graph_of(make, image, weights)


def winograd_1d_model(seed):
    dice = random.Random(seed)
    taps, outputs = dice.choice((3, 4, 5, 7, 8, 11)), dice.choice((16, 19, 48, 70))
    stride, dilation = dice.choice(((1, 1), (2, 1), (2, 1), (1, 3)))
    kernel, strides, dilations = [taps], [stride], [dilation]
    if seed % 3:
        for geometry, choices in ((kernel, (1, 2, 5, 7)), (strides, (1, 2, 3)), (dilations, (1, 1, 2))):
            geometry.insert(0, dice.choice(choices))
    inputs = -(-128 // math.prod(kernel)) + dice.choice((0, 0, 13))
    extents = [(size - 1) * gap + dice.randint(1, 23) for size, gap in zip(kernel, dilations, strict=True)]
    geometry = {"strides": strides, "dilations": dilations, "pads": [dice.randrange(each + 1) for each in kernel * 2]}

    def make(b, x):
        y = b.conv(b.tanh(x) if seed % 2 else x, normal(outputs, inputs, *kernel), normal(outputs), **geometry)
        return b.relu(b.add(y, b.input("residual", y.shape)) if seed % 2 else y)

    return graph_of(make, (dice.randint(1, 2), inputs, *extents))


def winograd_small_model(seed):
    """Its output has so few rows that 16 registers hold them."""
    dice = random.Random(seed)
    kernel = (3, 3) if seed % 2 else (dice.choice((1, 2, 5)), dice.choice((3, 4, 5)))
    strides, gap = ((1, 1), 1) if seed % 4 == 1 else ((dice.randint(1, 3), dice.randint(1, 2)), dice.randint(1, 2))
    inputs, outputs = max(-(-128 // math.prod(kernel)), 16) + dice.choice((0, 13)), dice.choice((16, 19, 48, 70))
    extents = (kernel[0] - 1) * gap + dice.randint(1, 4), kernel[1] + dice.randint(0, 5)
    pads = [dice.randint(0, 2) for _ in range(4)]

    def make(b, x):
        weights = normal(outputs, inputs, *kernel)
        y = b.conv(
            b.tanh(x) if seed % 3 else x, weights, normal(outputs), strides=strides, dilations=(gap, 1), pads=pads
        )
        return b.relu(b.add(y, b.input("residual", y.shape)) if seed % 3 else y)

    return graph_of(make, (dice.randint(1, 3), inputs, *extents))


def wide_grouped_model(seed):
    """Its groups have half a vector to four vectors of outputs on every processor."""
    dice = random.Random(seed)
    rank, inputs, groups = dice.choice((1, 2, 2, 3)), dice.choice((2, 5, 16)), dice.choice((2, 3, 7))
    kernel = [*(dice.choice((1, 2, 3)) for _ in range(rank - 1)), dice.choice((2, 3, 3, 5))]
    geometry = {
        "strides": [dice.randint(1, 3) for _ in kernel],
        "dilations": [dice.choice((1, 1, 2)) for _ in kernel],
        "pads": [dice.randrange(each + 1) for each in kernel * 2],
    }
    image = (dice.randint(1, 2), *(dice.randint(9, 14 if rank > 2 else 33) for _ in kernel), inputs * groups)
    outputs = groups * (8 if seed % 3 == 2 and inputs % 2 == 0 else 16)
    weights = (outputs, inputs, *kernel)

    def make(b, x, w):
        x, w = b.transpose(x, (0, rank + 1, *range(1, rank + 1))), w if seed % 4 == 3 else b.constant(normal(*weights))
        y = b.conv(x, w, b.constant(normal(outputs)), groups=groups, **geometry)
        return b.relu(b.add(y, b.input("residual", y.shape)) if seed % 2 else y)

    return graph_of(make, image, weights)


def planes_model(seed):
    """Its window sees more than L1 holds."""
    dice = random.Random(seed)
    channels, kernel = dice.choice((336, 384)), (dice.choice((5, 7)), dice.choice((2, 5, 7)))
    strides, pads = [dice.randint(1, 2) for _ in kernel], [dice.randrange(each) for each in kernel * 2]

    def make(b, x):
        x = b.transpose(b.tanh(x) if seed % 4 == 2 else x, (0, 3, 1, 2))
        if seed % 4 == 3:
            return b.max_pool(x, kernel, strides=strides, pads=pads)
        y = b.conv(x, normal(channels, 1, *kernel), normal(channels), groups=channels, strides=strides, pads=pads)
        return b.relu(b.add(y, b.input("residual", y.shape)) if seed % 2 else y)

    return graph_of(make, (dice.randint(1, 3), dice.randint(7, 8), 10, channels))


def transpose_model(seed):
    dice = random.Random(seed)
    dtype = ("float32", "float32", "float64", "bfloat16", "int32", "uint8")[seed % 6]
    shape, order = dice.choice(
        [((67, 130), (1, 0)), ((2, 70, 5, 13), (0, 2, 3, 1)), ((2, 9, 8, 65), (0, 3, 1, 2)), ((66, 3, 64), (2, 1, 0))]
    )

    def make(b, x, shift):
        return b.transpose(b.maximum(x, shift) if seed % 2 else x, order)

    return graph_of(make, shape, shape[-1:], dtype=dtype)


def bins_model(seed):
    dice, numbers = random.Random(seed), np.random.default_rng(seed)
    count, attrs = dice.randint(9, 20), {"shape": (dice.randint(1, 4), dice.randint(1, 4)), "dtype": "float32"}
    corners = numbers.uniform(-1, 6, (count, 2))
    boxes = np.hstack([corners, corners + numbers.uniform(0.5, 7, (count, 2))]).astype(np.float32)
    attrs |= {"ratio": seed % 3, "half_pixel": seed % 2 == 0, "is_max": seed % 4 == 3}

    def make(b, x):
        return b.relu(b._apply("roi_align", x, b.constant(boxes), b.constant(numbers.integers(0, 2, count)), **attrs))

    return graph_of(make, (2, 11, 12, dice.choice([5, 16, 37])))
