import numpy as np
import pytest

import pipeline
from stages.build import source_of
from stages.create.partition.tasks import plan_of
from stages.errors import PipelineError
from stages.ir import DType
from tests.support.kernels import assert_compiles_to_the_reference, computed, fixed_target, graph_of, normal

X = normal(3, 4, 19)


def assigned(x, slices, update):
    result = x.copy()
    result[slices] = update
    return result


AS_NUMPY = {
    "broadcast": (lambda b, x: b.broadcast(b.unsqueeze(x, 1), (2, 3, 2, 4, 19)), np.stack([np.stack([X, X], 1)] * 2)),
    "squeeze": (lambda b, x: b.squeeze(b.unsqueeze(x, (0, -1, 2)), (0, 2)), X[..., None]),
    "tile": (lambda b, x: b.tile(x, (2, 1, 3)), np.tile(X, (2, 1, 3))),
    "tile to nothing": (lambda b, x: b.tile(x, (2, 0, 3)), np.tile(X, (2, 0, 3))),
    "repeat": (lambda b, x: b.repeat(b.repeat(x, 3, -1), 2), X.repeat(3, -1).repeat(2, 0)),
    "repeat to nothing": (lambda b, x: b.repeat(x, 0, 1), X.repeat(0, 1)),
    "reverse": (lambda b, x: b.reverse(x, (0, -1)), X[::-1, :, ::-1]),
    "stack": (lambda b, x: b.stack([x, b.neg(x)], -1), np.stack([X, -X], -1)),
    "split": (lambda b, x: b.concat(b.split(x, [2, 0, 17], -1)[::-1], -1), np.roll(X, -2, -1)),
    "split evenly": (lambda b, x: b.sub(*b.split(x, 2, 1)), X[:, :2] - X[:, 2:]),
    "assign a number": (lambda b, x: b.slice_assign(x, np.s_[1:, :, 3::5], 7), assigned(X, np.s_[1:, :, 3::5], 7)),
    "assign backwards": (
        lambda b, x: b.slice_assign(x, np.s_[::-2, 1:3, 17:0:-1], normal(2, 1, 17)),
        assigned(X, np.s_[::-2, 1:3, 17:0:-1], normal(2, 1, 17)),
    ),
    "assign nothing": (lambda b, x: b.slice_assign(x, np.s_[2:1], 7), X),
    "triu": (lambda b, x: b.triu(x, 2), np.triu(X, 2)),
    "tril": (lambda b, x: b.tril(x, -1), np.tril(X, -1)),
    "fill": (lambda b, x: b.fill((2, 3), -4, "int8"), np.full((2, 3), -4, np.int8)),
    "arange": (lambda b, x: b.arange(10, -3, -4), np.arange(10, -3, -4)),
    "arange of floats": (lambda b, x: b.arange(0, 1, 0.3), np.arange(0, 1, 0.3).astype(np.float32)),
    "arange of nothing": (lambda b, x: b.arange(-2), np.arange(-2)),
    "crop, then wrap": (
        lambda b, x: b.pad(x, [(0, 0), (-1, 2), (3, -2)], mode="wrap"),
        np.pad(X[:, 1:, :-2], [(0, 0), (0, 2), (3, 0)], "wrap"),
    ),
    "pixel shuffle": (
        lambda b, x: b.depth_to_space(b.unsqueeze(x, 2), 2, channel_major=True),
        X.reshape(3, 1, 2, 2, 19).swapaxes(3, 4).reshape(3, 1, 2, 38),
    ),
    "space to depth and back": (
        lambda b, x: b.depth_to_space(b.neg(b.space_to_depth(b.reshape(x, (1, 19, 2, 6)), 2)), 2),
        -X.reshape(1, 19, 2, 6),
    ),
}


@pytest.mark.parametrize("name", AS_NUMPY)
def test_elements_move_as_in_numpy(name):
    make, expected = AS_NUMPY[name]
    np.testing.assert_array_equal(computed(make, X), expected, strict=True)


@pytest.mark.parametrize("mode", ["edge", "reflect", "symmetric", "wrap"])
def test_padding_may_be_wider_than_the_tensor(mode):
    x, amounts = normal(1, 3, 19), [(2, 1), (7, 0), (2, 40)]
    np.testing.assert_array_equal(computed(lambda b, x: b.pad(x, amounts, mode=mode), x), np.pad(x, amounts, mode))


