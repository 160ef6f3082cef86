"""ONNX models as graphs."""

from stages.create.onnx.importer import import_onnx

__all__ = ["import_onnx"]
