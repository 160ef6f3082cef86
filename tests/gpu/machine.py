"""Print what this machine has and lacks, and run one kernel on its GPU."""

import importlib.metadata
import os
import platform
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

_OTHERS = ("cuda-bindings", "nvmath-python", "nvidia-cudnn-frontend", "onnxruntime", "pytest", "torch", "transformers")


def version_of(name):
    try:
        return importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        return None


def packages(requirements):
    """Where the project is not installed, nothing else holds them to its requirements."""
    for each in map(Requirement, requirements):
        if not (version := version_of(each.name)):
            yield f"no {each.name}"
        else:
            fits = each.specifier.contains(version, prereleases=True)
            yield f"{each.name} {version}" + ("" if fits else f" (NOT {each.specifier})")


def main():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    print(f"| Python {platform.python_version()} on {len(os.sched_getaffinity(0))} processors")
    for requirements in (project["dependencies"], _OTHERS):
        print("| " + ", ".join(packages(requirements)))

    # Only now, so that the lines above can explain an import that fails.
    import pipeline
    from stages.host.gpu import LIBRARIES, find_gpu, load_cupy

    cupy, gpu = load_cupy(), find_gpu()
    driver, nvrtc = cupy.cuda.runtime.driverGetVersion(), cupy.cuda.nvrtc.getVersion()
    print(f"| {gpu}, driver {driver}, CuPy {cupy.__version__}, NVRTC {nvrtc}")
    b = pipeline.NetBuilder()
    model = pipeline.compile(b.build({"y": b.relu(b.input("x", (2,)))}), target="cuda")
    for way in ("launched", "replayed"):
        assert (y := model.run({"x": [-1.0, 2.0]})["y"].tolist()) == [0, 2], y
        print(f"passed one kernel, {way}")
    for library, version in LIBRARIES.items():
        try:
            print(f"| {library} {version()}")
        except Exception as error:
            print(f"skipped {library}: {type(error).__name__}: {error}")


if __name__ == "__main__":
    main()
