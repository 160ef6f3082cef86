"""Branches, loops, sizes from data and fresh random keys, as *marks* among a graph's nodes.

A graph stays one list, so passes and fusion need not know of regions: the nodes between two marks are a region.

    if(condition)           ...  else(*results)  ...  end_if(*results)
    loop(goes, *initial)    ...  end_loop(goes, *next, *rows)

`result(mark)` is a value that a mark gives. `end_if` gives the results of the side that ran, and `loop` the carried
values of a turn. `end_loop` gives the last ones, and then each row stacked on the `turns` before it.

`read_size` makes an element of a tensor the value of a symbol, and `set_sizes` gives symbols the values of expressions.
`draw` is a random key, which is new each time.
"""

from __future__ import annotations

from typing import Any, NoReturn

from stages.errors import UnsupportedError
from stages.ir.dtypes import DType
from stages.ir.graph import MARKS, Shape, TensorType
from stages.ir.operators.operator import Operator


def _mark_type(*operands: TensorType, **attrs: Any) -> TensorType:
    return TensorType((), DType.UINT64)


def _result_type(mark: TensorType, index: int, shape: Shape, dtype: str) -> TensorType:
    return TensorType(shape, DType(dtype))


def _no_meaning(*operands: object, **attrs: Any) -> NoReturn:
    raise UnsupportedError("only compiled code branches, loops, draws random numbers or takes a size from data")


OPERATORS = (
    *(Operator(name, _mark_type, _no_meaning, is_control=True) for name in sorted(MARKS)),
    Operator("result", _result_type, _no_meaning, is_control=True),
)
