import ctypes
import errno
import json
import os
import random
import re
import shutil
import struct
import subprocess
import sys

import numpy as np
import pytest
import xxhash

import pipeline
from pipeline import JobError, PipelineError, UnsupportedError
from pipeline.cli.compile import command
from stages.host import system
from tests.support import control_models
from tests.support.kernels import normal
from tests.support.processes import ENVIRONMENT
from tests.support.small_models import perceptron, perceptron_output, saved

X = {"x": normal(8, 96)}
EXPECTED = perceptron_output(perceptron(), X["x"])


@pytest.fixture(scope="module")
def compiled():
    return pipeline.compile(perceptron())


@pytest.fixture
def path(tmp_path, compiled):
    compiled.save(tmp_path / "net.tuneline")
    return tmp_path / "net.tuneline"


def parsed(path):
    """By the documented layout alone."""
    whole = path.read_bytes()
    magic, format, size, length = struct.unpack_from("<12sIQQ", whole)
    assert (magic, format, size) == (b"\x89TUNELINE\r\n\x1a", 2, len(whole))
    assert whole[-16:] == xxhash.xxh3_128_digest(whole[:-16])
    return json.loads(whole[32 : 32 + length]), whole[-(-(32 + length) // 4096) * 4096 : -16]


def rewrite(path, change, format=2):
    description, data = parsed(path)
    change(description)
    text = json.dumps(description).encode()
    padded = text + bytes(-(32 + len(text)) % 4096)
    whole = struct.pack("<12sIQQ", b"\x89TUNELINE\r\n\x1a", format, 48 + len(padded) + len(data), len(text))
    whole += padded + data
    path.write_bytes(whole + xxhash.xxh3_128_digest(whole))


def test_the_file_has_the_documented_layout(path):
    description, data = parsed(path)
    pieces = [description["runtime"], *description["objects"], *description["weights"]]
    assert all(offset % 64 == 0 and offset + size <= len(data) for offset, size in pieces)
    assert (len(description["objects"]), len(description["weights"])) == (2, 3)
    assert description["inputs"] == [{"name": "x", "dtype": "float32", "shape": [8, 96]}]


def test_shapes_share_their_weights_in_the_file(path):
    dims = [f"--dim=batch={batch}" for batch in (8, 9, 10)]
    command.main(
        [str(saved(perceptron("batch"), path.with_suffix(".onnx"))), *dims, "-o", str(path)], standalone_mode=False
    )
    description, _ = parsed(path)
    assert [len(description[field]) for field in ("specialisations", "open")] == [3, 1]
    first, *others = (each["weights"] for each in description["specialisations"])
    assert others == [first] * 2 and len(first) == 3
    assert {number for _, number in description["open"][0]["weights"]} & {number for _, number in first}


SAVING = """
import numpy as np
import pipeline

b, w = pipeline.NetBuilder(), np.arange(64 * 9, dtype=np.float32).reshape(8, 8, 3, 3)
x = b.conv(b.input("x", (1, 8, 9, 9)), w, pads=1)
pipeline.compile(b.build({"y": b.softmax(b.add(x, b.input("z", (9,))), 1), "x2": x})).save(path)
"""


def test_the_bytes_are_the_same_from_another_process_with_no_cache_and_from_a_loaded_model(tmp_path):
    a, b, c = (tmp_path / name for name in "abc")
    exec(SAVING, {"path": a})
    environment = ENVIRONMENT | {"XDG_CACHE_HOME": str(tmp_path / "cache"), "PYTHONHASHSEED": "7"}
    subprocess.run([sys.executable, "-c", f"path = {str(b)!r}{SAVING}"], env=environment, check=True)
    pipeline.load(a).save(c)
    assert a.read_bytes() == b.read_bytes() == c.read_bytes()


def test_any_flipped_bit_is_noticed(path):
    whole, dice = path.read_bytes(), random.Random(0)
    with path.open("r+b", buffering=0) as file:
        for at in (*range(64), *range(len(whole) - 20, len(whole)), *dice.sample(range(len(whole)), 300)):
            os.pwrite(file.fileno(), bytes([whole[at] ^ 1 << dice.randrange(8)]), at)
            with pytest.raises(PipelineError, match="damaged"):
                pipeline.load(path)
            os.pwrite(file.fileno(), whole[at : at + 1], at)
    np.testing.assert_allclose(pipeline.load(path).run(X)["y"], EXPECTED, atol=1e-5)


def test_a_file_of_any_other_length_is_noticed(path):
    size = path.stat().st_size
    for length in (size + 1, size - 1, size - 16, size // 2, 4096, *range(50, -1, -1)):
        os.truncate(path, length)
        with pytest.raises(PipelineError, match="damaged"):
            pipeline.load(path)


def test_a_newer_format_asks_for_an_upgrade(path):
    rewrite(path, lambda description: None, format=3)
    with pytest.raises(UnsupportedError, match=r"newer format 3.*Upgrade"):
        pipeline.load(path)


def test_a_field_that_a_later_release_adds_is_ignored(path):
    rewrite(path, lambda description: description.update(licence="none"))
    np.testing.assert_allclose(pipeline.load(path).run(X)["y"], EXPECTED, atol=1e-5)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"abi": 2}, "newer kind"),
        ({"device": "cuda", "specialisations": "other"}, "newer kind"),
        ({"requires": ["loops"], "specialisations": "other"}, 'needs "loops", which this release lacks. Upgrade'),
        ({"architecture": "riscv64"}, "is for .* on riscv64, and this is"),
        ({"system": "plan9"}, "is for plan9 on"),
        ({"features": ["avx1024"]}, "needs a processor with avx1024.*for the target cpu:"),
        ({"weights": [[0, 1 << 60]] * 3}, "damaged.*outside the file"),
        ({"weights": [[-64, 64]] * 3}, "damaged"),
        ({"weights": []}, "damaged.*weight is missing"),
        ({"objects": []}, "damaged.*object file is missing"),
        ({"objects": [[0, 64]] * 2}, "cannot be linked"),
        ({"specialisations": []}, "damaged"),
        ({"inputs": []}, "damaged.*inputs"),
        ({"slots": 1 << 60}, "damaged.*slots"),
        ({"thread_scratch": 1 << 60}, "GiB of memory"),
    ],
)
def test_a_description_that_cannot_be_run_is_refused(path, fields, message):
    rewrite(
        path, lambda whole: (whole if fields.keys() <= whole.keys() else whole["specialisations"][0]).update(fields)
    )
    with pytest.raises(PipelineError, match=message):
        pipeline.load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda code: code["steps"].pop(0), "sizer is missing"),
        (lambda code: code["steps"].append(code["steps"][0]), "sizer is out of place"),
        (lambda code: code["steps"].clear(), "description is wrong"),
        (lambda code: code["steps"][0].update(object=99), "object file is missing"),
        (lambda code: code.update(answers=3), "answer does not add up"),
        (lambda code: code.update(sizes_slot=99), "slots do not add up"),
        (lambda code: code.update(scalars=["n"]), "inputs do not add up"),
    ],
)
def test_open_code_that_does_not_add_up_is_refused(tmp_path, change, message):
    pipeline.compile(perceptron("batch")).save(path := tmp_path / "net.tuneline")
    rewrite(path, lambda whole: change(whole["open"][0]))
    with pytest.raises(PipelineError, match=f"damaged.*{message}"):
        pipeline.load(path)


