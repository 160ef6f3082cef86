"""Using a model's C library: from a C program, or through ctypes as docs/c-library.md describes it."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
OK, BAD_ARGUMENT, OUT_OF_MEMORY, UNSUPPORTED_PROCESSOR, INDEX_OUT_OF_RANGE, BAD_SIZES, BAD_DATA = range(7)
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = dict(enumerate(["float16", "bfloat16", "float32", "float64", *INTEGERS, "bool"], 1))

# A loop that keeps x and its doublings, a branch between a count up to `length` and -x, and noise.
STEERED = """steered (float[n] x, int64 turns, int64 length) => (float[?] all, float[?] picked, float[n] noise)
        <float nothing = {0}, int64 zero = {0}, int64 one = {1}> {
    last, all = Loop(turns, "", x, x) <body = b (int64 turn, bool goes, float[?] now, float[?] kept)
            => (bool more, float[?] twice, float[?] longer) {
        more = Identity(goes)
        twice = Add(now, now)
        longer = Concat<axis = 0>(kept, twice)
    }>
    sum = ReduceSum<keepdims = 0>(x)
    counts = Greater(sum, nothing)
    picked = If(counts) <
        then_branch = t () => (float[?] counted) { whole = Range(zero, length, one) counted = Cast<to = 1>(whole) },
        else_branch = e () => (float[?] negated) { negated = Neg(x) }>
    noise = RandomUniformLike(x)
}"""


def program(source, folder, *options, compiler="cc"):
    """A C file as a program in `folder`, which finds headers and libraries there."""
    command = [compiler, "-std=c99", *STRICT, "-pthread", "-I.", source, *options, "-Wl,-rpath,$ORIGIN"]
    subprocess.run([*command, "-o", source.stem], cwd=folder, check=True)
    return folder / source.stem


class Tensor(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("dtype", ctypes.c_int),
        ("rank", ctypes.c_int),
        ("sizes", ctypes.POINTER(ctypes.c_int64)),
        ("elements", ctypes.c_size_t),
        ("bytes", ctypes.c_size_t),
        ("value", ctypes.c_void_p),
    )

    @property
    def shape(self):
        return tuple(self.sizes[axis] for axis in range(self.rank))


class Shape(ctypes.Structure):
    _fields_ = (
        ("rank", ctypes.c_int),
        ("sizes", ctypes.c_int64 * 8),
        ("elements", ctypes.c_size_t),
        ("bytes", ctypes.c_size_t),
    )


class Result(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("shape", Shape))

    def copy(self, dtype):
        array = np.frombuffer(ctypes.string_at(self.data, self.shape.bytes), dtype)
        assert self.data and array.size == self.shape.elements
        return array.reshape(self.shape.sizes[: self.shape.rank])


def counted(sizes):
    return (ctypes.c_int64 * len(sizes))(*sizes), ctypes.c_size_t(len(sizes))


def pointers(buffers):
    """Of arrays; None and addresses stay as they are."""
    return (ctypes.c_void_p * len(buffers))(
        *(each.ctypes.data if hasattr(each, "ctypes") else each for each in buffers)
    )


class Library:
    """One model of a library. Each call of its functions gives the status and the message."""

    def __init__(self, path, prefix=None, threads=0):
        self._library, self._prefix = ctypes.CDLL(Path(path).absolute()), prefix or Path(path).stem
        self.model = ctypes.c_void_p()
        assert self.call("create", ctypes.byref(self.model), threads) == (OK, "")

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.function("destroy")(self.model)

    def function(self, name):
        return getattr(self._library, f"{self._prefix}_{name}")

    def call(self, name, *arguments):
        message = ctypes.c_char_p()
        return self.function(name)(*arguments, ctypes.byref(message)), message.value.decode()

    def tensors(self, kind, variant=0):
        """With None for the variant, as they are declared."""
        function, found = self.function(f"declared_{kind}" if variant is None else kind), []
        function.restype = ctypes.POINTER(Tensor)
        while tensor := function(*[variant] * (variant is not None), len(found)):
            found.append(tensor.contents)
        return found

    def find_variant(self, *sizes):
        return self.function("find_variant")(*counted(sizes))

    def run_into(self, inputs, outputs, variant=0):
        return self.call("run", self.model, variant, pointers(inputs), pointers(outputs))

    def run(self, *inputs, variant=0):
        outputs = [np.empty(each.shape, DTYPES[each.dtype]) for each in self.tensors("output", variant)]
        assert self.run_into(inputs, outputs, variant) == (OK, "")
        return outputs

    def output_shapes(self, sizes, inputs=None):
        """Those follow the status and the message."""
        shapes = (Shape * len(self.tensors("output", None)))()
        return *self.call("output_shapes", self.model, *counted(sizes), inputs and pointers(inputs), shapes), shapes

    def run_sized_into(self, sizes, inputs, outputs):
        return self.call("run_sized", self.model, *counted(sizes), pointers(inputs), pointers(outputs))

    def run_sized(self, *inputs):
        """What is empty is passed as NULL."""
        sizes = [size for each in inputs for size in each.shape]
        status, message, shapes = self.output_shapes(sizes, inputs)
        assert (status, message) == (OK, "")
        dtypes = [DTYPES[each.dtype] for each in self.tensors("output", None)]
        outputs = [np.empty(each.sizes[: each.rank], dtype) for each, dtype in zip(shapes, dtypes, strict=True)]
        assert [(each.elements, each.bytes) for each in shapes] == [(each.size, each.nbytes) for each in outputs]
        buffers = ([each if each.size else None for each in side] for side in (inputs, outputs))
        assert self.run_sized_into(sizes, *buffers) == (OK, "")
        return outputs

    def try_alloc(self, *inputs):
        """The outputs by name follow the status and the message."""
        tensors, sizes = self.tensors("output", None), [size for each in inputs for size in each.shape]
        ctypes.memset(results := (Result * len(tensors))(), 1, ctypes.sizeof(results))
        buffers = pointers([each if each.size else None for each in inputs])
        status, message = self.call("run_alloc", self.model, *counted(sizes), buffers, results)
        outputs = {}
        if status == OK:
            outputs = {x.name.decode(): each.copy(DTYPES[x.dtype]) for x, each in zip(tensors, results, strict=True)}
            self.function("free_results")(results)
        assert not any(bytes(results))
        return status, message, outputs

    def run_alloc(self, *inputs):
        status, message, outputs = self.try_alloc(*inputs)
        assert (status, message) == (OK, "")
        return outputs
