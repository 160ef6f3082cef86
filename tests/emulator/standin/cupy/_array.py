"""Arrays on the device, and DLPack."""

import ctypes
import math

import numpy as np

from cupy import _context
from cupy.cuda import Device, Event, MemoryPointer, UnownedMemory, alloc, get_current_stream, runtime

_CPU, _CUDA = 1, 2  # DLPack's devices
_UINT, _BFLOAT = 1, 4  # and its kinds of number


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
    )


_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Bytes:
    """What NumPy needs to see device memory."""

    def __init__(self, ptr, size, owner):
        self.owner = owner
        self.__array_interface__ = {"data": (ptr or 512, False), "shape": (size,), "typestr": "|u1", "version": 3}


class ndarray:
    def __init__(self, shape, dtype=float, memptr=None, strides=None, order="C"):
        self.shape = tuple(map(int, shape)) if np.iterable(shape) else (int(shape),)
        self.dtype = np.dtype(dtype)
        self.ndim, self.size, self.itemsize = len(self.shape), math.prod(self.shape), self.dtype.itemsize
        self.nbytes = self.size * self.itemsize
        if memptr is not None and not isinstance(memptr, MemoryPointer):
            raise TypeError(f"Argument 'memptr' has incorrect type ({type(memptr).__name__})")
        self.data, self.base = alloc(self.nbytes) if memptr is None else memptr, None
        self.strides = tuple(strides or self._seen(None, None, order).strides)
        self.flags, self.device = self._seen(None, self.strides).flags, Device(0)

    def _seen(self, owner, strides, order="C"):
        """With no owner, work that waits in a stream does not keep the memory alive, as on a GPU."""
        if strides is None:
            return np.ndarray(
                self.shape, self.dtype, np.asarray(_Bytes(self.data.ptr, self.nbytes, owner)), order=order
            )
        raw = np.asarray(_Bytes(self.data.ptr, self.itemsize, owner)).view(self.dtype)
        memory = np.lib.stride_tricks.as_strided(raw.view(f"V{self.itemsize}"), self.shape, strides)
        return memory.view(self.dtype)

    @property
    def _host(self):
        return self._seen(None, self.strides)

    def _viewed(self, view):
        offset = view.__array_interface__["data"][0] - self.data.ptr if view.size else 0
        result = ndarray(view.shape, view.dtype, self.data + offset, view.strides)
        result.base = self if self.base is None else self.base
        return result

    def __array__(self, dtype=None, copy=None):
        raise TypeError(
            "Implicit conversion to a NumPy array is not allowed. "
            "Please use `.get()` to construct a NumPy array explicitly."
        )

    def __len__(self):
        return len(self._host)

    def __getitem__(self, key):
        key = key if isinstance(key, tuple) else (key,)
        return self._viewed(self._host[key if ... in key else (*key, ...)])

    def __setitem__(self, key, value):
        if np.isscalar(value):
            self[key].fill(value)
        else:
            copyto(self[key], value, casting="unsafe")

    def view(self, dtype=None, type=None):
        return self._viewed(self._host.view(dtype or self.dtype))

    def reshape(self, *shape, order="C", copy=None):
        dense = ascontiguousarray(self)
        return dense._viewed(dense._host.reshape(*shape, order=order))

    def transpose(self, *axes):
        return self._viewed(self._host.transpose(*axes))

    T = property(transpose)

    def fill(self, value):
        view = self._host
        _context.queue(get_current_stream().ptr).add(lambda: view.fill(value))

    def astype(self, dtype, order="K", casting=None, subok=None, copy=True):
        if not copy and self.dtype == dtype and (order != "C" or self.flags.c_contiguous):
            return self
        result = ndarray(self.shape, dtype)
        copyto(result, self, casting="unsafe")
        return result

    def copy(self, order="C"):
        return self.astype(self.dtype)

    def get(self, stream=None, order="C", out=None, blocking=True):
        stream = stream or get_current_stream()
        if stream.is_capturing():
            raise RuntimeError("the current stream is capturing, so D2H transfers are disallowed")
        out = np.empty(self.shape, self.dtype) if out is None else out
        self._require_alike(out)
        view = self._host
        _context.counts["to host"] += 1
        _context.queue(stream.ptr).add(lambda: np.copyto(out, view))
        if blocking:
            stream.synchronize()
        return out

    def set(self, arr, stream=None):
        self._require_alike(arr)
        if not self.flags.c_contiguous:
            raise RuntimeError("Cannot set to non-contiguous array")
        dense = np.ascontiguousarray(arr)
        self.data.copy_from_host_async(dense.ctypes.data, self.nbytes, stream)

    def _require_alike(self, host):
        if not isinstance(host, np.ndarray):
            raise TypeError("Only numpy.ndarray can be copied to or from a cupy.ndarray")
        if host.dtype != self.dtype:
            raise TypeError(f"{host.dtype} array cannot be copied to or from {self.dtype} array")
        if host.shape != self.shape:
            raise ValueError(f"Shape mismatch. Expected shape: {self.shape}, actual shape: {host.shape}")

    def min(self, axis=None, out=None, keepdims=False):
        return asarray(self.get().min())

    def max(self, axis=None, out=None, keepdims=False):
        return asarray(self.get().max())

    def item(self):
        return self.get().item()

    def __dlpack_device__(self):
        return _CUDA, 0

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        """NumPy's own capsule, relabelled. The consumer's stream waits for the current one."""
        if stream is not None and not (isinstance(stream, int) and stream >= -1):
            raise ValueError(f"On CUDA, the valid stream for the DLPack protocol is -1, 1, 2, or larger, not {stream}")
        if stream != -1 and _context.queue(stream or 0) is not _context.queue(get_current_stream().ptr):
            event = Event()
            event.record()
            runtime.streamWaitEvent(stream or 0, event.ptr)
        view, is_bfloat = self._seen(self, self.strides), self.dtype.name == "bfloat16"
        capsule = (view.view(np.uint16) if is_bfloat else view).__dlpack__()
        tensor = _Tensor.from_address(_capsule_pointer(capsule, b"dltensor"))
        tensor.device, tensor.code = _CUDA, _BFLOAT if is_bfloat else tensor.code
        return capsule


