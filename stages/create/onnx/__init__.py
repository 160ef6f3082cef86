"""ONNX models as graphs."""

from stages.create.onnx.blueprint import OnnxBlueprint
from stages.create.onnx.files import Source

__all__ = ["OnnxBlueprint", "Source"]
