"""The library's functions, through ctypes, and what is written where."""

import ctypes
import os
import random
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import pipeline
from pipeline.export.library import prefix_of, source
from stages.errors import JobError
from stages.ir.dtypes import DType
from stages.ir.target import INSTRUCTION_SETS
from tests.support import onnx_models
from tests.support.c_libraries import BAD_ARGUMENT, DTYPES, INDEX_OUT_OF_RANGE, OK, STRICT, Library
from tests.support.onnx_models import OnnxBuilder
from tests.support.small_models import one_operator, perceptron, perceptron_output

NAMES = ['a "b" \\', "*/ /* */", "one\ntwo\r\t1", "??/\n??=", "%s%n $inputs net_run", "模型\u202e", "\\"]


def library_of(model, path):
    (model if isinstance(model, pipeline.Computation) else pipeline.compile(model)).save(path)
    return Library(path, prefix_of(path), threads=2)


def compile_alone(header):
    for language in (["-xc", "-std=c99"], ["-xc", "-std=c11", "-D_GNU_SOURCE", "-include", "unistd.h"]):
        subprocess.run(["cc", *language, *STRICT, "-fsyntax-only", header], check=True)


@pytest.fixture(scope="module")
def relu():
    return pipeline.compile(one_operator("Relu"))


@pytest.fixture(scope="module")
def lookup(tmp_path_factory):
    b = pipeline.NetBuilder()
    rows = b.gather(b.input("table", (5, 4), "float32"), b.input("ids", (3,), "int64"))
    with library_of(b.build({"rows": rows, "sums": b.cumsum(rows, 1)}), tmp_path_factory.mktemp("a") / "a.so") as made:
        yield made


def test_a_convolutional_network_agrees_with_onnx_runtime(tmp_path):
    b = OnnxBuilder()
    model = b.classifier(b.conv_norm(b.conv_norm(b.input("x", (1, 3, 20, 20)), 3, 32, 3), 32, 32, 3), 32)
    x = np.random.default_rng(0).standard_normal((1, 3, 20, 20), np.float32)
    with library_of(model, tmp_path / "net.so") as library:
        (output,), (truth,) = library.run(x), onnx_models.onnxruntime_outputs(model, {"x": x}).values()
    np.testing.assert_allclose(output, truth, atol=1e-5 * np.abs(truth).max())


def test_large_weights_are_right_once_they_have_been_moved_to_huge_pages(tmp_path):
    b, table = pipeline.NetBuilder(), np.arange(9 << 18, dtype=np.int32).reshape(-1, 1024)
    ids = np.arange(len(table))[::-1].copy()
    with library_of(b.build(b.gather(b.constant(table), b.input("ids", ids.shape, "int64"))), tmp_path / "a.so") as a:
        np.testing.assert_array_equal(a.run(ids)[0], table[ids])


def test_shapes_are_variants_in_the_order_of_their_preparing_and_any_thread_may_run_any(tmp_path):
    source, batches = perceptron("batch"), [20, 2, 21, 22, 0]  # 21 and 22 are one build, with the same symbols
    model = pipeline.compile(source)
    for batch in batches:
        model.prepare(dims={"batch": batch})
    model.run({"x": np.ones((20, 96), np.float32)})

    def call(seed):
        x = np.random.default_rng(seed).standard_normal((batches[seed % 5], 96), np.float32)
        (y,) = library.run(x, variant=library.find_variant(*x.shape))
        np.testing.assert_allclose(y, perceptron_output(source, x.astype(float)), atol=1e-5)

    with library_of(model, tmp_path / "net.so") as library, ThreadPoolExecutor(8) as threads:
        assert [library.tensors("output", variant)[0].shape for variant in range(5)] == [(n, 80) for n in batches]
        assert not library.tensors("input", 5) and not library.tensors("output", -1)
        assert {library.find_variant(*sizes) for sizes in [(3, 96), (20,), (20, 96, 1), ()]} == {-1}
        assert library.run_into([None], [None], variant=4) == (OK, "")
        list(threads.map(call, range(200)))