class _Producer:
    def __init__(self, capsule):
        self.capsule = capsule

    def __dlpack__(self, **_):
        return self.capsule


def from_dlpack(array, *, device=None, copy=None):
    if array.__dlpack_device__()[0] != _CUDA:
        raise TypeError("CPU arrays cannot be directly imported to CuPy. Use `cupy.array(numpy.from_dlpack(input))`.")
    capsule = array.__dlpack__(stream=get_current_stream().ptr or 1)
    tensor = _Tensor.from_address(_capsule_pointer(capsule, b"dltensor"))
    is_bfloat = tensor.code == _BFLOAT
    tensor.device, tensor.code = _CPU, _UINT if is_bfloat else tensor.code
    view = np.from_dlpack(_Producer(capsule))
    memory = UnownedMemory(view.__array_interface__["data"][0] if view.size else 0, view.nbytes, view)
    result = ndarray(view.shape, "bfloat16" if is_bfloat else view.dtype, MemoryPointer(memory, 0), view.strides)
    return result.copy() if copy else result


def copyto(dst, src, casting="same_kind", where=None):
    if not (isinstance(dst, ndarray) and isinstance(src, ndarray)):
        raise TypeError(f"Unsupported type {type(src)}")
    if not np.can_cast(src.dtype, dst.dtype, casting):
        raise TypeError(f"Cannot cast {src.dtype} to {dst.dtype} in {casting} casting mode")
    to, values = dst._host, np.broadcast_to(src._host, dst.shape)
    _context.queue(get_current_stream().ptr).add(lambda: np.copyto(to, values, casting))


def empty(shape, dtype=float, order="C"):
    return ndarray(shape, dtype, order=order)


def full(shape, fill_value, dtype=None, order="C"):
    result = ndarray(shape, dtype or np.asarray(fill_value).dtype, order=order)
    result.fill(fill_value)
    return result


def zeros(shape, dtype=float, order="C"):
    return full(shape, 0, dtype, order)


def asarray(a, dtype=None, order=None, *, copy=None, blocking=False):
    if isinstance(a, ndarray):
        return a.astype(dtype or a.dtype, order or "K", copy=bool(copy))
    host = np.asarray(a, dtype)
    result = ndarray(host.shape, host.dtype)
    result.set(host)
    return result


def array(obj, dtype=None, copy=True, order="K", subok=False, ndmin=0, *, blocking=False):
    return asarray(obj, dtype, order, copy=copy)


def ascontiguousarray(a, dtype=None):
    if not isinstance(a, ndarray):
        raise TypeError(f"Argument 'a' has incorrect type ({type(a).__name__})")
    return a.astype(dtype or a.dtype, "C", copy=False)


def asnumpy(a, stream=None, order="C", out=None, *, blocking=True):
    return a.get(stream, order, out, blocking) if isinstance(a, ndarray) else np.asarray(a, order=order)
