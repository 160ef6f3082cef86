"""Saved models and C libraries of models with open dimensions."""

import functools
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pipeline
from pipeline import PipelineError
from stages.check.comparison import mismatch
from stages.host import system
from tests.support.c_libraries import BAD_ARGUMENT, BAD_SIZES, INDEX_OUT_OF_RANGE, OK, OUT_OF_MEMORY
from tests.support.kernels import normal
from tests.support.onnx_models import OnnxBuilder, onnxruntime_outputs
from tests.support.open_models import SIZES, compile_open, compiling_nothing, drawn_model
from tests.support.small_models import branching, perceptron, perceptron_output


@pytest.mark.parametrize("seed", range(4))
def test_drawn_models_are_right_at_drawn_sizes_or_refused_by_both(seed, shipped):
    (model, shapes_of), dice, served = drawn_model(seed), random.Random(seed), 0
    loaded, library = shipped(compile_open(model))
    for _ in range(12):
        shapes = shapes_of(functools.cache(lambda name: dice.choice(SIZES[1:])))
        inputs = {name: normal(*shapes[name]).astype(each.dtype.numpy) for name, each in loaded.inputs.items()}
        if library.output_shapes([size for each in inputs.values() for size in each.shape])[0] == BAD_SIZES:
            with pytest.raises(PipelineError, match="cannot take"):
                loaded.run(inputs)
            continue
        expected, served = onnxruntime_outputs(model, inputs), served + 1
        assert mismatch(loaded.run(inputs), expected, 1e-4) is None
        assert mismatch(dict(zip(expected, library.run_sized(*inputs.values()), strict=True)), expected, 1e-4) is None
    assert served


def test_threads_run_any_sizes_at_once_beside_the_prepared_ones(shipped, tmp_path):
    source = perceptron("batch")
    (compiled := compile_open(source)).prepare(dims={"batch": 8})
    loaded, library = shipped(compiled)
    copy, session = pickle.loads(pickle.dumps(loaded)), pipeline.InferenceSession(tmp_path / "net.tuneline")

    def call(batch):
        x = normal(batch, 96, seed=batch)
        found = loaded.run({"x": x})["y"], copy.run({"x": x})["y"], *session.run(None, {"x": x}), *library.run_sized(x)
        for y in found:
            np.testing.assert_allclose(y, perceptron_output(source, x), atol=1e-5, strict=True)

    with compiling_nothing(), ThreadPoolExecutor(4) as threads:
        list(threads.map(call, [*range(30), 3000, 8, 100, 7000, 1, 8]))
    assert loaded.prepared == [{"x": (8, 96)}] and session.get_inputs()[0].shape == ["batch", 96]
    assert (library.find_variant(8, 96), library.find_variant(9, 96)) == (0, -1)
    assert [(each.shape, each.bytes) for each in library.tensors("input", None)] == [((-1, 96), 0)]
    loaded.save(tmp_path / "again.tuneline")
    assert (tmp_path / "again.tuneline").read_bytes() == (tmp_path / "net.tuneline").read_bytes()


def test_a_scalar_chooses_the_branch_and_sizes_the_output(shipped):
    compiled = compile_open(branching())
    compiled.prepare(shapes={"x": [2]}, values={"rate": 5})
    loaded, library = shipped(compiled)
    for length, rate in [(3, 16), (3, 4), (2, 5), (2, 6), (2, 16), (0, 16), (3, 0), (3, 1000)]:
        x = normal(length)
        for y in (loaded.run({"x": x, "rate": rate})["y"], *library.run_sized(x, np.array(rate))):
            np.testing.assert_array_equal(y, 2 * x if rate == 16 else np.arange(rate))
    with pytest.raises(PipelineError, match='"rate" must be given'):
        loaded.prepare(shapes={"x": [3]})
    assert library.output_shapes([3])[:2] == (BAD_ARGUMENT, 'the input "rate" is NULL, and must be int64[].')
    for rate in (-1, 1 << 40):
        status, message, _ = library.output_shapes([3], [None, np.array(rate)])
        assert status == BAD_SIZES and '"rate" decides a shape' in message


def test_the_sizes_that_were_run_are_variants_of_a_library(shipped):
    compiled = compile_open(branching(), cache_size=2)
    for length, rate in [(1, 16), (3, 16), (4, 2)]:
        compiled.run({"x": normal(length), "rate": rate})
    _, library = shipped(compiled)
    assert [library.find_variant(length) for length in (1, 3, 4)] == [-1, 0, 1]
    np.testing.assert_array_equal(library.run(x := normal(3), None)[0], 2 * x)
    np.testing.assert_array_equal(library.run(normal(4), None, variant=1)[0], [0, 1])


