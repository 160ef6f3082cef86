import json
import pickle
import shutil

import numpy as np
import pytest

import pipeline
from stages.create.frontends import open_model
from stages.create.frontends.paddle import is_paddle
from stages.create.frontends.paddle.protobuf import parsed
from tests.support.paddle_files import FILES, Recording

PROTOBUF, JSON = (Recording.of(FILES / format / "tiny") for format in ("protobuf", "json"))


def assert_is_tiny(path, recording=PROTOBUF, **keywords):
    recording.assert_matched_by(pipeline.compile(path, threads=1, **keywords).run)


def refusal(path, **keywords):
    with pytest.raises(pipeline.PipelineError) as error:
        open_model(path, **keywords)
    return str(error.value)


@pytest.mark.parametrize(
    "path",
    [
        *("separate", "separate/__model__", "combined", "combined/__model__"),
        *("protobuf/tiny", "protobuf/tiny.pdmodel", "json/tiny", "json/tiny.json", "json/tiny.pdiparams"),
    ],
)
def test_each_layout_gives_paddles_outputs_in_order_at_any_size(path):
    assert_is_tiny(str(FILES / path), JSON if path.startswith("json") else PROTOBUF)


def test_inputs_are_in_the_order_of_their_columns_and_their_shapes_can_be_stated():
    model = pipeline.compile(FILES / "combined", shapes={"gain": (1, 4), "image": (1, 3, 8, 5)}, threads=1)
    assert [(name, each.shape) for name, each in model.inputs.items()] == [("image", (1, 3, 8, 5)), ("gain", (1, 4))]
    assert [each.shape for each in model.outputs.values()] == [(1, 4), (1, 4, 4, 3)]


@pytest.mark.parametrize(
    ("program", "parameters"),
    [
        ("inference.pdmodel", "inference.pdiparams"),
        ("MODEL.PDMODEL", "MODEL.PDIPARAMS"),
        ("v1.2 '模型' #?%.pdmodel", "v1.2 '模型' #?%.pdiparams"),
        ("__model__", "__params__"),
        ("model", "params"),
    ],
)
def test_a_model_is_found_among_files_of_other_purposes(tmp_path, program, parameters):
    shutil.copy(FILES / "combined" / "__model__", tmp_path / program)
    shutil.copy(FILES / "combined" / "params", tmp_path / parameters)
    for other in (
        "config.json",
        "inference.json",
        "inference.yml",
        "inference.pdiparams.info",
        "model.pdparams",
        f"._{program}",
    ):
        (tmp_path / other).write_text("{}")
    for path in (tmp_path, tmp_path / program, tmp_path / program.rsplit(".", 1)[0]):
        assert_is_tiny(path)


def test_a_prefix_wins_over_the_builtin_model_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for suffix in (".json", ".pdiparams"):
        shutil.copy(FILES / "json" / f"tiny{suffix}", f"resnet18{suffix}")
    assert list(open_model("resnet18").inputs) == ["image", "gain"]


def test_a_report_under_the_name_of_a_builtin_model_is_no_program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "resnet18.json").write_text('{"model": "resnet18"}')
    assert not is_paddle("resnet18")


def test_a_folder_of_checkpoints_is_told_what_to_bring(tmp_path):
    (tmp_path / "best.pdparams").write_bytes(pickle.dumps({}))
    assert 'checkpoint "best.pdparams" and no graph. Export' in refusal(tmp_path)


def test_a_folder_of_several_models_is_refused_with_their_names():
    assert '"encoder.json", "layers.json"' in refusal(FILES / "json")


def test_a_missing_file_is_named(tmp_path, edited):
    program = edited("json", "tiny")
    program.with_suffix(".pdiparams").rename(tmp_path / "other.pdiparams")
    assert '"tiny.pdiparams"' in refusal(program)
    program.unlink()
    assert "no program" in refusal(tmp_path)
    (shutil.copytree(FILES / "separate", tmp_path / "old") / "linear_3.w_0").unlink()
    assert "linear_3.w_0" in refusal(tmp_path / "old")


def test_params_combined_decides_between_two_sets_of_parameters(tmp_path):
    folder = shutil.copytree(FILES / "separate", tmp_path / "both")
    assert "__params__" in refusal(folder, params_combined=True)
    assert "batch_norm2d_0.b_0" in refusal(FILES / "combined", params_combined=False)
    shutil.copy(FILES / "combined" / "params", folder)
    assert_is_tiny(folder)
    shutil.copy(folder / "linear_1.w_0", folder / "linear_2.w_0")
    assert "--params-combined" in refusal(folder)
    assert_is_tiny(folder, params_combined=True)
    separate = open_model(folder, params_combined=False).parameters
    np.testing.assert_array_equal(separate["linear_1.w_0"], separate["linear_2.w_0"])


@pytest.mark.parametrize("name", ["../outside", "ABSOLUTE", "link"])
def test_a_parameters_name_never_leads_out_of_the_folder(tmp_path, name):
    folder = shutil.copytree(FILES / "separate", tmp_path / "model")
    outside = (folder / "conv2d_0.w_0").rename(tmp_path / "outside")
    (folder / "link").symlink_to(outside)
    program, new = (
        parsed("Program", (folder / "__model__").read_bytes()),
        name.replace("ABSOLUTE", str(outside)).encode(),
    )
    block = program.blocks[0]
    next(each for each in block.vars if each.name == b"conv2d_0.w_0").name = new
    next(slot for op in block.ops for slot in op.inputs if slot.name == b"Filter").tensors[0] = new
    (folder / "__model__").write_bytes(program.SerializeToString())
    assert "outside its folder" in refusal(folder)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_loads_after_an_editor_has_saved_it(edited, encoding):
    path = edited("json", "tiny")
    document = json.loads(
        path.read_text(),
        object_pairs_hook=lambda pairs: dict(pairs[::-1]),
        parse_float=lambda text: int(float(text)) if text.endswith(".0") else float(text),
    )
    path.write_text("\n" + json.dumps(document, indent="\t") + "\n", encoding, newline="\r\n")
    assert_is_tiny(path.parent, JSON)


@pytest.mark.parametrize(("format", "suffix"), [("json", ".json"), ("protobuf", ".pdmodel"), ("json", ".pdiparams")])
@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda data: b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS"),
        (lambda data: b"<!DOCTYPE html><html></html>", "web page"),
        (lambda data: pickle.dumps({"weight": [1.0]}), "pickle"),
        (lambda data: data[: len(data) // 2], "cut off"),
        (lambda data: b"", "empty"),
    ],
)
def test_a_file_that_is_something_else_is_told_for_what_it_is(edited, format, suffix, spoil, words):
    program = edited(format, "tiny")
    spoilt = program.with_suffix(suffix)
    spoilt.write_bytes(spoil(spoilt.read_bytes()))
    assert words in (message := refusal(program))
    assert spoilt.name in message


def test_parameters_of_another_model_are_refused(edited):
    program = edited("json", "tiny")
    parameters = program.with_suffix(".pdiparams")
    parameters.write_bytes(parameters.read_bytes() * 2)
    assert "goes on after" in refusal(program)
    shutil.copy(FILES / "json" / "blocks.pdiparams", parameters)
    assert "float32[8] there, and float32[4] in the program" in refusal(program)
