"""Seeded random graphs of all operator families, for the passes and fusion to get wrong.

Rounding must not pass for a fault. So an operator that jumps, such as a comparison, a sort or a cast, takes only
values that are exact, which means that no float arithmetic has touched them. Half types do no arithmetic at all.
"""

import contextlib
import math

from stages.errors import PipelineError
from stages.ir import DType
from tests.support.drawn_models import FLOATS, SIZES, Drawing

_LARGEST = 10_000  # elements of a value that is built upon
_BOUNDED = "sin cos atan erf softsign hard_sigmoid"
_GENTLE = "gelu silu elu selu celu mish softplus hard_swish leaky_relu asinh relu"


class Growth(Drawing):
    """Values that read earlier ones."""

    def __init__(self, seed):
        super().__init__(seed, FLOATS * 5 + tuple(DType))
        shape = self.shape(self.dice.choice((0, 1, 2, 2, 3, 3, 4, 4, 4, 4)), 2000)
        if shape and self.chance(0.08):
            shape[self.dice.randrange(len(shape))] = 0
        self.values = [self.input(shape), self.operand(shape)]
        self.exact = set(self.values)

    def one_of(self, names):
        return getattr(self.b, self.dice.choice(names.split()))

    def axis(self, x):
        return self.dice.randrange(-len(x.shape), len(x.shape)) if x.shape else 0

    def peer(self, x):
        """An earlier value like `x`, or `x` itself."""
        alike = (each for each in self.values if (each.shape, each.dtype) == (x.shape, x.dtype))
        return self.dice.choice([each for each in alike if each in self.exact or x not in self.exact])

    def indices(self, shape, extent):
        if self.chance(0.5):
            return self.input(shape, self.dice.choice(("int64", "int32")))
        return self.b.constant(self.numbers.integers(-extent, max(extent, 1), shape))

    def slices(self, x):
        bound = self.dice.choice((None, None, None, 1, 2, -1))
        return [slice(bound if n > 1 else None, None, self.dice.choice((1, 1, 2, -1))) for n in x.shape]

    def grow(self):
        x = self.values[-1] if self.chance(0.7) else self.dice.choice(self.values)
        x = x if math.prod(x.shape) < _LARGEST else self.values[0]
        families = [_moves, _moves]
        if x in self.exact:
            families.append(_jumps)
        if x.dtype.is_integer or x.dtype is DType.BOOL:
            families.append(_whole_numbers)
        elif x.dtype is x.dtype.compute:
            families += [_arithmetic, _arithmetic, _rows, _products, *[_layers] * 3 * (3 <= len(x.shape) <= 5)]
        family = self.dice.choice(families)
        # NetBuilder knows best which shapes and dtypes an operator takes.
        with contextlib.suppress(PipelineError):
            self.values.append(self.dice.choice(family(self, self.b, x))())
            if x in self.exact and family in (_moves, _jumps, _whole_numbers):
                self.exact.add(self.values[-1])


