"""Other engines, for `bench` alone. Each is held to float32 and to the same number of threads."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from stages.ir.dtypes import Array
from store.errors import PipelineError

Engine: TypeAlias = Callable[[], Mapping[str, Array]]  # runs the model once


def load_peer(name: str) -> Any:
    os.environ.update(ORT_DISABLE_TELEMETRY="1", OPENVINO_TELEMETRY_OPTOUT="1")
    try:
        return importlib.import_module(name)
    except ImportError:
        raise PipelineError(f"{name} is not installed. Install it with `pip install {name}`.") from None


def _onnxruntime(path: str, inputs: Mapping[str, Array], threads: int) -> Engine:
    onnxruntime = load_peer("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads, options.log_severity_level = threads, 1, 3
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda: dict(zip(names, session.run(names, inputs), strict=True))


def _openvino(path: str, inputs: Mapping[str, Array], threads: int) -> Engine:
    core = load_peer("openvino").Core()
    model = core.read_model(path)
    model.reshape({name: list(array.shape) for name, array in inputs.items()})
    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    request = core.compile_model(model, "CPU", settings).create_infer_request()

    def run() -> Mapping[str, Array]:
        results = request.infer(dict(inputs), share_inputs=True)
        return {name: array for port, array in results.items() for name in port.get_names()}

    return run


PEERS: Mapping[str, Callable[[str, Mapping[str, Array], int], Engine]] = {
    "onnxruntime": _onnxruntime,
    "openvino": _openvino,
}
