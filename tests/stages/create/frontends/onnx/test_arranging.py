"""The converters of movement, indexing, signals and Det."""

import numpy as np
import pytest

import pipeline
from tests.support.kernels import normal
from tests.support.onnx_models import assert_agrees_with_onnxruntime, single_node

ints = np.array

MODELS = {
    "Expand both ways": single_node("Expand", (3, 1, 19), ints([2, 1, 4, 1])),
    "Tile": single_node("Tile", (3, 5), ints([2, 7])),
    "Range": single_node("Range", np.float32(1), np.float32(-2), np.float32(-0.7)),
    "Pad by reflection": single_node("Pad", (4, 19), ints([2, 3, 0, 5]), mode="reflect"),
    "Pad by edges, opset 10": single_node("Pad", (4, 19), pads=[2, 3, 0, 5], mode="edge", opset=10),
    "CenterCropPad": single_node("CenterCropPad", (8, 3, 6), ints([9, 5]), axes=[-1, 0], opset=18),
    "DepthToSpace": single_node("DepthToSpace", (2, 18, 2, 3), blocksize=3),
    "DepthToSpace CRD": single_node("DepthToSpace", (2, 18, 2, 3), blocksize=3, mode="CRD"),
    "SpaceToDepth": single_node("SpaceToDepth", (2, 3, 4, 6), blocksize=2),
    "GatherElements": single_node("GatherElements", (3, 4), ints([[2, -1, 0], [0, 1, -3]])),
    "GatherND": single_node("GatherND", (2, 3, 4), ints([[[2], [0]], [[-1], [1]]]), batch_dims=1),
    "Compress": single_node("Compress", (3, 4), ints([True, False, True]), axis=1),
    "NonZero of a constant": single_node("NonZero", np.float32([[1, 0], [2, 3]])),
    "OneHot": single_node("OneHot", ints([[1, -1], [7, 0]]), ints(4), (2,), axis=1),
    "Trilu": single_node("Trilu", (2, 5, 19), ints(-2), upper=0),
    "EyeLike": single_node("EyeLike", (3, 5), k=1, dtype=7),
    "ReverseSequence": single_node("ReverseSequence", (5, 3, 19), ints([5, 1, 3])),
    "Col2Im": single_node(
        "Col2Im", (2, 12, 15), ints([6, 7]), ints([2, 3]), strides=[2, 1], dilations=[1, 2], pads=[1, 0, 0, 2], opset=18
    ),
    "MaxUnpool": single_node(
        "MaxUnpool", (1, 1, 2, 2), ints([[[[5, 2], [8, 15]]]]), kernel_shape=[2, 2], strides=[2, 2]
    ),
    "DFT": single_node("DFT", (2, 12, 3, 2), axis=1),
    "DFT, padded and one-sided": single_node("DFT", (2, 3, 11, 1), ints(16), onesided=1, opset=20),
    "STFT": single_node("STFT", (2, 100, 1), ints(7), (16,)),
    "MelWeightMatrix": single_node("MelWeightMatrix", *map(ints, (40, 400, 16000)), np.float32(20), np.float32(7600)),
    "Det": single_node("Det", (3, 2, 5, 5)),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_operator_agrees_with_onnxruntime(name):
    assert_agrees_with_onnxruntime(MODELS[name])


def test_det_pivots_and_is_zero_for_a_singular_matrix():
    matrices = np.float32([np.eye(3)[::-1], np.zeros((3, 3)), [[0, 1, 2], [0, 3, 4], [0, 5, 7]], normal(3, 3)])
    (result,) = pipeline.compile(single_node("Det", (4, 3, 3))).run({"x0": matrices}).values()
    np.testing.assert_allclose(result, np.linalg.det(matrices.astype(float)), 1e-5)


def test_the_inverse_of_a_one_sided_spectrum_is_the_real_signal():
    spectrum = normal(2, 9, 2)
    (result,) = pipeline.compile(single_node("DFT", (2, 9, 2), inverse=1, onesided=1)).run({"x0": spectrum}).values()
    np.testing.assert_allclose(result[..., 0], np.fft.irfft(spectrum.astype(float) @ [1, 1j]), atol=1e-6)
