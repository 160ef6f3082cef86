"""PyTorch's models, by way of its own ONNX exporter. The other modules of this package import PyTorch."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, Protocol

from stages.errors import PipelineError, UnsupportedError
from stages.host.forks import unforked

if TYPE_CHECKING:
    from stages.create.frontends.pytorch.exporting import Exported

_KINDS = (("torch.nn", "Module"), ("torch.export", "ExportedProgram"), ("torch.onnx", "ONNXProgram"))


class Module(Protocol):
    def named_parameters(self) -> Any: ...


class OnnxProgram(Protocol):
    @property
    def model_proto(self) -> Any: ...


def is_pytorch(model: object) -> bool:
    """Whoever holds such a model has imported PyTorch, so this need not."""
    return any(isinstance(model, getattr(sys.modules.get(module), name, ())) for module, name in _KINDS)


def require_no_example(model: object, example: object) -> None:
    if example is not None:
        raise PipelineError(
            f"example= is for a torch.nn.Module, and the model is of type {type(model).__name__}. Leave it out."
        )


def exported_if_pytorch(model: object, example: object) -> Exported | None:
    if is_pytorch(model):
        return export(model, example)
    require_no_example(model, example)
    return None


@unforked()
def export(model: Any, example: object = None) -> Exported:
    try:
        from stages.create.frontends.pytorch import exporting
    except ModuleNotFoundError as error:
        raise UnsupportedError(f"PyTorch's exporter needs {error.name}. Install tuneline[torch].") from None
    return exporting.export(model, example)
