"""Tuneline as an `onnx.backend`: `prepare`, `run_model`, `run_node`, `supports_device` and `is_compatible`."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend.base import Backend, BackendRep, namedtupledict

from pipeline.compiling import computation
from stages.create import Model
from stages.create.frontends import open_model
from stages.errors import PipelineError, UnsupportedError

__all__ = ["is_compatible", "prepare", "run_model", "run_node", "supports_device"]

# ONNX's test runner passes on keywords that are meant for itself.
_OPTIONS = inspect.signature(computation.compile).parameters.keys()


class TunelineRep(BackendRep):
    def __init__(self, model: computation.Computation) -> None:
        self.computation = model

    def run(self, inputs: Any, **options: Any) -> tuple[Any, ...]:
        """Takes arrays by name, in the model's order, or one alone. The results go by position and by name."""
        names = list(self.computation.inputs)
        if not isinstance(inputs, Mapping):
            arrays = inputs if isinstance(inputs, list | tuple) else [inputs]
            if len(arrays) != len(names):
                raise PipelineError(f"the model has {len(names)} inputs, and {len(arrays)} were given.")
            inputs = dict(zip(names, arrays, strict=True))
        outputs = self.computation.run(inputs)
        return namedtupledict("Outputs", list(outputs))(*outputs.values())


class TunelineBackend(Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: Model, device: str = "CPU", **options: Any) -> bool:
        """Whether all its operators are supported. Their attributes are judged only when it is compiled."""
        try:
            open_model(model)
        except UnsupportedError:
            return False
        return cls.supports_device(device)

    @classmethod
    def prepare(cls, model: Model, device: str = "CPU", **options: Any) -> TunelineRep:
        """Takes the keywords of `pipeline.compile`."""
        if not cls.supports_device(device):
            raise UnsupportedError(f"the device {device} is not supported. Use CPU.")
        return TunelineRep(computation.compile(model, **{key: options[key] for key in options.keys() & _OPTIONS}))

    @classmethod
    def run_model(cls, model: Model, inputs: Any, device: str = "CPU", **options: Any) -> tuple[Any, ...]:
        return cls.prepare(model, device, **options).run(inputs)

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[np.dtype[Any], tuple[int, ...]]] | None = None,
        **options: Any,
    ) -> tuple[Any, ...]:
        """In the opset `opset_version`, by default the newest."""
        if not isinstance(inputs, Mapping):
            names = list(filter(None, node.input))
            if len(inputs) != len(names):
                raise PipelineError(f"the node has {len(names)} inputs, and {len(inputs)} were given.")
            inputs = dict(zip(names, inputs, strict=True))
        arrays = {name: np.asarray(value) for name, value in inputs.items()}
        declared = [
            onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in arrays.items()
        ]
        results = [onnx.helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opset = onnx.helper.make_opsetid("", options.get("opset_version", onnx.defs.onnx_opset_version()))
        model = onnx.helper.make_model(onnx.helper.make_graph([node], "node", declared, results), opset_imports=[opset])
        return cls.run_model(model, arrays, device, **options)


is_compatible = TunelineBackend.is_compatible
prepare = TunelineBackend.prepare
run_model = TunelineBackend.run_model
run_node = TunelineBackend.run_node
supports_device = TunelineBackend.supports_device