def test_variants_keep_the_order_in_which_their_shapes_came_through_prepare_and_set(shipped):
    compiled = compile_open(perceptron("batch"))
    compiled.run({"x": normal(5, 96)})
    compiled.prepare(dims={"batch": 2})
    for rows in (3, 7):
        compiled.run({"x": normal(rows, 96)})
    compiled.prepare(dims={"batch": 3})
    compiled.set("w2", 2 * compiled.get("w2"))
    loaded, library = shipped(compiled)
    assert [library.find_variant(rows, 96) for rows in (5, 2, 3, 7)] == [0, 1, 2, 3]
    np.testing.assert_array_equal(library.run(x := normal(5, 96))[0], loaded.run({"x": x})["y"])


def test_sizes_that_do_not_fit_are_refused_before_any_kernel_runs(shipped):
    b = OnnxBuilder()
    product = b("MatMul", b.input("a", ("m", "k")), b.input("b", ("l", "n")))
    loaded, library = shipped(compile_open(b.model(b("Softmax", product))))
    a, y, most = np.ones((2, 2), np.float32), np.zeros((2, 2), np.float32), 1 << 31
    too_wide = system.usable_memory() // 4 // 4096 + 1
    for sizes, (status, text) in {
        (2, 2, 1, 2): (BAD_SIZES, "the model cannot take these sizes: "),
        (2, 2, 2): (BAD_SIZES, "there must be 4 sizes"),
        (2, 2, 2, -1): (BAD_SIZES, "each size must be from 0"),
        (2, 2, 2, most): (BAD_SIZES, "each size must be from 0"),
        (most - 1,) * 4: (OUT_OF_MEMORY, "with these sizes, the model needs more memory"),
        (4096, 1, 1, too_wide): (OUT_OF_MEMORY, "with these sizes, the model needs more memory"),
    }.items():
        for found, message in (library.output_shapes(sizes)[:2], library.run_sized_into(sizes, [a, a], [y])):
            assert (found, message[: len(text)]) == (status, text)
    assert library.run_sized_into((2, 2, 2, 2), [a, a], [a])[0] == BAD_ARGUMENT
    assert library.run_sized_into((2, 2, 2, 2), [a, None], [y])[1] == 'the input "b" is NULL, and must be float32[?x?].'
    assert "net_run_sized" in library.run_into([a, a], [y])[1]
    assert not y.any()
    with pytest.raises(PipelineError, match=r'cannot take the inputs "a" \(2, 2\), "b" \(1, 2\)'):
        loaded.run({"a": a, "b": a[:1]})
    with pytest.raises(PipelineError, match="GiB of memory"):
        loaded.prepare(shapes={"a": (4096, 1), "b": (1, too_wide)})
    assert library.run_sized_into((2, 0, 0, 2), [None, None], [y]) == (OK, "")
    assert y.tolist() == loaded.run({"a": a, "b": a})["t1"].tolist() == [[0.5, 0.5]] * 2


def test_an_index_into_a_table_that_is_null_is_out_of_range(shipped):
    b = OnnxBuilder()
    _, library = shipped(compile_open(b.model(b("Gather", b.input("t", ("n", "w")), b.input("i", ("k",), "int64")))))
    ids, y = np.zeros(1, np.int64), np.zeros(1 << 20, np.float32)
    assert library.run_sized_into((0, len(y), 1), [None, ids], [y])[0] in (INDEX_OUT_OF_RANGE, BAD_SIZES)


def test_a_library_with_no_open_code_takes_its_variants_sizes_alone(shipped):
    b = OnnxBuilder()
    with pytest.warns(pipeline.SizeWarning):
        compiled = pipeline.compile(b.model(b("Add", b.input("a", None), b.input("b", None))))
    for a, b in [((2,), (2,)), ((3, 3), (3,)), ((3,), (3, 3))]:
        compiled.prepare(shapes={"a": a, "b": b})
    _, library = shipped(compiled)
    np.testing.assert_array_equal(library.run_sized(x := normal(2), x)[0], 2 * x)
    assert [library.output_shapes(sizes)[0] for sizes in [(4, 4), (3, 3, 3)]] == [BAD_SIZES] * 2
    assert [each.rank for each in library.tensors("input", None)] == [-1, -1]


@pytest.mark.parametrize("shape", [(3, 95), (3,), (1, 3, 96)])
def test_a_shape_against_the_declaration_gets_the_compiled_models_error(shape, tmp_path):
    (compiled := compile_open(perceptron("batch"))).save(tmp_path / "net.tuneline")
    messages = set()
    for model in (compiled, pipeline.load(tmp_path / "net.tuneline")):
        with pytest.raises(PipelineError) as raised:
            model.run({"x": normal(*shape)})
        messages.add(str(raised.value))
    assert len(messages) == 1
    assert "chosen" not in messages.pop()