def test_a_value_that_decided_a_shape_is_shown_and_its_variant_takes_no_other(tmp_path):
    b, x = OnnxBuilder(), np.arange(6, dtype=np.float32)
    shape = b.input("shape", [2], "int64")
    model = pipeline.compile(b.model(b("Transpose", b("Reshape", b.input("x", [6]), shape))))
    shapes = np.array([[2, 3], [3, 2]])
    for each in shapes:
        model.prepare(values={"shape": each})
    with library_of(model, tmp_path / "net.so") as library:
        for variant, each in enumerate(shapes):
            fixed, free = library.tensors("input", variant)
            assert (ctypes.string_at(fixed.value, fixed.bytes), free.value) == (each.tobytes(), None)
            assert fixed.value % each.itemsize == 0
            for given in (each, None, fixed.value):
                np.testing.assert_array_equal(library.run(given, x, variant=variant)[0], x.reshape(each).T)
        status, message = library.run_into([shapes[1], x], [np.empty(6, np.float32)])
        assert (status, library.find_variant(2, 6)) == (BAD_ARGUMENT, -1)
        assert message.startswith('the input "shape" decides a shape')
        assert not library.tensors("input", 2)
        np.testing.assert_array_equal(library.run_sized(shapes[1], x)[0], x.reshape(3, 2).T)
        for each in ([3, 2], [1, 6], [-1, 1]):
            np.testing.assert_array_equal(*library.run_alloc(np.array(each), x).values(), x.reshape(each).T)


def test_every_dtype_is_described_and_scalars_inputs_and_constants_can_be_outputs(tmp_path):
    b = pipeline.NetBuilder()
    x = b.input("x", (), "float32")
    outputs = {"x": x, "ones": b.constant(np.ones((2, 3), "int8"))} | {
        each: b.cast(x, each) for each in map(str, DType)
    }
    with library_of(b.build(outputs), tmp_path / "net.so") as library:
        tensors, arrays = library.tensors("output"), library.run(np.array(1, np.float32))
    assert [DTYPES[each.dtype] for each in tensors] == ["float32", "int8", *DType]
    assert [(each.name.decode(), each.elements, each.bytes) for each in tensors] == [
        (name, array.size, array.nbytes) for name, array in zip(outputs, arrays, strict=True)
    ]
    assert [array.tolist() for array in arrays] == [1, [[1] * 3] * 2, *[1] * len(DType)]


def test_a_model_with_no_input_needs_no_list_of_them(tmp_path):
    b, output = pipeline.NetBuilder(), np.zeros(3, np.int64)
    with library_of(b.build({"y": b.constant(np.arange(3))}), tmp_path / "net.so") as library:
        assert library.call("run", library.model, 0, None, ctypes.byref(ctypes.c_void_p(output.ctypes.data)))[0] == OK
        assert (output.tolist(), library.find_variant()) == ([0, 1, 2], 0)


def test_an_index_out_of_range_names_its_operator_and_spoils_nothing(lookup):
    table, outputs = np.arange(20, dtype=np.float32).reshape(5, 4), list(np.empty((2, 3, 4), np.float32))
    status, message = lookup.run_into([table, np.array([0, 5, 1])], outputs)
    assert status == INDEX_OUT_OF_RANGE
    assert re.fullmatch(r".*gather.* was given an index that is out of range\..*", message)
    np.testing.assert_array_equal(lookup.run(table, np.array([4, 0, 1]))[1], table[[4, 0, 1]].cumsum(1))


def test_a_bad_argument_gets_a_status_and_its_own_message(lookup):
    memory, ids, model = np.zeros(44, np.float32), np.zeros(3, np.int64), ctypes.c_void_p(1)
    table, rows, sums = memory[:20], memory[20:32], memory[32:]
    refusals = {
        "the place for the model is NULL": lookup.call("create", None, 1),
        "threads must be from 1 to 256": lookup.call("create", ctypes.byref(model), -1),
        "threads must be": lookup.call("create", ctypes.byref(model), 257),
        "the model is NULL": lookup.call("run", None, 0, None, None),
        "the list of inputs is NULL": lookup.call("run", lookup.model, 0, None, None),
        "the list of outputs is NULL": lookup.call("run", lookup.model, 0, ctypes.byref(model), None),
        "there is no such variant": lookup.run_into([table, ids], [rows, sums], variant=1),
        'the input "ids" is NULL, and must be int64[3]': lookup.run_into([table, None], [rows, sums]),
        'the output "sums" is NULL': lookup.run_into([table, ids], [rows, None]),
        'the input "ids" must be aligned to 8': lookup.run_into([table, ids.ctypes.data + 4], [rows, sums]),
        'the output "rows" overlaps': lookup.run_into([table, ids], [memory[19:], sums]),
        'the output "sums" overlaps': lookup.run_into([table, ids], [memory[21:], sums]),
    }
    assert {text: (status, said[: len(text)]) for text, (status, said) in refusals.items()} == {
        text: (BAD_ARGUMENT, text) for text in refusals
    }
    assert model.value is None and lookup.run_into([table, ids], [rows, sums]) == (OK, "")
    lookup.function("destroy")(None)


