import contextlib
import gzip
import os
import pickle
import random

import numpy as np
import onnx
import pytest

import pipeline
from pipeline import PipelineError
from stages.create.frontends import load_graph
from stages.create.partition.tasks import plan_of
from stages.run.random_inputs import fill_arguments
from tests.support.damage import damaged_bytes, damaged_model
from tests.support.kernels import normal
from tests.support.onnx_models import OnnxBuilder, single_node

WEIGHTS = normal(400)
DATA = single_node("Add", (400,), WEIGHTS).SerializeToString()


def adds_the_weights(model):
    return np.array_equal(pipeline.compile(model).run({"x0": np.zeros(400)})["t0"], WEIGHTS)


@pytest.fixture
def split_model(tmp_path):
    path = tmp_path / "net.onnx"
    onnx.save(onnx.load_from_string(DATA), path, save_as_external_data=True, location="weights.bin")
    return path


def test_a_model_is_a_path_bytes_or_a_proto(tmp_path):
    path = tmp_path / "模型 #1 '50%?'.ONNX"
    path.write_bytes(DATA)
    assert all(map(adds_the_weights, (path, str(path), DATA, onnx.load_from_string(DATA))))


def test_weights_load_from_an_external_file(split_model):
    assert adds_the_weights(split_model)


def test_a_missing_weight_file_is_named(split_model):
    split_model.with_name("weights.bin").unlink()
    with pytest.raises(PipelineError, match=r"weights\.bin"):
        load_graph(split_model)


def relocate(path, location):
    model = onnx.load(path, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = str(location)
    path.write_bytes(model.SerializeToString())


@pytest.mark.parametrize("way", ["up", "absolute", "link", "linked folder"])
def test_a_weight_file_outside_the_folder_is_named_and_not_read(split_model, tmp_path, way):
    (folder := tmp_path / "model").mkdir()
    (folder / "link.bin").symlink_to(tmp_path / "weights.bin")
    (folder / "parent").symlink_to(tmp_path)
    places = {"up": "../weights.bin", "absolute": tmp_path / "weights.bin", "link": "link.bin"}
    relocate(model := split_model.rename(folder / "net.onnx"), places.get(way, "parent/weights.bin"))
    with pytest.raises(PipelineError, match=r"weights\.bin.* outside its folder"):
        load_graph(model)


def test_a_hugging_face_cache_loads_but_leads_nowhere_else(split_model, tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshots/main/onnx"
    blobs.mkdir(), snapshot.mkdir(parents=True)
    for digest, name in enumerate(("net.onnx", "weights.bin")):
        (tmp_path / name).rename(blobs / str(digest))
        (snapshot / name).symlink_to(f"../../../blobs/{digest}")
    assert adds_the_weights(snapshot / "net.onnx")
    (blobs / "1").symlink_to((blobs / "1").rename(tmp_path / "private"))
    with pytest.raises(PipelineError, match="outside its folder"):
        load_graph(snapshot / "net.onnx")


def test_weights_may_be_in_a_subfolder_of_a_linked_folder_and_have_several_names(split_model, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/权重 #1").hardlink_to(tmp_path / "weights.bin")
    (tmp_path / "current").symlink_to(tmp_path)
    relocate(split_model, "./data/权重 #1")
    assert adds_the_weights(tmp_path / "current/net.onnx")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: path.write_bytes(bytes(1599)), "cut off"),
        (lambda path: path.write_bytes(b"version https://git-lfs.github.com/spec/v1\n"), "Git LFS pointer"),
        (lambda path: path.write_bytes(b"<!DOCTYPE html>".ljust(5000)), "web page"),
        (os.mkfifo, "no regular file"),
    ],
)
def test_a_weight_file_that_is_something_else_is_told_for_what_it_is(split_model, make, message):
    (path := split_model.with_name("weights.bin")).unlink()
    make(path)
    with pytest.raises(PipelineError, match=rf"weights\.bin.*{message}"):
        load_graph(split_model)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "int8", "bool"])
def test_external_weights_keep_their_dtype_shape_and_offset(tmp_path, dtype):
    b, weights = OnnxBuilder(), [(normal(2, 3, 4)[number] * 2).astype(dtype) for number in range(2)]
    model = b.model(*(b("Identity", each) for each in weights))
    onnx.save(model, tmp_path / "net.onnx", save_as_external_data=True, size_threshold=0)
    for output, expected in zip(pipeline.compile(tmp_path / "net.onnx").run({}).values(), weights, strict=True):
        np.testing.assert_array_equal(output, expected, strict=True)


@pytest.mark.parametrize("stored", [{"raw_data": b"\x0f\x40"}, {"int32_data": [0x400F]}], ids=["bytes", "integers"])
def test_bfloat16_weights_are_read_as_numbers(stored):
    b = OnnxBuilder()
    b.initializers.append(onnx.TensorProto(name="w", data_type=onnx.TensorProto.BFLOAT16, dims=[1], **stored))
    model = b.model(b("Add", b.input("x", (1,)), b("Cast", "w", to=onnx.TensorProto.FLOAT)))
    (result,) = pipeline.compile(model).run({"x": np.float32([1])}).values()
    assert result.tolist() == [3.234375]


def test_one_file_of_over_2_gb_is_refused_unread(tmp_path):
    (path := tmp_path / "net.onnx").write_bytes(DATA)
    os.truncate(path, 2**31)
    with pytest.raises(PipelineError, match="external weights"):
        load_graph(path)


def test_a_folder_is_told_which_models_it_holds(split_model):
    with pytest.raises(PipelineError, match=r'holds "net\.onnx"'):
        load_graph(split_model.parent)


