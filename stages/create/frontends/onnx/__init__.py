"""ONNX models as graphs."""

from stages.create.frontends.onnx.blueprint import OnnxBlueprint
from stages.create.frontends.onnx.files import Source

__all__ = ["OnnxBlueprint", "Source"]
