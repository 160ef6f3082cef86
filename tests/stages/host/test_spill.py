import re
import resource
import signal
from pathlib import Path

import numpy as np
import onnx
import pytest

import pipeline
from stages.create.frontends.onnx import Source
from stages.host import spill
from stages.ir.dtypes import DType
from tests.support.kernels import normal
from tests.support.onnx_models import OnnxBuilder

ARRAYS = {
    "large": normal(300, 1000),
    "strided": normal(5, 7).T,
    "scalar": np.array(3),
    "empty": np.empty((0, 2)),
    "bfloat16": normal(9).astype(DType.BFLOAT16.numpy),
    "bool": normal(11) > 0,
}


def assert_all_came_back(kept):
    assert kept.keys() == ARRAYS.keys()
    for name, array in ARRAYS.items():
        assert (kept[name].dtype, kept[name].shape, kept[name].tobytes()) == (array.dtype, array.shape, array.tobytes())


def resident_kilobytes(array):
    """Of the mapping that it lies in."""
    mappings = re.findall(r"^(\w+)-(\w+) .*?^Rss: +(\d+)", Path("/proc/self/smaps").read_text(), re.M | re.S)
    return next(int(size) for start, end, size in mappings if int(start, 16) <= array.ctypes.data < int(end, 16))


def test_arrays_take_memory_only_between_being_read_and_being_put_back(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    kept = spill.spilled(ARRAYS.items())
    assert resident_kilobytes(kept["large"]) == 0 and not list(tmp_path.iterdir())
    assert_all_came_back(kept)
    assert resident_kilobytes(kept["large"]) > 1000
    spill.page_out([kept["large"][1:].T, *ARRAYS.values()])
    assert resident_kilobytes(kept["large"]) == 0
    assert_all_came_back(kept)


def test_only_the_large_arrays_of_a_large_model_are_worth_a_file():
    assert spill.spilled_if_large(ARRAYS)["large"] is ARRAYS["large"]
    kept = spill.spilled_if_large({"first": normal(1 << 20), **ARRAYS})
    assert list(kept) == ["first", *ARRAYS] and kept["bool"] is ARRAYS["bool"]
    assert resident_kilobytes(kept.pop("first")) == 0
    assert_all_came_back(kept)


@pytest.mark.parametrize("room", [0, 100_000])
def test_what_finds_no_room_on_disk_stays_in_memory(room):
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        kept = spill.spilled(ARRAYS.items())
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits), signal.signal(signal.SIGXFSZ, handler)
    assert kept["large"] is ARRAYS["large"]
    assert_all_came_back(kept)


@pytest.mark.parametrize("form", ["initialiser", "node", "external"])
def test_a_served_model_holds_no_originals_and_outlives_its_files(tmp_path, form):
    b, weights, path = OnnxBuilder(), normal(1024, 1100), tmp_path / "model.onnx"
    name = b("Constant", value=onnx.numpy_helper.from_array(weights)) if form == "node" else b._name(weights)
    proto = b.model(b("MatMul", b.input("x", ("n", 1024)), name))
    onnx.save(proto, path, save_as_external_data=form == "external", location="weights")
    assert Source.read(path).proto.ByteSize() < 1000

    model = pipeline.compile(path, threads=1)
    for file in tmp_path.iterdir():
        file.write_bytes(b"overwritten")
    model.prepare(dims={"n": 1})
    assert resident_kilobytes(model.tensor(name)) == 0
    for batch in (1, 30):
        (y,) = model.run({"x": normal(batch, 1024)}).values()
        np.testing.assert_allclose(y, normal(batch, 1024) @ weights, atol=1e-3)
    np.testing.assert_array_equal(model.get(name), weights)
