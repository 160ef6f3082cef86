"""One Paddle operation, as its converter sees it.

A setting, such as the shape of a reshape, has had several names, and arrives as an attribute, as a tensor or as a
list of tensors. So a converter asks for it by all of its names, in Paddle's order of precedence, and gets a value.
Whatever nobody has asked for must be known to be harmless, or the operation is refused.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar, cast

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.frontends.blueprint import known_sizes, known_value
from stages.create.frontends.paddle.program import Format, Slots, dtype_name, dtype_of
from stages.errors import PipelineError, UnsupportedError, quoted
from stages.ir.dtypes import DType, converted, holds_floats
from stages.ir.graph import Shape
from stages.ir.operators.operator import normal_axis
from stages.ir.sizes import SizeNeededError, is_open

T = TypeVar("T")

_REQUIRED: Any = object()
_LONGEST_SETTING = 4096  # elements

# On any operator: bookkeeping, the choice of device or library, and what calibration has noted for a quantiser.
_HARMLESS = {
    *("op_role", "op_role_var", "op_namescope", "op_callstack", "op_device", "struct_name", "name", "origin_id"),
    *("stop_gradient", "persistable", "is_test", "inplace", "place", "place_type", "force_cpu", "use_cudnn"),
    *("use_mkldnn", "use_onednn", "use_quantizer", "use_addto", "exhaustive_search", "workspace_size_MB"),
    *("with_quant_attr", "out_threshold", "skip_quant", "force_fp32_output", "x_data_format", "y_data_format"),
    *("@ENABLE_CACHE_RUNTIME_CONTEXT@", "@ALL_KERNELS_MUST_COMPUTE_RUNTIME_SHAPE@"),
}
# What Paddle's optimiser sets when it fuses or quantises. Older programs list these, with values that do nothing.
_NEUTRAL: Mapping[str, tuple[object, ...]] = {
    **dict.fromkeys(("fuse_relu", "fuse_brelu", "fuse_with_relu", "fuse_residual_connection"), (False,)),
    **dict.fromkeys(("fuse_relu_before_depthwise_conv", "fuse_alpha", "fuse_beta"), (0,)),
    **dict.fromkeys(("Scale_in", "Scale_in_eltwise", "Scale_out", "Scale_x", "Scale_y", "Scale_weights"), (1, (1,))),
    **dict.fromkeys(("scale_x", "scale_y", "scale_out", "head_number"), (1, (1,))),
    **{f"fused_{move}_{slot}": ((),) for move in ("reshape", "transpose") for slot in ("X", "Y", "Out")},
    **dict.fromkeys(("mkldnn_data_type", "onednn_data_type"), ("float32", "")),
    "fuse_activation": ("",),
    "fuse_brelu_threshold": (0, 6),
}
_CHANNELS_LAST = {
    **dict.fromkeys(("NC", "NCL", "NCW", "NCHW", "NCDHW", "AnyLayout"), False),
    **dict.fromkeys(("NLC", "NWC", "NHWC", "NDHWC"), True),
}


@dataclass(frozen=True)
class Converter:
    """Each string is a list of names, separated by spaces."""

    protobuf: str  # the operators that it serves in that format
    json: str
    convert: Callable[[PaddleOp], str | Sequence[str]]
    operands: str = "X"  # what it calls the JSON format's operands, which have only positions
    results: str = "Out"  # the slots whose tensors `convert` returns
    harmless: str = ""  # attributes and slots that have no bearing on those


class PaddleOp:
    def __init__(self, emit: GraphBuilder, format: Format, operands: Slots, attributes: Mapping[str, object]) -> None:
        self.emit, self.format, self.label = emit, format, emit.origin
        self._operands, self._attributes = operands, attributes
        self._read: set[str] = set()

    def malformed(self, problem: str) -> NoReturn:
        raise PipelineError(f"{self.label} {problem}. The model is not valid Paddle; export it again.")

    def unsupported(self, feature: str) -> NoReturn:
        raise UnsupportedError(f"{self.label} uses {feature}, which is not supported.")

    def require_all_read(self) -> None:
        for name in self._operands.keys() - self._read:
            self.unsupported(f"the operand {quoted(name)}")
        for name, value in self._attributes.items():
            if name not in self._read and name not in _HARMLESS and value not in _NEUTRAL.get(name, ()):
                self.unsupported(f"the attribute {quoted(name)} with the value {value!r:.80}")

    def _first(self, names: str) -> str | None:
        self._read.update(listed := names.split())
        return next((name for name in listed if name in self._operands or name in self._attributes), None)

    def inputs(self, names: str = "X") -> tuple[str, ...]:
        return self._operands.get(self._first(names) or "") or self.malformed(f"lacks the operand {names.split()[0]}")

    def optional(self, names: str) -> str | None:
        tensors = self._operands.get(self._first(names) or "", ())
        if len(tensors) > 1:
            self.malformed(f"has several tensors as its {names.split()[0]}")
        return tensors[0] if tensors else None

    def input(self, names: str = "X") -> str:
        return self.optional(names) or self.inputs(names)[0]

    def shape(self, names: str = "X") -> Shape:
        return self.emit.type(self.input(names)).shape

    def values(self, names: str) -> tuple[object, ...] | None:
        """A setting of any type, as a list. Tensors must be known at compile time, if only as open sizes."""
        if (name := self._first(names)) is None:
            return None
        if name not in self._operands:
            return value if isinstance(value := self._attributes[name], tuple) else (value,)
        if sum(self.emit.type(each).size for each in self._operands[name]) > _LONGEST_SETTING:
            self.malformed(f"has too many values as its {name}")
        return tuple(item for each in self._operands[name] for item in self._items(each, f"its {name}"))

    def _items(self, tensor: str, role: str) -> Sequence[object]:
        if self.emit.type(tensor).dtype.is_integer:
            return known_sizes(self.emit, tensor, self.label, role)
        array = known_value(self.emit, tensor, self.label, role).ravel()
        return list((array.astype(float) if holds_floats(array) else array).tolist())

    def _setting(self, names: str, default: Any, convert: Callable[[Any], T], single: bool) -> Any:
        name = names.split()[-1]
        if (values := self.values(names)) is None:
            return self.malformed(f"lacks the attribute {name}") if default is _REQUIRED else default
        try:
            converted = tuple(map(convert, values))
        except (TypeError, ValueError, OverflowError):
            self.malformed(f"has {values!r:.80} as its {name}")
        if single and len(converted) != 1:
            self.malformed(f"has {len(converted)} values as its {name}, and needs one")
        return converted[0] if single else converted

    def ints(self, names: str, default: Sequence[int] = _REQUIRED) -> tuple[int, ...]:
        """Any may be an open size."""
        return tuple(self._setting(names, default, _whole, single=False))

    def numbers(self, names: str, default: Sequence[float] = _REQUIRED) -> tuple[float, ...]:
        return tuple(self._setting(names, default, _number, single=False))

    def integer(self, names: str, default: int = _REQUIRED) -> int:
        return int(self._setting(names, default, _whole, single=True))

    def number(self, names: str, default: float = _REQUIRED) -> float:
        """An integer stays one, since a float may not hold it."""
        return _number(self._setting(names, default, _number, single=True))

    def flag(self, names: str, default: bool = False) -> bool:
        return bool(self.integer(names, default))

    def text(self, names: str, default: str = _REQUIRED) -> str:
        return str(self._setting(names, default, str.__str__, single=True))

    def choice(self, names: str, choices: Mapping[str, T], default: str = _REQUIRED) -> T:
        text = self.text(names, default)
        return choices[text] if text in choices else self.unsupported(f"{quoted(text)} as its {names.split()[-1]}")

    def dtype(self, names: str, default: DType) -> DType:
        """A code in the protobuf format, and a name in JSON."""
        value = self._setting(names, -1, lambda each: each if isinstance(each, str) else _whole(each), single=True)
        if value == -1 or str(value).startswith("Undefined"):
            return default
        return dtype_of(value if isinstance(value, str) else dtype_name(value), f"the result of {self.label}")

    def axis(self, axis: int, rank: int | None = None) -> int:
        """Counted from the front, by default among the axes of the operand X."""
        try:
            return normal_axis(axis, len(self.shape()) if rank is None else rank)
        except PipelineError as error:
            self.malformed(f"is wrong: {error}")

    def scalar(self, names: str, dtype: DType, default: float = _REQUIRED) -> str:
        """A setting of one number as a tensor of rank 0. It may be known only at run time."""
        if (tensor := self.optional(names)) is None:
            return constant(self.emit, self.number(names, default), dtype)
        return self.emit.cast(self.emit.reshape(tensor, ()), dtype)

    def is_channels_last(self) -> bool:
        return self.choice("data_layout data_format", _CHANNELS_LAST, "NCHW")

    def channels_first(self, names: str, make: Callable[[str], str]) -> str:
        """`make` of an image with its channels at axis 1, and the result in the layout that the operation states."""
        x, rank = self.input(names), len(self.shape(names))
        if not self.is_channels_last() or rank < 3:
            return make(x)
        y = make(self.emit.transpose(x, (0, rank - 1, *range(1, rank - 1))))
        return self.emit.transpose(y, (0, *range(2, rank), 1))


def constant(emit: GraphBuilder, values: float | Sequence[float], dtype: DType) -> str:
    """Converted as by a cast. JSON has even the largest int64 as a float, which lies just beyond it."""
    array = np.array(values)
    return emit.constant(converted(array if array.dtype.kind in "bi" else array.astype(np.float64), dtype))


def _number(value: Any) -> float:
    if is_open(value):
        raise SizeNeededError("it needs the value of an open size")
    if not isinstance(value, int | float):
        raise TypeError
    return value


def _whole(value: Any) -> int:
    if is_open(value):
        return cast(int, value)
    if (number := _number(value)) != int(number):
        raise ValueError
    return int(number)
