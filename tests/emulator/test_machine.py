"""The emulator itself, on kernels written by hand: it does what the hardware does, and catches what it must."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import stages.build
from tests.emulator.jobs import Job, KernelError, run_jobs
from tests.support.kernels import normal

PRELUDE = (Path(stages.build.__file__).parent / "cuda" / "prelude.cuh").read_text()


def run(body, x, y, blocks=1, threads=64, shared_bytes=256):
    source = f"""{PRELUDE}
    extern "C" __global__ void __launch_bounds__(64) kernel(float* x, float* y) {{
      int t = threadIdx.x, i = blockIdx.x * {threads} + t;
      float* s = (float*)block_memory();
      {body}
    }}"""
    job = Job()
    job.launch(source, "kernel", blocks, threads, shared_bytes, [job.buffer(x), job.poisoned(y.shape, y.dtype)])
    return run_jobs([job])[0][1]


@pytest.mark.slow
def test_barriers_and_shuffles_move_values_between_threads():
    x = normal(2, 64)
    body = "s[t] = x[i]; __syncthreads(); y[i] = __shfl_xor_sync(0xffffffff, (double)s[63 - t], 5);"
    np.testing.assert_array_equal(run(body, x, x, blocks=2), x[:, 63 - (np.arange(64) ^ 5)])


def test_each_block_starts_with_poison_in_shared_memory():
    assert np.isnan(run("y[i] = s[t]; s[t] = 1;", normal(128), normal(128), blocks=2)).all()


@pytest.mark.parametrize(
    ("body", "report"),
    [
        ("s[t] = x[t];\n y[t] = s[t % 32];", "race"),
        ("s[t] = x[t]; __syncthreads(); y[t] = s[t ^ 32]; s[t] = 0;", "race"),
        ("if (t < 32) __syncthreads();", "diverge"),
        ("if (t < 32) __syncthreads();\n else __syncthreads();", "diverge"),
        ("if (t != 7) y[t] = __shfl_xor_sync(0xffffffff, x[t], 1);", "diverge"),
        ("y[t] = x[t + 1];", "AddressSanitizer"),
        ("y[t] = x[t - 100000];", "AddressSanitizer"),
        ("s[t + 1] = 0;", "AddressSanitizer"),
        ("x[t] = 0;", "AddressSanitizer"),
        ("Vector<float, 4> v = *(Vector<float, 4>*)(x + 2); y[t] = v.lane[0];", "misaligned"),
        ("*(Vector<float, 2>*)(y + 1) = Vector<float, 2>{};", "misaligned"),
        ("float tile[4] = {}; y[t] = tile[t % 5];", "out of bounds"),
        ("y[t] = t * 0x7000000;", "overflow"),
        ("u32 a, b, c, d; load_matrices(a, b, c, d, s + 2);", "ldmatrix"),
        ("u32 a, b, c, d; load_matrices(a, b, c, d, x);", "ldmatrix"),
    ],
)
def test_a_faulty_kernel_is_reported(body, report):
    with pytest.raises(KernelError, match=report):
        run(body, normal(64), normal(64))


def test_conversions_round_as_the_instructions_do():
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    wide = halves.astype(np.float32)
    np.testing.assert_array_equal(run("y[i] = from_float16(((u16*)x)[i]);", halves, wide, blocks=1024), wide)
    with np.errstate(all="ignore"):
        x = np.concatenate([wide, (wide + np.roll(wide, 1)) / 2, wide * np.float32(1.0003)])
        expected = x.astype(np.float16)
    np.testing.assert_array_equal(run("((u16*)y)[i] = to_float16(x[i]);", x, expected, blocks=3072), expected)
    x = np.resize(np.float32([1 + 2**-11, -1 - 2**-11, 1 + 2**-12, np.inf]), 64)
    assert list(run("((u32*)y)[i] = to_tf32(x[i]);", x, x)[:4]) == [1 + 2**-10, -1 - 2**-10, 1, np.inf]


@pytest.mark.parametrize(
    ("form", "dtype", "transposed"),
    [("float16", np.float16, True), ("bfloat16", ml_dtypes.bfloat16, False), ("tf32", np.float32, False)],
)
def test_the_usual_loads_and_one_mma_multiply_two_matrices(form, dtype, transposed):
    """Rows of 32 bytes for A. B has one for each column, or for .trans a row of 16 bytes for each step in depth."""
    depth, random = 32 // np.dtype(dtype).itemsize, np.random.default_rng(0)
    a, b = random.integers(-9, 9, (16, depth)), random.integers(-9, 9, (depth, 8))
    load, row = ("_transposed", "t % 16 * 4") if transposed else ("", "t % 8 * 8 + t / 8 % 2 * 4")
    body = f"""for (int k = t; k < 192; k += 32) s[k] = x[k];
      __syncthreads();
      u32 a0, a1, a2, a3, b0, b1, c;
      load_matrices(a0, a1, a2, a3, s + t % 16 * 8 + t / 16 * 4);
      load_matrices{load}(b0, b1, c, c, s + 128 + {row});
      float* at = y + t / 4 * 8 + t % 4 * 2;
      at[0] = at[1] = at[64] = at[65] = 1;
      mma_{form}(at[0], at[1], at[64], at[65], a0, a1, a2, a3, b0, b1);"""
    x = np.concatenate([a.ravel(), (b if transposed else b.T).ravel()]).astype(dtype)
    np.testing.assert_array_equal(run(body, x, normal(16, 8), threads=32, shared_bytes=768), a @ b + 1)
