import subprocess
import sys

import pytest

from stages.errors import PipelineError
from stages.host.gpu import find_gpu
from tests.support.small_models import perceptron, saved

_WITHOUT_CUPY = "import sys; sys.modules['cupy'] = None; from pipeline.cli import main; sys.exit(main())"


def python(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)


def test_the_cpu_target_imports_no_cuda_library():
    script = """
import sys, pipeline
b = pipeline.NetBuilder()
b.matmul(x := b.input("x", (2, 2)), x)
pipeline.compile(b).run({"x": [[1, 2], [3, 4]]}), pipeline.Tuner, pipeline.Scope().set("x", 1.0)
assert not {"cupy", "cudnn", "nvmath", "cuda.bindings"} & sys.modules.keys()
"""
    assert (done := python("-c", script)).returncode == 0, done.stderr


@pytest.mark.slow
def test_with_no_cupy_a_command_gives_one_message_and_leaves_no_log(tmp_path):
    net, log = saved(perceptron(), tmp_path / "net.onnx"), tmp_path / "tuning.db"
    done = python("-c", _WITHOUT_CUPY, "run", net, "--target", "cuda", "--log", log)
    assert done.returncode == 2 and not log.exists()
    assert "needs CuPy" in done.stderr and "cuda12" in done.stderr and "Traceback" not in done.stderr
    assert "__global__" in python("-c", _WITHOUT_CUPY, "inspect", net, "--code", "--target", "cuda:sm_90").stdout


def test_the_real_cupy_with_no_driver_gives_one_message():
    if pytest.importorskip("cupy").cuda.runtime.driverGetVersion():
        pytest.skip("this machine has a driver")
    with pytest.raises(PipelineError, match="there is no driver"):
        find_gpu()