def test_any_name_stays_text(tmp_path):
    draw = random.Random(0)
    names = list(dict.fromkeys([*NAMES, *("".join(draw.choices('*/?\\"\n=(07x$é', k=8)) for _ in range(40))]))
    b = pipeline.NetBuilder(NAMES[1])
    x = b.relu(b.input("".join(NAMES), (2,), "float32"))
    with library_of(b.build(dict.fromkeys(names, x)), tmp_path / "net.so") as library:
        assert [each.name.decode() for each in library.tensors("input")] == ["".join(NAMES)]
        assert [each.name.decode() for each in library.tensors("output")] == names
    compile_alone(tmp_path / "net.h")


@pytest.mark.parametrize(
    ("name", "prefix"),
    [
        ("net", "net"),
        ("libnet", "net"),
        ("lib", "lib"),
        ("ResNet-50.v2", "resnet_50_v2"),
        ("3d-net", "model_3d_net"),
        ("__int__", "int"),
        ("réseau", "reseau"),
        ("模型", "u6a21u578b"),
        ("+", "model"),
        ("timer", "model_timer"),
        ("pthread_key", "model_pthread_key"),
        ("sem_seg", "sem_seg"),
    ],
)
def test_the_prefix_comes_from_the_name_of_the_file(name, prefix):
    assert prefix_of(Path(f"{name}.so")) == prefix


@pytest.mark.parametrize("name", ["int", "x", "tuneline", "-o a,b @'\"$HOME;模"])
def test_awkward_paths_work(relu, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (folder := Path(f"-{name} ")).mkdir()
    with library_of(relu, folder / f"{name}.so") as library:
        assert library.run(np.eye(4, dtype=np.float32) - 0.5)[0].tolist() == (np.eye(4) / 2).tolist()
    assert sorted(os.listdir(folder)) == [f"{name}.h", f"{name}.so"]
    compile_alone(tmp_path / folder / f"{name}.h")


def test_the_runtime_compiles_without_a_warning_and_always_to_the_same_bytes(relu, tmp_path, monkeypatch):
    monkeypatch.setenv("CC", "cc -Wall -Wextra -pedantic -Werror")
    relu.save(path := tmp_path / "net.so")
    first = path.read_bytes()
    relu.save(path)
    assert path.read_bytes() == first


def test_the_library_can_check_every_feature_that_code_may_need():
    assert {name for each in INSTRUCTION_SETS.values() for name in each.features} <= source._FEATURES.keys()


@pytest.mark.parametrize(
    ("compiler", "error", "message"),
    [
        ("no-such-cc -O1", pipeline.PipelineError, 'needs a C compiler, and "no-such-cc" was not found'),
        ("'cc", pipeline.PipelineError, "which is not a command"),
        ("cc -fno-such-flag", JobError, "made no library(?s:.*)-fno-such-flag"),
        ("true", JobError, "made no library"),
        ("./empty", JobError, "cannot start"),
    ],
)
def test_a_compiler_that_fails_leaves_the_old_files(relu, tmp_path, monkeypatch, compiler, error, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CC", compiler)
    before = {"net.so": b"old", "net.h": source.MARK + b" old", "empty": b""}
    for name, data in before.items():
        Path(name).write_bytes(data)
    Path("empty").chmod(0o755)
    with pytest.raises(error, match=message):
        relu.save("net.so")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_with_no_compiler_the_error_says_what_to_install(relu, tmp_path, monkeypatch):
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(pipeline.PipelineError, match=r'"cc" was not found\. Install gcc or clang'):
        relu.save(tmp_path / "net.so")


def test_another_architecture_asks_for_a_cross_compiler(relu, tmp_path, monkeypatch):
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setattr("stages.host.system.architecture", lambda: "riscv64")
    with pytest.raises(pipeline.PipelineError, match=r"needs a cross compiler.*CC=\w+-linux-gnu-gcc"):
        relu.save(tmp_path / "net.so")


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("net.h", lambda path: path.write_text("int mine;"), "which Tuneline did not write"),
        ("net.h", Path.mkdir, "not a file"),
        ("net.so", Path.mkdir, "not a file"),
    ],
)
def test_what_is_in_the_way_of_either_file_stops_both(relu, tmp_path, name, make, message):
    make(tmp_path / name)
    with pytest.raises(pipeline.PipelineError, match=message):
        relu.save(tmp_path / "net.so")
    assert os.listdir(tmp_path) == [name]


def test_a_loaded_library_outlives_its_replacement(relu, tmp_path):
    with library_of(relu, tmp_path / "net.so") as library:
        pipeline.compile(one_operator("Neg")).save(tmp_path / "net.so")
        assert library.run(np.ones((4, 4), np.float32))[0].min() == 1
