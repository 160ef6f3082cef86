import re
from pathlib import Path

import pytest

import pipeline
from stages.create.frontends import load_graph
from stages.create.frontends.paddle.importer import CONVERTERS
from stages.ir.reference import reference
from tests.support.paddle_files import FILES, SUFFIXES, Recording

GROUPS = [f"{format}/{name}" for format in SUFFIXES for name in ("arithmetic", "layers", "movement", "resizing")]
SHAPES = {"image": (1, 3, 16, 16)}


@pytest.mark.parametrize("format", SUFFIXES)
@pytest.mark.parametrize("name", ["blocks", "encoder", "cells"])
def test_a_compiled_network_gives_what_paddles_predictor_does(format, name):
    Recording.of(FILES / format / name).assert_matched_by(pipeline.compile(FILES / format / name, threads=1).run)


@pytest.mark.parametrize("group", [*GROUPS, "protobuf/legacy"])
def test_each_operator_means_what_it_does_to_paddles_predictor(group):
    def run(inputs):
        graph = load_graph(FILES / group, {name: array.shape for name, array in inputs.items()})
        return {name: array.astype(graph.types[name].dtype.numpy) for name, array in reference(graph, inputs).items()}

    Recording.of(FILES / group).assert_matched_by(run)


def setting(kind, name, **fields):
    """Gives the first operator of this kind an attribute. The types are 2 for a string and 6 for a bool."""

    def change(block):
        op = next(op for op in block.ops if op.type == kind)
        for old in [each for each in op.attrs if each.name == name]:
            op.attrs.remove(old)
        op.attrs.add(name=name, **fields)

    return change


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (setting(b"conv2d", b"fuse_relu", type=6, b=True), 'conv2d "conv2d_.*"fuse_relu" with the value True'),
        (setting(b"relu", b"novel", type=6, b=False), '"novel"'),
        (setting(b"conv2d", b"padding_algorithm", type=2, s=b"CIRCULAR"), '"CIRCULAR" as its padding_algorithm'),
        (setting(b"pool2d", b"data_format", type=2, s=b"CHWN"), '"CHWN" as its data_format'),
        (setting(b"pool2d", b"paddings", type=3, ints=[3, 3]), "wholly in the padding"),
        (setting(b"pool2d", b"adaptive", type=6, b=True), "pooling_type max"),
        (setting(b"dropout", b"is_test", type=6, b=False), r"call eval\(\)"),
        (
            lambda block: next(op for op in block.ops if op.type == b"conv2d").inputs.add(
                name=b"ResidualData", tensors=[b"image"]
            ),
            "ResidualData",
        ),
    ],
)
def test_what_would_change_a_result_is_refused(edited, change, words):
    with pytest.raises(pipeline.UnsupportedError, match=words):
        load_graph(edited("protobuf", "blocks", change), SHAPES)


def test_a_batch_norm_in_training_is_refused(edited):
    def change(block):
        for name in (b"is_test", b"use_global_stats"):
            setting(b"batch_norm", name, type=6, b=False)(block)

    with pytest.raises(pipeline.UnsupportedError, match="statistics of its batch"):
        load_graph(edited("protobuf", "blocks", change), SHAPES)


def test_attributes_that_old_programs_list_with_neutral_values_are_accepted(edited):
    def change(block):
        setting(b"conv2d", b"fuse_relu", type=6, b=False)(block)
        setting(b"conv2d", b"Scale_weights", type=4, floats=[1])(block)
        setting(b"relu6", b"threshold", type=1, f=6)(block)

    model = pipeline.compile(edited("protobuf", "blocks", change), threads=1)
    Recording.of(FILES / "protobuf" / "blocks").assert_matched_by(model.run)


def test_an_unknown_attribute_or_operand_is_refused_in_json_too(edited):
    def relu(ops):
        return next(op for op in ops if op["#"] == "1.relu")

    novel = {"N": "novel", "AT": {"#": "0.a_i32", "D": 1}}
    for change, words in (
        (lambda ops: relu(ops)["A"].append(novel), 'attribute "novel"'),
        (lambda ops: relu(ops)["I"].append(relu(ops)["I"][0]), 'operand "1"'),
    ):
        with pytest.raises(pipeline.UnsupportedError, match=words):
            load_graph(edited("json", "blocks", change), SHAPES)


def test_the_manual_lists_exactly_the_operators_that_have_converters():
    text = (Path(__file__).parents[5] / "docs" / "paddle.md").read_text()
    section = text.partition("## Operators")[2].partition("\n## ")[0]
    rows = [line.split("|")[2] for line in section.splitlines() if line.startswith("| ")]
    assert set(re.findall(r"`(\w+)`", " ".join(rows))) == {*CONVERTERS["protobuf"], *CONVERTERS["json"]}