def _moves(d, b, x):
    dice, axis, (first, *_) = d.dice, d.axis(x), x.shape or (1,)
    extent, amounts = x.shape[axis] if x.shape else 1, [(dice.randint(0, 2), dice.randint(0, 1)) for _ in x.shape]
    return [
        *[lambda: d.movement(x)] * 5 * all(x.shape),
        lambda: b.identity(x),
        lambda: b.maximum(x, d.peer(x)),
        lambda: b.select(d.input(x.shape[1:], "bool"), x, d.peer(x)),
        lambda: b.broadcast(x, [dice.choice((2, 17)) if n == 1 else n for n in (1, *x.shape)[dice.randint(0, 1) :]]),
        lambda: b.tile(x, [dice.choice((1, 1, 2)) for _ in x.shape]),
        lambda: b.repeat(x, dice.choice((0, 2, 2, 2, 3, 3)), axis),
        lambda: b.reverse(x),
        lambda: d.one_of("concat stack")([x, d.peer(x), x], axis),
        lambda: b.concat(b.split(x, [extent // 3, extent - extent // 3], axis)[::-1], axis),
        lambda: b.pad(x, amounts, mode=dice.choice(("constant", "edge", "reflect", "symmetric", "wrap"))),
        lambda: b.slice_assign(x, part := d.slices(x), b.reverse(b.slice(d.peer(x), part))),
        lambda: d.one_of("triu tril")(x, dice.randint(-2, 2)),
        lambda: b.gather_elements(x, d.indices(x.shape, extent), axis),
        lambda: b.gather_nd(x, d.indices((3, 2), min(x.shape[:2], default=1))),
        lambda: b.lookup_table(x, d.indices((2, 2), first), 0),
        lambda: b.scatter_assign(x, d.indices((3,), first), d.operand((3, *x.shape[1:]), x.dtype)),
        lambda: d.one_of("depth_to_space space_to_depth")(x, 2, d.chance(0.5)),
        lambda: b.resize(x, dice.choice(SIZES[:8])),
        lambda: d.one_of("reduce_max reduce_min")(x, axis, keepdims=d.chance(0.5)) if extent else x,
    ]


def _jumps(d, b, x):
    axis, small = d.axis(x), b.mod(x, 7) if x.dtype.is_integer else x
    return [
        *[lambda: b.cast(small, d.dice.choice(FLOATS * 3 + tuple(DType)))] * 4,
        lambda: d.one_of("less less_equal greater equal not_equal")(x, d.beside(x)),
        lambda: b.select(b.greater_equal(x, other := d.beside(x)), other, d.peer(x)),
        lambda: d.one_of("floor ceil round trunc sign is_nan is_finite")(x),
        lambda: d.one_of("argmax argmin")(x, axis, keepdims=d.chance(0.5), last=d.chance(0.5)),
        lambda: d.one_of("sort argsort")(x, axis, descending=d.chance(0.5)),
        lambda: b.top_k(x, d.dice.randint(1, 3), axis)[d.dice.randint(0, 1)],
        lambda: b.gather_elements(d.peer(x), b.argsort(x, axis), axis),
        lambda: b.hardmax(x, axis),
        lambda: b.dequantize(b.quantize(x, 0.125, dtype="int8"), 0.25),
    ]


def _whole_numbers(d, b, x):
    if x.dtype is DType.BOOL:
        return [
            lambda: d.one_of("logical_and logical_or logical_xor")(x, d.beside(x)),
            lambda: d.one_of("reduce_all reduce_any")(x, d.axis(x), keepdims=d.chance(0.5)),
            lambda: b.select(x, d.input(x.shape, "float32"), 0.5),
        ]
    return [
        lambda: d.pointwise(x, d.dice.randint(1, 3)),
        lambda: d.one_of("add mul mod rem bitwise_and bitwise_xor shift_left shift_right")(x, d.peer(x)),
        lambda: d.one_of("bitwise_not popcount clz")(x),
        lambda: d.reduction(x),
        lambda: d.one_of("cumsum cumprod")(x, d.axis(x), exclusive=d.chance(0.5), reverse=d.chance(0.5)),
        lambda: b.one_hot(b.mod(x, 5), 4, d.axis(x)),
        lambda: d.one_of("matmul matmul_integer")(x, d.operand((*x.shape[-1:], 5), x.dtype)),
    ]


def _arithmetic(d, b, x):
    return [
        lambda: d.pointwise(x, d.dice.randint(1, 2)),
        lambda: d.pointwise(x, d.dice.randint(1, 2)),
        lambda: b.add(x, x),
        lambda: b.add(x, d.peer(x)),
        lambda: b.mul(b.tanh(d.peer(x)), x),
        lambda: d.one_of(_GENTLE)(x),
        lambda: d.one_of(_BOUNDED)(b.clip(x, -9, 9)),
        lambda: b.add(x, b.fill(x.shape, 0.5, x.dtype)),
        lambda: b.add(x, b.random_uniform_like(x, seed=d.dice.randrange(9))),
        lambda: b.cast(b.cast(x, "float64"), "float32"),
        lambda: b.scatter_add(x, d.indices((5,), min(x.shape, default=1)), d.operand((5, *x.shape[1:]), x.dtype)),
    ]


def _rows(d, b, x):
    axis, tame = d.axis(x), b.tanh(x)
    if not all(x.shape):
        return [lambda: b.reduce_sum(x, axis), lambda: b.softmax(x, axis), lambda: b.cumsum(x, axis)]
    return [
        *[lambda: b.tanh(d.reduction(x))] * 3,
        lambda: d.one_of("reduce_l1 reduce_l2 reduce_log_sum_exp")(tame, axis, keepdims=d.chance(0.5)),
        lambda: d.one_of("softmax log_softmax cumulative_log_sum_exp")(tame, axis),
        lambda: d.one_of("layer_norm rms_norm")(x, axes=axis, epsilon=0.5),
        lambda: b.cumsum(tame, axis, exclusive=d.chance(0.5), reverse=d.chance(0.5)),
    ]


def _products(d, b, x):
    depth, tame = x.shape[-1] if x.shape else 1, b.tanh(x)

    def solved():
        shift = b.mul(b.one_hot(b.arange(depth), depth, dtype=x.dtype), math.prod(x.shape[-2:]))
        factor = b.cholesky(b.add(b.matmul(tame, tame, transpose_a=True), shift))
        return b.triangular_solve(factor, x, left=False)

    return [
        *[lambda: b.matmul(x, d.operand((depth, d.dice.choice(SIZES)), x.dtype, max(depth, 1)))] * 2,
        lambda: b.matmul(x, x),
        lambda: b.matmul(x, d.peer(x), transpose_b=True),
        lambda: b.einsum("...ij,...ik->...kj", tame, x),
        lambda: b.attention(tame, tame, d.peer(x), causal=d.chance(0.5)),
        *[solved] * (depth < 20 and all(x.shape)),
    ]


def _layers(d, b, x):
    if not all(x.shape[1:]):
        return [lambda: b.relu(x)]
    channels, rank = x.shape[1], len(x.shape) - 2
    return [
        *[lambda: d.conv(x, 1, d.dice.choice(SIZES[:11]))] * 4,
        lambda: d.conv(x, channels, 1),
        lambda: d.pool(x),
        lambda: b.batch_norm(x, *d.numbers.uniform(0.5, 1.5, (4, channels))),
        lambda: b.instance_norm(x, epsilon=0.5),
        lambda: b.lrn(x, 3),
        lambda: b.adaptive_average_pool(x, 3),
        lambda: b.conv_transpose(x, d.operand((channels, 3, *[2] * rank), x.dtype, channels), strides=2),
        lambda: b.conv_backward_filter(x, b.tanh(x), 3, pads=1),
        lambda: b.average_pool_grad(x, b.average_pool(x, 2), 2),
        lambda: b.resize(x, d.dice.choice(SIZES[:8]), mode=d.dice.choice(("linear", "cubic")), antialias=d.chance(0.3)),
        lambda: b.grid_sample(x, d.input((x.shape[0], *[3] * rank, rank), x.dtype)),
    ]


def mixed_model(seed, steps=12):
    """Its outputs may be read again, be given twice, or be an input or a constant."""
    d = Growth(seed)
    for _ in range(d.dice.randint(3, steps)):
        d.grow()
    outputs = [d.values[-1], *d.dice.choices(d.values, k=d.dice.randint(0, 3))]
    return d.b.build({f"y{number}": each for number, each in enumerate(outputs)})
