import io
import pickle
import random
import zipfile

import numpy as np
import pytest

from pipeline import PipelineError
from pipeline.cli.inputs import read_arrays
from tests.support.damage import damaged_bytes

X = np.arange(12, dtype=np.float32).reshape(3, 4)


def written(save, *arguments, **keywords):
    save(file := io.BytesIO(), *arguments, **keywords)
    return file.getvalue()


def header(*shape):
    return written(np.lib.format.write_array_header_1_0, {"descr": "<f4", "fortran_order": False, "shape": shape})


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


@pytest.fixture
def read(tmp_path):
    def call(data):
        (tmp_path / "x.npy").write_bytes(data)
        return read_arrays(tmp_path / "x.npy")

    return call


@pytest.mark.parametrize("array", [X.T, X.astype(">i8"), X > 3, X[:0], X[0, 1, ...], X.astype("f2")], ids=repr)
def test_an_array_is_read_as_numpy_wrote_it(read, array):
    files = [written(np.lib.format.write_array, array, (version, 0)) for version in (1, 2, 3)]
    for data in (*files, written(np.savez, a=array), written(np.savez_compressed, a=array)):
        np.testing.assert_array_equal(*read(data).values(), array, strict=True)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (written(np.save, X)[:-1], "cut off"),
        (written(np.savez, x=X)[:-30], "cut off"),
        (header(10**5, 10**5), "cut off"),
        (zipped({"x.npy": header(10**5, 10**5)}), "cut off"),
        (header(2**40, 2**40), "1 TiB"),
        (header(-1), "below 0"),
        (written(np.save, {"x": X}), "no plain arrays"),
        (pickle.dumps(X), "no NumPy file"),
        (zipped({"x/data.pkl": pickle.dumps(X)}), "torch.save"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_holds_no_arrays_is_told_for_what_it_is(read, data, message):
    with pytest.raises(PipelineError, match=rf"x\.npy.*{message}"):
        read(data)


@pytest.mark.parametrize("save", [np.save, np.savez, np.savez_compressed])
def test_a_damaged_file_is_what_numpy_reads_or_an_error(read, save):
    data, refused = written(save, X), 0
    for seed in range(400):
        try:
            arrays = read(damaged := damaged_bytes(data, random.Random(seed)))
        except PipelineError:
            refused += 1
            continue
        expected = np.load(io.BytesIO(damaged)) if save is np.save else X  # an archive has checksums
        np.testing.assert_array_equal(*arrays.values(), expected, strict=True)
    assert 100 < refused < 390
