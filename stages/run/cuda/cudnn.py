"""Convolutions by cuDNN, through its frontend."""

from __future__ import annotations

import functools
import math
import threading
from collections.abc import Callable, Sequence
from typing import Any

from stages.errors import UnsupportedError
from stages.host.gpu import GpuError, load_cuda_runtime, load_cudnn, require_fitting_bindings
from stages.ir.dtypes import DType
from stages.ir.function import Conv
from stages.ir.graph import Shape

DATA_TYPES = {DType.FLOAT16: "HALF", DType.BFLOAT16: "BFLOAT16", DType.FLOAT32: "FLOAT", DType.FLOAT64: "DOUBLE"}
# For each form, the frontend's method and the order of its operands.
_FORMS = {"forward": ("conv_fprop", "xwy"), "data": ("conv_dgrad", "ywx"), "filter": ("conv_wgrad", "xyw")}

_LOCK = threading.Lock()  # the handle holds a stream


@functools.cache
def _handle() -> Any:
    load_cuda_runtime()
    return load_cudnn().create_handle()


def _strides(sizes: Shape, channels_last: bool) -> list[int]:
    order = [0, *range(2, len(sizes)), 1] if channels_last else list(range(len(sizes)))
    return [math.prod(sizes[inner] for inner in order[order.index(axis) + 1 :]) for axis in range(len(sizes))]


def describe(conv: Conv, handle: Any) -> tuple[Any, list[Any]]:
    """The frontend's graph of the convolution, and its tensors in the order of the operands."""
    cudnn, (method, operands) = load_cudnn(), _FORMS[conv.form]
    stored, computed = (getattr(cudnn.data_type, DATA_TYPES[each]) for each in (conv.dtype, conv.dtype.compute))
    graph = cudnn.pygraph(
        io_data_type=stored, intermediate_data_type=computed, compute_data_type=computed, handle=handle
    )
    *read, written = (getattr(conv, name) for name in operands)
    inputs = [graph.tensor(list(sizes), _strides(sizes, conv.channels_last), stored) for sizes in read]
    result = getattr(graph, method)(
        *inputs,
        pre_padding=list(conv.before),
        post_padding=list(conv.after),
        stride=list(conv.strides),
        dilation=list(conv.dilations),
    )
    result.set_output(True).set_data_type(stored)
    result.set_dim(list(written)).set_stride(_strides(written, conv.channels_last))
    return graph, [*inputs, result]


def _barred(conv: Conv) -> list[Any]:
    """The notes of engines that are less precise than generated code. For float32, tensor cores mean TF32."""
    notes = load_cudnn().numerical_note
    rounds = conv.dtype is DType.FLOAT32 and not conv.tf32
    always = [notes.DOWN_CONVERT_INPUTS, notes.REDUCED_PRECISION_REDUCTION, notes.FFT]
    return always + [notes.TENSOR_CORE] * rounds + [notes.WINOGRAD] * (not conv.winograd)


@functools.lru_cache(maxsize=256)
def prepare(conv: Conv) -> Callable[[Sequence[int], int, int], None]:
    """A function of the operands' addresses, the workspace's and the stream's, which queues cuDNN's first choice."""
    require_fitting_bindings()
    cudnn = load_cudnn()
    try:
        with _LOCK:
            handle = _handle()
            cudnn.set_stream(handle, 0)  # the last one may be gone
            graph, tensors = describe(conv, handle)
            graph.validate()
            graph.build_operation_graph()
            graph.create_execution_plans([cudnn.heur_mode.A, cudnn.heur_mode.FALLBACK])
            graph.deselect_numeric_notes(_barred(conv))
            graph.deselect_workspace_greater_than(conv.workspace)
            graph.check_support()
            graph.build_plans()
            needed = graph.get_workspace_size()
    except (cudnn.cudnnGraphNotSupportedError, RuntimeError, ValueError) as error:
        raise UnsupportedError(f"cuDNN has no plan for this convolution: {error}") from None
    if needed > conv.workspace:
        raise UnsupportedError(f"cuDNN needs {needed} bytes of workspace, and may have {conv.workspace}.")

    def start(operands: Sequence[int], workspace: int, stream: int) -> None:
        try:
            with _LOCK:
                cudnn.set_stream(handle, stream)
                graph.execute(dict(zip(tensors, operands, strict=True)), workspace, handle=handle)
        except RuntimeError as error:
            raise GpuError(f"cuDNN failed: {error}") from None

    return start
