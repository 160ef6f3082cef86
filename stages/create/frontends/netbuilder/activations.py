"""NetBuilder's activation functions."""

from __future__ import annotations

from stages.create.frontends.decompositions import compound
from stages.create.frontends.netbuilder.pointwise import Pointwise
from stages.create.frontends.netbuilder.tensors import Tensor, Value, real_number
from stages.errors import PipelineError


class Activations(Pointwise):
    def _activation(self, op: str, x: Value, **parameters: float) -> Tensor:
        return self._apply(op, x, **{name: real_number(value, name) for name, value in parameters.items()})

    def relu(self, x: Value) -> Tensor:
        return self._apply("relu", x)

    def relu_grad(self, dy: Value, y: Value) -> Tensor:
        """`dy` where `y` is above 0, and 0 elsewhere. `y` may be relu's input or its output."""
        return self._apply("relu_grad", dy, y)

    def relu6(self, x: Value) -> Tensor:
        return self.clip(x, 0, 6)

    def leaky_relu(self, x: Value, alpha: float = 0.01) -> Tensor:
        return self._activation("leaky_relu", x, alpha=alpha)

    def prelu(self, x: Value, slope: Value) -> Tensor:
        return self._apply("prelu", x, slope)

    def thresholded_relu(self, x: Value, alpha: float = 1.0) -> Tensor:
        return self._activation("thresholded_relu", x, alpha=alpha)

    def elu(self, x: Value, alpha: float = 1.0) -> Tensor:
        return self._activation("elu", x, alpha=alpha, gamma=1, rate=1)

    def selu(self, x: Value) -> Tensor:
        return self._activation("elu", x, alpha=compound.SELU_ALPHA, gamma=compound.SELU_GAMMA, rate=1)

    def celu(self, x: Value, alpha: float = 1.0) -> Tensor:
        if not real_number(alpha, "alpha"):
            raise PipelineError("celu divides by alpha, which must not be 0.")
        return self._activation("elu", x, alpha=alpha, gamma=1, rate=1 / alpha)

    def gelu(self, x: Value, approximate: str = "none") -> Tensor:
        if str(approximate) not in compound.GELUS:
            raise PipelineError(f"approximate must be one of {', '.join(compound.GELUS)}, not {approximate!r}.")
        return self._apply(compound.GELUS[approximate], x)

    def hard_sigmoid(self, x: Value, alpha: float = 0.2, beta: float = 0.5) -> Tensor:
        """`clip(alpha * x + beta, 0, 1)`. The defaults are ONNX's; PyTorch's alpha is 1/6."""
        return self._activation("hard_sigmoid", x, alpha=alpha, beta=beta)

    def hard_swish(self, x: Value) -> Tensor:
        return self._apply("hard_swish", x)

    def sigmoid(self, x: Value) -> Tensor:
        return self._apply("sigmoid", x)

    def silu(self, x: Value) -> Tensor:
        return self._apply("silu", x)

    def softplus(self, x: Value) -> Tensor:
        return self._apply("softplus", x)

    def softsign(self, x: Value) -> Tensor:
        return self._apply("softsign", x)

    def mish(self, x: Value) -> Tensor:
        return self._apply("mish", x)
