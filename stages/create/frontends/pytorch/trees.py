"""Arguments and results as a flat list of tensors, and a tree that says where each belongs.

PyTorch's pytrees know only registered containers. These also take any object apart by its attributes, such as a
decoder's cache, and tell which lists, dicts and objects a call has changed in place.
"""

from __future__ import annotations

import enum
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils import _pytree as pytree

from stages.errors import UnsupportedError
from stages.ir.dtypes import Array, DType


class Kind(enum.Enum):
    TENSOR = enum.auto()  # the next leaf
    INTEGER = enum.auto()  # the next leaf, which is a Python int
    CONSTANT = enum.auto()
    CONTAINER = enum.auto()  # of a type that PyTorch has registered
    OBJECT = enum.auto()
    SEEN = enum.auto()  # a list, a dict or an object that came before, by its number


class Tree(NamedTuple):
    kind: Kind
    type: Any = None
    context: Any = None  # a constant's value, a container's keys, or an object's attributes
    children: tuple[Tree, ...] = ()


class OpenInt(int):
    """An argument that is an input of the compiled model. A plain int is a constant of it."""


_TENSOR, _INTEGER = Tree(Kind.TENSOR), Tree(Kind.INTEGER)
_MUTABLE = (list, dict)


class Flattening:
    """Gathers the leaves of all that it is given, and numbers what could be changed in place."""

    def __init__(self, mutables: Sequence[object] = ()) -> None:
        self.leaves: list[Any] = []
        self.mutables = list(mutables)
        self._numbers = {id(each): number for number, each in enumerate(mutables)}

    def tree(self, value: Any) -> Tree:
        if isinstance(value, torch.Tensor | np.ndarray):
            self.leaves.append(value if isinstance(value, torch.Tensor) else torch.as_tensor(value))
            return _TENSOR
        if isinstance(value, OpenInt | torch.SymInt):
            self.leaves.append(value)
            return _INTEGER
        if isinstance(value, torch.SymFloat | torch.SymBool):
            raise UnsupportedError("the module returns a Python float or bool that it computes. Return a tensor.")
        is_container = pytree._get_node_type(value) in pytree.SUPPORTED_NODES
        if not is_container and (not hasattr(value, "__dict__") or callable(value) or isinstance(value, enum.Enum)):
            return Tree(Kind.CONSTANT, type(value), value)
        if not is_container or type(value) in _MUTABLE:
            if id(value) in self._numbers:
                return Tree(Kind.SEEN, context=self._numbers[id(value)])
            self._numbers[id(value)] = len(self.mutables)
            self.mutables.append(value)
        return self.contents(value)

    def contents(self, value: Any) -> Tree:
        if node := pytree.SUPPORTED_NODES.get(pytree._get_node_type(value)):
            children, context = node.flatten_fn(value)
            return Tree(Kind.CONTAINER, node.type, context, tuple(map(self.tree, children)))
        state = vars(value)
        return Tree(Kind.OBJECT, type(value), tuple(state), tuple(map(self.tree, state.values())))


def built(tree: Tree, leaves: Iterator[Any], mutables: list[Any], into: Any = None) -> Any:
    """The inverse of `Flattening.tree`; or of `contents`, `into` a value that is there. `mutables` grows alike."""
    if tree.kind is Kind.TENSOR or tree.kind is Kind.INTEGER:
        leaf = next(leaves)
        return int(leaf) if tree.kind is Kind.INTEGER and isinstance(leaf, torch.Tensor) else leaf
    if tree.kind is Kind.CONSTANT:
        return tree.context
    if tree.kind is Kind.SEEN:
        return mutables[tree.context]
    if into is None and (tree.kind is Kind.OBJECT or tree.type in _MUTABLE):
        mutables.append(into := tree.type.__new__(tree.type))
    children = [built(each, leaves, mutables) for each in tree.children]
    if into is None:
        return pytree.SUPPORTED_NODES[tree.type].unflatten_fn(children, tree.context)
    if tree.type is list:
        into[:] = children
    else:
        state = into if tree.type is dict else vars(into)
        state.clear()
        state.update(zip(tree.context, children, strict=True))
    return into


def paths(tree: Tree, *path: str) -> Iterator[str]:
    """Of each leaf, such as `past_key_values.layers.0.keys`."""
    if tree.kind is Kind.TENSOR or tree.kind is Kind.INTEGER:
        yield ".".join(path)
    keys = tree.context if isinstance(tree.context, list | tuple) else getattr(tree.context, "_fields", ())
    is_keyed = len(keys) == len(tree.children) and all(isinstance(key, str) for key in keys)
    for number, child in enumerate(tree.children):
        yield from paths(child, *path, keys[number] if is_keyed else str(number))


def shape_of(leaf: Any) -> tuple[int, ...]:
    """What guards see of a leaf. Of an int, that is its value."""
    return tuple(leaf.shape) if isinstance(leaf, torch.Tensor) else (int(leaf),)


def array_of(leaf: Any) -> Array:
    """In a tensor's own memory."""
    if not isinstance(leaf, torch.Tensor):
        return np.array(leaf, np.int64)
    if not leaf.is_cpu or leaf.layout is not torch.strided:
        where = f"on {leaf.device}" if not leaf.is_cpu else str(leaf.layout)
        raise UnsupportedError(f"a tensor is {where}, and only dense tensors on the CPU are supported.")
    is_numpys = leaf.dtype is not torch.bfloat16
    array: Array = (leaf if is_numpys else leaf.detach().view(torch.int16)).numpy(force=True)
    return array if is_numpys else array.view(DType.BFLOAT16.numpy)


def tensor_of(array: Array) -> Any:
    """In the array's own memory."""
    if array.dtype == DType.BFLOAT16.numpy:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)
