"""The real bindings, as far as they go with no GPU. The stand-ins, on which all else is tested, are held to them."""

import functools
import inspect
import json
import re

import pytest

from stages.host.gpu import load_cublas, load_cudnn
from stages.ir import DType, TensorType
from stages.ir.function import Conv
from stages.run.cuda import cublas, cudnn
from tests.emulator.processes import emulated_python
from tests.emulator.test_standin import parameters_of

# Prints the parameters of each function and method of a stand-in, and the members of each enumeration.
_SURFACE = """
import enum, importlib, inspect, json, sys
module, found = importlib.import_module(sys.argv[1]), {}
def visit(prefix, owner):
    for name, value in vars(owner).items():
        if name.startswith("_") and name != "__init__" or getattr(value, "__module__", None) != module.__name__:
            continue
        if isinstance(value, enum.EnumType):
            found.update({f"{name}.{each.name}": each.value for each in value})
        elif inspect.isclass(value):
            found[name] = None
            visit(f"{name}.", value)
        else:
            found[prefix + name] = [each for each in inspect.signature(value).parameters if each != "self"]
visit("", module)
print(json.dumps(found))
"""


def surface(module):
    """For each name of the stand-in, its description and the real library's object."""
    real, done = pytest.importorskip(module), emulated_python("-c", _SURFACE, module)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    return {path: (ours, functools.reduce(getattr, path.split("."), real)) for path, ours in found.items()}


def test_the_stand_in_has_the_parameters_and_constants_of_cublas():
    found = surface("nvmath.bindings.cublas")
    assert {"gemm_strided_batched_ex", "ComputeType.COMPUTE_32F"} <= found.keys()
    for path, (ours, real) in found.items():
        assert ours is None or ours == (parameters_of(real) if callable(real) else real), path


def test_the_numbers_of_the_data_types_are_cudas():
    types = pytest.importorskip("nvmath").CudaDataType
    assert {dtype.value: types(number).name for dtype, number in cublas.DATA_TYPES.items()} == {
        "float16": "CUDA_R_16F",
        "bfloat16": "CUDA_R_16BF",
        "float32": "CUDA_R_32F",
        "float64": "CUDA_R_64F",
    }
    assert issubclass(load_cublas().cuBLASError, Exception)


def test_the_stand_in_has_the_names_and_parameters_of_cudnns_frontend():
    found = surface("cudnn")
    assert {"pygraph.execute", "pygraph.conv_wgrad", "numerical_note.TENSOR_CORE"} <= found.keys()
    for path, (ours, real) in found.items():
        if ours and isinstance(ours, list) and ".conv_" not in path:
            assert parameters_of(real)[: len(ours)] == ours, path
            required = [each for each in inspect.signature(real).parameters.values() if each.default is each.empty]
            assert {each.name for each in required} <= {*ours, "self", "args", "kwargs"}, path


@pytest.mark.parametrize("dtype", cudnn.DATA_TYPES)
@pytest.mark.parametrize(("form", "order"), [("forward", "xwy"), ("data", "ywx"), ("filter", "xyw")])
def test_the_real_frontend_takes_each_convolution(form, order, dtype):
    pytest.importorskip("cudnn")
    sizes = {"x": (2, 4, 8, 6), "w": (6, 2, 3, 3), "y": (2, 6, 4, 3)}
    strides = {"x": [192, 1, 24, 4], "w": [18, 1, 6, 2], "y": [72, 1, 18, 6]}
    conv = Conv(form, *sizes.values(), (1, 0), (1, 1), (2, 2), (1, 1), True, dtype, False, 1 << 22)
    graph, tensors = cudnn.describe(conv, None)
    assert [(tuple(each.get_dim()), each.get_stride()) for each in tensors] == [(sizes[n], strides[n]) for n in order]
    (node,) = graph.nodes
    assert node.params == {"pre_padding": [1, 0], "post_padding": [1, 1], "stride": [2, 2], "dilation": [1, 1]}
    types = load_cudnn().data_type
    assert node.compute_data_type == (types.DOUBLE if dtype is DType.FLOAT64 else types.FLOAT)


def test_the_cuda_runtime_is_loaded_before_the_frontend_looks_for_it(monkeypatch):
    pathfinder, loaded = pytest.importorskip("cuda.pathfinder"), []
    monkeypatch.setattr(pathfinder, "load_nvidia_dynamic_lib", loaded.append)
    monkeypatch.setattr(pytest.importorskip("cudnn"), "create_handle", loaded.copy)
    assert cudnn._handle.__wrapped__() == ["cudart"]
    assert "cudart" in pathfinder.SUPPORTED_NVIDIA_LIBNAMES


def test_cupy_has_the_attributes_that_no_signature_shows():
    cuda = pytest.importorskip("cupy").cuda
    assert hasattr(cuda.function.Function, "ptr") and hasattr(cuda.PinnedMemoryPointer, "ptr")
    assert hasattr(cuda.Stream, "__cuda_stream__")
    assert all(issubclass(each, RuntimeError) for each in (cuda.runtime.CUDARuntimeError, cuda.driver.CUDADriverError))
    assert issubclass(cuda.memory.OutOfMemoryError, MemoryError)
    assert re.match(r"Module\.load\(self, bytes cubin\)", cuda.function.Module.load.__doc__)


@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)])
@pytest.mark.parametrize("dtype", DType)
def test_cupy_sees_bytes_as_a_tensor_of_any_type(dtype, shape):
    cupy = pytest.importorskip("cupy")
    pointer = cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(4096, 128, None, 0), 0)  # never read
    tensor = TensorType(shape, dtype).view(cupy.ndarray((128,), "uint8", pointer)[64:])
    assert TensorType.of(tensor) == TensorType(shape, dtype) and tensor.flags.c_contiguous
    assert tensor.data.ptr == 4096 + 64 or not tensor.size
