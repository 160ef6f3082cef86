"""Converters for Fourier transforms. Each is a product with a constant matrix, which suits short frames."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx

from stages.create.frontends.decompositions import compound
from stages.create.frontends.onnx.files import dtype_of
from stages.create.frontends.onnx.op import Converter, OnnxOp
from stages.ir.dtypes import Array, DType, converted
from stages.ir.sizes import SizeNeededError, is_open, larger

_LONGEST = 4096  # the matrix grows with the square of the length


def _matrix(call: OnnxOp, parts: int, samples: int, length: int, inverse: bool, onesided: bool) -> Array:
    """As `[sample, part, result, part]`, where the parts are real and imaginary: the transform of each impulse."""
    if is_open((parts, samples, length)):
        raise SizeNeededError(f"{call.label} transforms along an open size.")
    if parts not in (1, 2) or length < 1:
        call.malformed("needs a positive length, and a last axis of size 1 or 2")
    if max(samples, length) > _LONGEST:
        call.unsupported(f"a length above {_LONGEST}")
    impulses = np.eye(samples)[:, None] * np.array([1, 1j])[:parts, None]
    if inverse:
        matrix = np.fft.irfft(impulses, length)[..., None]
    else:
        spectra = np.fft.fft(impulses, length)[..., : length // 2 + 1 if onesided else None]
        matrix = np.stack([spectra.real, spectra.imag], -1)
    return converted(matrix, call.emit.type(call.input()).dtype)


def _dft(call: OnnxOp) -> str:
    emit, shape = call.emit, call.shape()
    inverse, onesided = bool(call.attr("inverse", 0)), bool(call.attr("onesided", 0))
    if inverse and not onesided:
        # ONNX's conformance cases expect one FFT's rounding noise where the exact result is 0, which a product misses.
        call.unsupported("the inverse transform of a two-sided spectrum")
    axis = call.axis(int(call.value(2).item()) if call.optional(2) else call.attr("axis", 1 if call.opset < 20 else -2))
    samples, parts = shape[axis], shape[-1]
    natural = 2 * (samples - 1) if inverse else samples
    matrix = _matrix(
        call, parts, samples, int(call.value(1).item()) if call.optional(1) else natural, inverse, onesided
    )
    order = [*(each for each in range(len(shape) - 1) if each != axis), axis, len(shape) - 1]
    others = [shape[each] for each in order[:-2]]
    rows = emit.reshape(emit.transpose(call.input(), order), (math.prod(others), samples * parts))
    product = compound.matmul(emit, rows, emit.constant(matrix.reshape(samples * parts, -1)))
    return emit.transpose(emit.reshape(product, (*others, *matrix.shape[2:])), np.argsort(order).tolist())


def _stft(call: OnnxOp) -> str:
    """A convolution, whose filters are the windowed waves."""
    emit, window = call.emit, call.optional(2)
    batch, samples, parts = shape = call.shape() + (1,) * (len(call.shape()) == 2)  # as PyTorch exports a real signal
    length = int(call.value(3).item()) if call.optional(3) else call.shape(2)[0] if window else samples
    matrix = _matrix(call, parts, length, length, False, bool(call.attr("onesided", 1)))
    filters = emit.constant(matrix.transpose(2, 3, 1, 0).reshape(-1, parts, length))
    filters = emit("mul", filters, window) if window else filters
    signal, step = emit.reshape(call.input(), shape), call.whole(1)
    if is_open(step):  # which a convolution's stride cannot be
        for fits in step > 0, samples >= length:
            emit.require(fits, "needs a step above 0, and a signal that holds a frame")
        count = emit.named((samples - length) // larger(step, 1) + 1)
        starts = emit("mul", emit.positions(count, 0, 2), emit.sizes([step], ()))
        frames = emit("gather", signal, emit("add", starts, emit.positions(length)), axis=1)
        waves = emit.reshape(emit.transpose(filters, (2, 1, 0)), (length * parts, emit.type(filters).shape[0]))
        spectra = compound.matmul(emit, emit.reshape(frames, (batch, count, length * parts)), waves)
        return emit.reshape(spectra, (batch, count, *matrix.shape[2:]))
    geometry: dict[str, Any] = {"strides": (step,), "pads": (0, 0), "dilations": (1,), "groups": 1}
    frames = compound.conv(emit, emit.transpose(signal, (0, 2, 1)), filters, None, **geometry)
    return emit.reshape(emit.transpose(frames, (0, 2, 1)), (batch, emit.type(frames).shape[2], *matrix.shape[2:]))


def _mel_weight_matrix(call: OnnxOp) -> str:
    """Triangles between whole bins, as the specification's reference draws them."""
    emit, bands, length = call.emit, call.whole(0), call.whole(1)
    for size in bands, length:
        emit.require(size >= 0, "was given a size below 0")
    rate, *hertz = (emit.cast(emit.reshape(call.input(number), ()), DType.FLOAT64) for number in (2, 3, 4))

    def apply(op: str, x: str, value: float) -> str:
        return emit(op, x, emit.scalar(value, x))

    low, high = (emit("log1p", apply("div", each, 700)) for each in hertz)
    step, numbers = apply("div", emit("sub", high, low), bands + 2), emit.cast(emit.positions(bands), DType.FLOAT64)

    def edges(first: int) -> str:
        mels = emit("add", emit("mul", apply("add", numbers, first), step), low)
        return emit("floor", emit("div", apply("mul", emit("expm1", mels), (length + 1) * 700), rate))

    (left, centre, right), bins = map(edges, range(3)), emit.cast(emit.positions(length // 2 + 1, 0, 2), DType.FLOAT64)
    widths = emit("select", emit("less", bins, centre), emit("sub", centre, left), emit("sub", right, centre))
    fall = emit("div", emit("abs", emit("sub", bins, centre)), apply("maximum", widths, 1))
    dtype = dtype_of(call.attr("output_datatype", onnx.TensorProto.FLOAT), call.label)
    return emit.cast(apply("maximum", emit("sub", emit.scalar(1, fall), fall), 0), dtype)


CONVERTERS: Mapping[str, Converter] = {"DFT": _dft, "STFT": _stft, "MelWeightMatrix": _mel_weight_matrix}
