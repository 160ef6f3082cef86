import random

import onnx
from google.protobuf.message import DecodeError

from stages.create.frontends.onnx import parsing
from tests.support.small_models import perceptron


def parsed(merge, data):
    model = onnx.ModelProto()
    try:
        merge(model, data)
    except DecodeError:
        return None
    return model.graph.SerializeToString(), model.opset_import, model.ir_version, model.metadata_props


def test_a_model_in_pieces_is_the_model_whole_even_if_it_is_damaged(monkeypatch):
    monkeypatch.setattr(parsing, "_PIECE_BYTES", 40)
    model, draw = perceptron(), random.Random(0)
    for tensor in model.graph.initializer:
        tensor.raw_data = tensor.raw_data[:200]
    whole = model.SerializeToString()
    cases = [whole, whole + whole, *(whole[:size] for size in range(0, len(whole), 7))]
    for at in draw.choices(range(len(whole)), k=1000):
        cases.append(whole[:at] + draw.randbytes(1) + whole[at + 1 :])
    expected = [parsed(onnx.ModelProto.ParseFromString, data) for data in cases]
    assert [parsed(parsing.merge_in_pieces, data) for data in cases] == expected
    assert 100 < expected.count(None) < 1000