@pytest.mark.parametrize("dtype", DType)
def test_every_dtype_moves_unchanged(dtype):
    x = (np.arange(70).reshape(2, 35) % 5).astype(dtype.numpy)

    def make(b, x):
        return b.triu(
            b.slice_assign(b.concat([b.repeat(x, 2), b.tile(x, (2, 1)), b.fill((4, 3), 1, dtype)], 1), slice(1), 0)
        )

    expected = np.triu(assigned(np.hstack([x.repeat(2, 0), np.tile(x, (2, 1)), np.ones((4, 3), x.dtype)]), 0, 0))
    np.testing.assert_array_equal(computed(make, x), expected, strict=True)


def test_a_scalar_moves_as_in_numpy():
    def make(b, x):
        return b.broadcast(b.pad(b.tile(b.reverse(b.slice_assign(b.neg(x), (), x)), ()), [], mode="edge"), (2,))

    assert computed(make, np.float32(3)).tolist() == [3, 3]


@pytest.mark.parametrize("axis", [0, 1])
def test_hundreds_of_tensors_concatenate(axis):
    parts = [normal(*(number % 7, 18)[:: 1 - 2 * axis], seed=number) for number in range(250)]
    np.testing.assert_array_equal(computed(lambda b, *xs: b.concat(xs, axis), *parts), np.concatenate(parts, axis))


def between_convolutions(move):
    def make(b, x):
        y = move(b, b.conv(x, normal(64, 3, 1, 1)))
        return b.global_max_pool(b.add(*(b.conv(y, normal(16, y.shape[1], 1, 1, seed=seed)) for seed in (0, 1))))

    return graph_of(make, (1, 3, 6, 7))


def rotary(b, x, cos, sin):
    left, right = b.split(x, 2, -1)
    return b.add(b.mul(x, cos), b.mul(b.concat([b.neg(right), left], -1), sin))


CONTIGUOUS = {
    "split and concat": between_convolutions(lambda b, x: b.concat([*b.split(x, [24, 40], 1)[::-1], x], 1)),
    "nearest": between_convolutions(lambda b, x: b.resize(x, scale=2)),
    "bilinear": between_convolutions(lambda b, x: b.resize(x, (11, 9), mode="linear")),
    "reflection": between_convolutions(lambda b, x: b.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)], mode="reflect")),
    "depth to space": between_convolutions(lambda b, x: b.depth_to_space(x, 2)),
    "embedding": graph_of(lambda b, ids: b.lookup_table(normal(50, 40), ids, 0), (2, 9), dtype="int64"),
    "rotary": graph_of(rotary, (2, 9, 64), (9, 64), (9, 64)),
}


@pytest.mark.parametrize("name", CONTIGUOUS)
def test_common_movements_load_whole_vectors(name):
    tasks = [task for task in plan_of(CONTIGUOUS[name]).tasks.values() if not task.anchor]
    assert tasks
    assert not any("masked.gather" in source_of(task, fixed_target("avx512")) for task in tasks)
    assert_compiles_to_the_reference(CONTIGUOUS[name])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda b, x: b.broadcast(x, (3, 4, 1)), "does not broadcast"),
        (lambda b, x: b.tile(x, (2, 2)), "a count for each axis"),
        (lambda b, x: b.repeat(x, -1), "cannot be negative"),
        (lambda b, x: b.split(x, 2, 0), "do not make up axis 0"),
        (lambda b, x: b.split(x, 0), "do not make up axis 0"),
        (lambda b, x: b.squeeze(x, 0), "only axes of size 1"),
        (lambda b, x: b.unsqueeze(x, (0, 0)), "given twice"),
        (lambda b, x: b.pad(x, [(1, 1)] * 3, mode="mirror"), "one of constant, edge"),
        (lambda b, x: b.pad(b.slice(x, slice(0)), [(1, 1)] * 3, mode="edge"), "nothing to pad with"),
        (lambda b, x: b.slice_assign(x, slice(2), x), "broadcast"),
        (lambda b, x: b.depth_to_space(x, 2), "blocks of 2x2"),
        (lambda b, x: b.arange(0, 5, 0), "no range"),
        (lambda b, x: b.stack([]), "at least one"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(make, message):
    b = pipeline.NetBuilder()
    with pytest.raises(PipelineError, match=message):
        make(b, b.input("x", X.shape))
