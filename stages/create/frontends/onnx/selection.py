"""Converters for operators that keep some elements, as many as the data decides."""

from __future__ import annotations

from collections.abc import Mapping

from stages.create.frontends.onnx.op import Converter

CONVERTERS: Mapping[str, Converter] = {}