@pytest.fixture(scope="module")
def steered():
    (compiled := pipeline.compile(control_models.parsed(control_models.DOUBLING))).prepare(dims={"n": 3})
    return compiled


def step(code, kind):
    return next(each for each in code["steps"] if each["kind"] == kind)


def test_only_a_file_with_control_requires_it(path, steered):
    assert parsed(path)[0]["requires"] == []
    steered.save(path)
    assert parsed(path)[0]["requires"] == ["control"]


@pytest.mark.parametrize("kind", ["specialisations", "open"])
def test_control_that_does_not_add_up_is_refused(tmp_path, steered, kind):
    for change, message in [
        (lambda whole, code: step(code, "jump").update(target=len(code["steps"]) + 1), "jump leads nowhere"),
        (lambda whole, code: step(code, "jump").update(slot=999), "slots do not add up"),
        (lambda whole, code: step(code, "jump").update(unless=3), "description is wrong"),
        (lambda whole, code: step(code, "routine").update(object=99), "object file is missing"),
        (lambda whole, code: step(code, "routine")["slots"].reverse(), "state does not add up"),
        (lambda whole, code: code.pop("control"), "out of place|slots do not add up"),
        (lambda whole, code: code["control"].update(sizes=1 << 60), "state does not add up"),
        (lambda whole, code: code["control"].update(sizes=0), "does not add up"),
        (lambda whole, code: code["control"].update(table_slot=0), "blocks do not add up"),
        (lambda whole, code: code["control"].update(blocks=[]), "do not add up"),
        (lambda whole, code: code["control"].update(blocks=code["control"]["blocks"] * 2), "blocks do not add up"),
        (lambda whole, code: code["control"]["late"][0].update(name="x"), "data decides does not add up"),
        (lambda whole, code: code["control"]["late"][0].update(words=[[1, 0]]), "data decides does not add up"),
        (lambda whole, code: code["control"]["late"][0].update(words=[[0, 999]]), "data decides does not add up"),
        (lambda whole, code: code["control"]["late"][0].update(slot=999), "slots do not add up"),
        (lambda whole, code: whole.update(requires=[]), "does not say so"),
        (lambda whole, code: whole.update(runtime=whole["objects"][0]), "thread pool without it"),
        (lambda whole, code: whole.update(seed=1 << 63), "description is wrong"),
    ]:
        steered.save(path := tmp_path / "net.tuneline")
        rewrite(path, lambda whole, change=change: change(whole, whole[kind][0]))
        with pytest.raises(PipelineError, match=f"damaged.*({message})"):
            pipeline.load(path)


