"""Converters for the operators that ONNX Runtime adds to ONNX. They mean what its kernels for CPUs compute."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from stages.create.frontends.onnx.microsoft import (
    attention,
    grouped,
    layers,
    narrow,
    norms,
    positions,
    products,
    qlinear,
)
from stages.create.frontends.onnx.microsoft.operands import taking
from stages.create.frontends.onnx.op import Converter
from stages.errors import UnsupportedError, quoted

_OWN = {
    **attention.CONVERTERS,
    **grouped.CONVERTERS,
    **layers.CONVERTERS,
    **narrow.CONVERTERS,
    **norms.CONVERTERS,
    **positions.CONVERTERS,
    **products.CONVERTERS,
    **qlinear.CONVERTERS,
}

CONVERTERS: Mapping[str, Converter] = {
    **{f"com.microsoft.{name}": converter for name, converter in _OWN.items()},
    "SimplifiedLayerNormalization": taking(2, norms.simplified_layer_norm),  # which it writes in ONNX's own domain
}

_LAYOUTS = ("com.microsoft.nchwc.", "com.ms.internal.nhwc.", "com.microsoft.NhwcFusedConv")


def refuse_layouts(operators: Iterable[str]) -> None:
    if found := sorted(name for name in operators if name.startswith(_LAYOUTS)):
        raise UnsupportedError(
            f"ONNX Runtime saved the model with layouts for one processor, such as in {quoted(found[0])}.\n"
            "Use the original model, or save it at a lower optimisation level, up to ORT_ENABLE_EXTENDED."
        )
