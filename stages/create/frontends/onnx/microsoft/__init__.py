"""Converters for the operators of ONNX Runtime's own domain, `com.microsoft`."""

from __future__ import annotations

from collections.abc import Mapping

from stages.create.frontends.onnx.op import Converter

CONVERTERS: Mapping[str, Converter] = {}
