"""A stand-in for cuDNN's frontend, with its convolutions in NumPy. Like cuDNN, it takes TF32 unless that is barred."""

import enum
import itertools
from types import SimpleNamespace

import numpy as np
from cupy import _context
from cupy._library import DTYPES, operand, spoil, tensor_at

data_type = enum.Enum("data_type", list(DTYPES))
heur_mode = enum.Enum("heur_mode", "A FALLBACK")
numerical_note = enum.Enum("numerical_note", "TENSOR_CORE DOWN_CONVERT_INPUTS REDUCED_PRECISION_REDUCTION FFT WINOGRAD")

_STEPS = ["validate", "build_operation_graph", "create_execution_plans", "check_support", "build_plans"]
_WORKSPACE = 1 << 16
# For each operation, the roles of its operands and result, and one tap's share of the result.
_OPERATIONS = {
    "fprop": ("xwy", "ngc...,gkc->ngk..."),
    "dgrad": ("ywx", "ngk...,gkc->ngc..."),
    "wgrad": ("xyw", "ngc...,ngk...->gkc..."),
}


class cudnnGraphNotSupportedError(Exception):
    pass


def backend_version():
    return 91000


def create_handle():
    _context.forbid_capture("making a handle")
    return SimpleNamespace(stream=0)


def set_stream(handle, stream):
    handle.stream = stream


class Tensor:
    dim = stride = data_type = None
    is_virtual = True

    def set_output(self, value):
        self.is_virtual = not value
        return self

    def set_data_type(self, dtype):
        self.data_type = dtype
        return self

    def set_dim(self, dim):
        self.dim = dim
        return self

    def set_stride(self, stride):
        self.stride = stride
        return self


def _convolution(name):
    def add(self, *inputs, pre_padding, post_padding, stride, dilation):
        self._tensors = dict(zip(_OPERATIONS[name][0], (*inputs, result := Tensor()), strict=True))
        self._name, self._axes = name, list(zip(pre_padding, post_padding, stride, dilation, strict=True))
        return result

    return add


class pygraph:
    conv_fprop, conv_dgrad, conv_wgrad = map(_convolution, _OPERATIONS)

    def __init__(self, name="", io_data_type=None, intermediate_data_type=None, compute_data_type=None, handle=None):
        self._done, self._barred = [], []

    def tensor(self, dim, stride=None, data_type=None):
        return Tensor().set_output(True).set_dim(dim).set_stride(stride).set_data_type(data_type)

    def _step(self, name):
        self._done.append(name)
        assert self._done == _STEPS[: len(self._done)]

    def validate(self):
        self._step("validate")
        x, w, y = (self._tensors[role].dim for role in "xwy")
        windows = [
            (extent + before + after - (kernel - 1) * dilation - 1) // stride + 1
            for extent, kernel, (before, after, stride, dilation) in zip(x[2:], w[2:], self._axes, strict=True)
        ]
        assert len(x) in (4, 5) and x[1] % w[1] == 0 and y == [x[0], w[0], *windows]
        assert not any(each.is_virtual for each in self._tensors.values())

    def build_operation_graph(self):
        self._step("build_operation_graph")

    def create_execution_plans(self, heuristics=None):
        self._step("create_execution_plans")

    def deselect_numeric_notes(self, notes):
        self._barred += notes

    def deselect_workspace_greater_than(self, workspace_limit):
        assert workspace_limit >= _WORKSPACE

    def check_support(self):
        self._step("check_support")
        if any(before != after for before, after, _, _ in self._axes):
            raise cudnnGraphNotSupportedError("the classic engines have no asymmetric padding")
        # The real one has other gaps too. This one is for the tests of what happens then.
        if any(stride > 1 and dilation > 1 for _, _, stride, dilation in self._axes):
            raise cudnnGraphNotSupportedError("No valid engine configs")
        if len({each.stride[1] == 1 for each in self._tensors.values() if 1 not in each.dim[1:]}) > 1:
            raise cudnnGraphNotSupportedError("the tensors must have one layout")

    def build_plans(self):
        self._step("build_plans")

    def get_workspace_size(self):
        return _WORKSPACE

    def execute(self, tensor_dict, workspace=None, handle=None):
        assert self._done == _STEPS and all(type(each) is int for each in (*tensor_dict.values(), workspace))
        _context.queue(handle.stream).add(lambda: self._work(dict(tensor_dict), workspace))

    def _work(self, pointers, workspace):
        spoil(workspace, _WORKSPACE)
        (*read, written), formula = _OPERATIONS[self._name]
        memory = {
            role: tensor_at(pointers[each], DTYPES[each.data_type.name], each.dim, each.stride)
            for role, each in self._tensors.items()
        }
        tf32 = memory["x"].dtype == np.float32 and numerical_note.TENSOR_CORE not in self._barred
        x, w, y = (operand(memory[role], tf32) if role in read else np.zeros(memory[role].shape) for role in "xwy")
        groups, extents = x.shape[1] // w.shape[1], x.shape[2:]
        x = np.pad(x, [(0, 0), (0, 0), *(axis[:2] for axis in self._axes)])
        x, y = (np.ascontiguousarray(each).reshape(len(each), groups, -1, *each.shape[2:]) for each in (x, y))
        w = np.ascontiguousarray(w).reshape(groups, -1, *w.shape[1:])
        for tap in itertools.product(*map(range, w.shape[3:])):
            seen = [
                slice(at * dilation, at * dilation + (count - 1) * stride + 1, stride)
                for at, count, (_, _, stride, dilation) in zip(tap, y.shape[3:], self._axes, strict=True)
            ]
            views = {"x": x[..., *seen], "w": w[..., *tap], "y": y}
            share = np.einsum(formula, *(views[role] for role in read))
            views[written] += share.reshape(*views["w"].shape, -1).sum(-1) if written == "w" else share
        x = x[..., *(slice(axis[0], axis[0] + extent) for axis, extent in zip(self._axes, extents, strict=True))]
        memory[written][...] = {"x": x, "w": w, "y": y}[written].reshape(memory[written].shape)
