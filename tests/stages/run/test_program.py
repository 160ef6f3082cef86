import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pipeline
from stages.build import build_function
from stages.create import NetBuilder
from stages.create.frontends import load_graph
from stages.create.partition.tasks import plan_of
from stages.errors import PipelineError
from stages.ir import Target
from stages.run.program import Program
from tests.support.kernels import graph_of, normal
from tests.support.onnx_models import OnnxBuilder

# Small whole numbers, so that every result is exact.
X, W = np.round(normal(2, 40, 40))


def program_of(graph, threads=2):
    plan, target = plan_of(graph), Target.parse(threads=threads)
    return Program(plan, {key: build_function(task, target) for key, task in plan.tasks.items()}, threads)


@pytest.fixture(scope="module")
def cube():
    return program_of(graph_of(lambda b, x: b.matmul(b.matmul(b.matmul(x, W), W), W), X.shape))


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


class Foreign:
    """Offers its data as a tensor of another library does."""

    def __array__(self, dtype=None, copy=None):
        return X


class Tracked:
    """As PyTorch's tensor that requires gradients."""

    requires_grad = True

    def __array__(self, dtype=None, copy=None):
        raise RuntimeError("detach it first")

    def detach(self):
        return Foreign()


FORMS = {
    "strided": np.repeat(X, 2, 1)[:, ::2],
    "reversed": X[::-1].copy()[::-1],
    "fortran": np.asfortranarray(X),
    "read-only": np.frombuffer(X.tobytes(), X.dtype).reshape(X.shape),
    "unaligned": unaligned(X),
    "big-endian": X.astype(">f4"),
    "float64": X.astype(np.float64),
    "integers": X.astype(np.int32),
    "list": X.tolist(),
    "foreign": Foreign(),
    "tracked": Tracked(),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_an_array_gives_the_same_result(cube, form):
    np.testing.assert_array_equal(cube.run({"x0": FORMS[form]})["y"], X @ W @ W @ W, strict=True)


def test_a_shape_that_has_been_seen_skips_no_conversion_and_no_check():
    b = OnnxBuilder()
    model = pipeline.compile(b.model(b("Neg", b.input("x", ("rows", 40)))))
    for form in (X, *FORMS.values()):
        np.testing.assert_array_equal(model.run({"x": form})["t0"], -X, strict=True)
    for wrong, message in ({"x": X, "z": X}, 'no input "z"'), ({"x": X.astype(complex)}, "complex"), (X, "mapping"):
        with pytest.raises(PipelineError, match=message):
            model.run(wrong)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({}, 'no array was given for the input "x0"'),
        ({"xO": [1, 2]}, 'there is no input "xO". Expected: "x0"'),
        ({"x0": [1, 2, 3]}, r"must be int8\[2\], and is int64\[3\]"),
        ({"x0": [1.0, 2.0]}, r"must be int8\[2\], and is float64\[2\]"),
        ({"x0": [1, 200]}, "do not fit int8"),
        ({"x0": [1, [2]]}, "must be an array of int8"),
        ({"x0": None}, r"must be int8\[2\]"),
        ([[1, 2]], "mapping from name to array"),
    ],
)
def test_a_wrong_input_says_what_was_expected(inputs, message):
    with pytest.raises(PipelineError, match=message):
        program_of(graph_of(lambda b, x: b.neg(x), (2,), dtype="int8")).run(inputs)


def test_a_second_run_leaves_the_first_outputs_alone(cube):
    first, second = cube.run({"x0": X})["y"], cube.run({"x0": -X})["y"]
    np.testing.assert_array_equal([first, -second], [X @ W @ W @ W] * 2)


def test_outputs_share_memory_with_nothing():
    b = NetBuilder()
    x = b.input("x", X.shape)
    y = b.neg(x)
    tensors = {"flat": b.reshape(y, (-1,)), "x": x, "w": b.constant(W), "y": y, "again": y, "later": b.add(y, y)}
    program = program_of(b.build(tensors | {"view": b.reshape(x, (-1,))}))
    expected = {"flat": -X.ravel(), "x": X, "w": W, "y": -X, "again": -X, "later": -2 * X, "view": X.ravel()}
    for _ in range(2):
        outputs = program.run({"x": X})
        assert list(outputs) == list(expected)
        assert not any(itertools.starmap(np.shares_memory, itertools.combinations([X, *outputs.values()], 2)))
        for name, array in outputs.items():
            np.testing.assert_array_equal(array, expected[name], strict=True)
            array[...] = np.nan


def test_eight_threads_get_their_own_results(cube):
    def is_always_right(number):
        expected = (X + number) @ W @ W @ W
        return all(np.array_equal(cube.run({"x0": X + number})["y"], expected) for _ in range(100))

    with ThreadPoolExecutor(8) as threads:
        assert all(threads.map(is_always_right, range(8)))


FORKING = """
import os, signal, numpy as np, pipeline
b = pipeline.NetBuilder()
b.matmul(b.input("x", (64, 64)), np.full((64, 64), 2))
model = pipeline.compile(b, threads=3)
def is_right():
    return all((y == 128).all() for y in model.run({"x": np.ones((64, 64))}).values())
assert is_right()
if not os.fork():
    signal.alarm(30)
    os._exit(0 if is_right() else 1)
print(os.wait()[1], is_right())
"""


def test_parent_and_child_both_run_after_a_fork():
    done = subprocess.run([sys.executable, "-c", FORKING], capture_output=True, text=True, timeout=60)
    assert done.stdout == "0 True\n", done.stderr


@pytest.mark.parametrize("index", [5, -6, 2**62, -(2**63)])
@pytest.mark.parametrize("axis", [0, 1])
def test_an_index_out_of_range_names_the_operator_and_the_program_lives(axis, index):
    b, table = OnnxBuilder(), normal(5, 5)
    found = b("Gather", table, b.input("at", (5000,), "int64"), axis=axis, name="lookup")
    program, at = program_of(load_graph(b.model(b("Neg", found)))), np.arange(5000) % 10 - 5
    with pytest.raises(PipelineError, match='Gather "lookup" was given an index that is out of range'):
        program.run({"at": np.append(at[:-1], index)})
    np.testing.assert_array_equal(program.run({"at": at})["t1"], -table.take(at, axis))


def test_padding_around_a_gather_raises_no_false_alarm():
    b = NetBuilder()
    b.pad(b.gather(normal(3), b.add(b.input("at", (7,), "int64"), -100)), [(5, 30)])
    (result,) = program_of(b.build()).run({"at": np.full(7, 101)}).values()
    np.testing.assert_array_equal(result, np.pad(np.full(7, normal(3)[1]), (5, 30)))


def test_arithmetic_flushes_denormals_in_every_thread_and_the_callers_mode_is_restored():
    tiny = np.full((64, 64), 1e-40, np.float32)
    program = program_of(graph_of(lambda b, x: b.matmul(x, np.ones((64, 64))), tiny.shape), threads=4)
    assert not program.run({"x0": tiny})["y"].view(np.int32).any()
    assert (tiny * 2).view(np.int32).all()


def test_copies_keep_denormals():
    tiny = normal(33, 17) * np.float32(1e-40)
    result = program_of(graph_of(lambda b, x: b.transpose(x), tiny.shape)).run({"x0": tiny})["y"]
    assert result.tobytes() == tiny.T.tobytes()


def test_a_profile_has_a_time_for_each_instruction(cube):
    assert len(cube.profile({"x0": X})) == len(cube.instructions) == 3