def test_names_that_are_not_utf8_become_text(tmp_path):
    (path := tmp_path / os.fsdecode(b"caf\xe9.onnx")).write_bytes(DATA.replace(b"\x02x0", b"\x02\xb2\xe3"))
    graph = load_graph(path)
    assert (graph.name, graph.inputs, graph.nodes[0].inputs[0]) == (r"caf\xe9", (r"\xb2\xe3",), r"\xb2\xe3")


def test_bytes_with_external_weights_ask_for_the_path(split_model):
    with pytest.raises(PipelineError, match="Pass its path"):
        load_graph(split_model.read_bytes())


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"\n<!DOCTYPE html><html>", "web page"),
        (b"PK\x03\x04archive/data.pkl", "PyTorch checkpoint"),
        (pickle.dumps({"weights": [1]}), "pickle"),
        (pickle.dumps(0x1950A86A20F9469CFC6C, 2), r"\.pt or \.pdparams checkpoint"),
        (b"PK\x03\x04model/net.onnx", "Unpack it"),
        (gzip.compress(DATA), "Unpack it"),
        (b'\x40\0\0\0\0\0\0\0{"w":{"dtype":"F32"', "safetensors"),
        (b"\xef\xbb\xbf<html>", "web page"),
        (b"\x93NUMPY\1\0", "--input"),
        (b"SQLite format 3\0", "--log"),
        (DATA[:900], "cut off"),
        (b"", "is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_model_is_told_for_what_it_is(tmp_path, data, message):
    (tmp_path / "net.onnx").write_bytes(data)
    with pytest.raises(PipelineError, match=rf"net\.onnx.*{message}"):
        load_graph(tmp_path / "net.onnx")


@pytest.mark.parametrize("name", ["absent.onnx", "."])
def test_a_path_that_cannot_be_read_is_named(tmp_path, name):
    with pytest.raises(PipelineError, match="cannot read the model"):
        load_graph(tmp_path / name)


def test_any_other_object_is_refused():
    with pytest.raises(PipelineError, match="not dict"):
        load_graph({})


def varied_model():
    b = OnnxBuilder()
    x = b("Conv", b.input("x", (1, 2, 4, 4)), b.normal(2, 2, 1, 1, spread=1), pads=[1] * 4, strides=[2, 2])
    x = b("Reshape", b("MaxPool", b("LeakyRelu", x, alpha=0.5), kernel_shape=[2, 2]), [2, -1])
    x = b("Add", b("Expand", x, [3, 2, 4]), b("Cast", b("Range", 0, 4, 1), to=1))
    x = b("Mul", b("Slice", b("Transpose", x, perm=[1, 0, 2]), [1], [3], [2]), b("ConstantOfShape", [3, 2]))
    return b.model(b("Softmax", b("Gather", b("Tile", x, [1, 2, 1]), [0, -1], axis=1), axis=1))


@pytest.mark.slow
@pytest.mark.parametrize("damage", [damaged_bytes, damaged_model])
def test_a_damaged_file_is_a_model_or_an_error(damage):
    data, graphs = varied_model().SerializeToString(), []
    for seed in range(300):
        with contextlib.suppress(PipelineError):
            plan_of(graph := load_graph(damage(data, random.Random(seed))))
            graphs.append(graph)
    assert 10 < len(graphs) < 290
    for graph in [each for each in graphs if all(type.size < 1000 for type in each.types.values())][:4]:
        with contextlib.suppress(PipelineError):
            assert list(pipeline.compile(graph).run(fill_arguments(graph, 0))) == list(graph.outputs)


def sparse_model(indices, dims=(2, 3), place="initialiser"):
    values = onnx.numpy_helper.from_array(np.float32([5, 7]), "w")
    sparse = onnx.helper.make_sparse_tensor(values, onnx.numpy_helper.from_array(np.array(indices)), dims)
    x, y, z = (onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, (2, 3)) for name in "xyz")
    nodes = [onnx.helper.make_node("Constant", [], ["w"], sparse_value=sparse)] * (place == "constant")
    nodes.append(onnx.helper.make_node("Add", ["x", "w"], ["y"]))
    graph = onnx.helper.make_graph(nodes, "g", [], [y], sparse_initializer=[sparse] * (place != "constant"))
    if place == "branch":
        choice = onnx.helper.make_node("If", ["c"], ["z"], then_branch=graph, else_branch=graph)
        graph = onnx.helper.make_graph([choice], "g", [], [z], [onnx.numpy_helper.from_array(np.array(True), "c")])
    graph.input.append(x)
    return onnx.helper.make_model(graph)


@pytest.mark.parametrize("place", ["initialiser", "constant", "branch"])
@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_weights_load(indices, place):
    (result,) = pipeline.compile(sparse_model(indices, place=place)).run({"x": np.ones((2, 3))}).values()
    assert result.tolist() == [[1, 6, 1], [1, 1, 8]]


@pytest.mark.parametrize("indices", [[1, 6], [-1, 2], [1], [1.0, 2.0], [[0, 1], [0, 3]], [[0], [1]]])
def test_sparse_weights_with_stray_indices_are_named(indices):
    with pytest.raises(PipelineError, match='"w" has indices'):
        load_graph(sparse_model(indices))


def test_sparse_weights_are_held_to_the_limit_before_they_are_made_dense():
    with pytest.raises(PipelineError, match=r"sparse tensors.*limit"):
        load_graph(sparse_model([1, 5], (1 << 18, 1 << 18)))