def test_what_is_not_a_saved_model_is_named(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path, message in {
        tmp_path / "missing": "No such file",
        tmp_path: "not a file",
        tmp_path / "pipe": "not a file",
        saved(perceptron(), tmp_path / "net.onnx"): "not a saved model.*use `compile`",
        None: "named by a path",
        "a\0b": "named by a path",
    }.items():
        with pytest.raises(PipelineError, match=message):
            pipeline.load(path)


def test_a_loaded_model_outlives_the_replacement_of_its_file(path):
    loaded, other = pipeline.load(path), perceptron(seed=1)
    loaded.save(path)
    pipeline.compile(other).save(path)
    np.testing.assert_allclose(pipeline.load(path).run(X)["y"], perceptron_output(other, X["x"]), atol=1e-5)
    path.unlink()
    np.testing.assert_allclose(loaded.run(X)["y"], EXPECTED, atol=1e-5)


@pytest.mark.parametrize(
    ("fault", "raised"), [(OSError(errno.ENOSPC, "No space"), JobError), (KeyboardInterrupt(), KeyboardInterrupt)]
)
def test_a_save_that_fails_leaves_the_old_file_and_nothing_else(path, compiled, monkeypatch, fault, raised):
    def fail(descriptor):
        raise fault

    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        compiled.save(path)
    assert (os.listdir(path.parent), path.read_bytes()) == ([path.name], b"old")


def test_saving_keeps_a_files_mode_and_a_link_to_it(path, compiled):
    whole, link = path.read_bytes(), path.with_name("link")
    path.write_bytes(b"old")
    path.chmod(0o640)
    link.symlink_to(path)
    compiled.save(link)
    assert (link.is_symlink(), path.stat().st_mode & 0o777, path.read_bytes()) == (True, 0o640, whole)


@pytest.mark.parametrize(("name", "message"), [("no/net.tuneline", "No such file"), (".", "not a file")])
def test_a_path_that_cannot_be_written_is_named(tmp_path, compiled, name, message):
    with pytest.raises(PipelineError, match=message):
        compiled.save(tmp_path / name)
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("name", ["net.onnx", "libnet.a", "net.dll", "libnet.so.1.2"])
def test_a_saved_model_does_not_take_the_name_of_another_kind_of_file(tmp_path, compiled, name):
    with pytest.raises(PipelineError, match="is another kind of file"):
        compiled.save(tmp_path / name)
    assert not os.listdir(tmp_path)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs cc")
def test_the_suffix_of_a_library_gets_one_from_a_loaded_model_too(path):
    pipeline.load(path).save(path.with_suffix(".so"))
    assert ctypes.CDLL(path.with_suffix(".so")).net_run
    assert "net_run" in path.with_suffix(".h").read_text()


EMULATED = """
import sys
import numpy as np
import pipeline

for path in sys.argv[1:]:
    try:
        np.save(path + ".npy", pipeline.load(path, threads=2).run({"x": np.load("x.npy")})["y"])
    except pipeline.PipelineError as error:
        print(error)
"""


@pytest.mark.slow
@pytest.mark.skipif(system.architecture() != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs qemu-x86_64")
def test_a_haswell_runs_what_was_saved_for_avx2_and_refuses_avx512(tmp_path):
    source, files = saved(perceptron(), tmp_path / "net.onnx"), {"avx2": "a.tuneline", "avx512": "b.tuneline"}
    for isa, file in files.items():
        command.main([str(source), "--target", f"cpu:{isa}", "-o", str(tmp_path / file)], standalone_mode=False)
    np.save(tmp_path / "x.npy", X["x"])
    emulated = ["qemu-x86_64", "-cpu", "Haswell", sys.executable, "-c", EMULATED, *files.values()]
    done = subprocess.run(emulated, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True)
    assert re.search(r"b.tuneline.* needs a processor with avx512f.* target cpu:avx2\.", done.stdout), done.stderr
    np.testing.assert_allclose(np.load(tmp_path / "a.tuneline.npy"), EXPECTED, atol=1e-5)
