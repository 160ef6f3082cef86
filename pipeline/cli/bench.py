"""The `bench` command, and the other engines that it times. Each is held to float32 and to the same threads."""

from __future__ import annotations

import dataclasses
import functools
import importlib
import os
import statistics
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import click
import numpy as np

from pipeline.cli.inputs import load_with_inputs
from pipeline.cli.options import (
    input_option,
    json_option,
    log_option,
    model_options,
    read_inputs,
    say_if_untuned,
    strict_option,
    user_path,
)
from pipeline.cli.output import ms, print_json, print_table
from pipeline.compiling.compiler import Compiler
from pipeline.compiling.computation import compile
from pipeline.compiling.profile import Profile, profile
from pipeline.export.container import is_saved
from pipeline.serving.loaded import SavedModel
from stages.create.frontends import graph_for
from stages.create.frontends.paddle import is_paddle
from stages.create.passes import Passes
from stages.errors import JobError, PipelineError, TuningWarning, quoted
from stages.ir.dtypes import Array
from stages.ir.target import Target, thread_count
from stages.run.random_inputs import fill_arguments
from store.samples import paired_ratio

_PAUSE_SECONDS = 0.1  # between engines, for the threads of the last one to stop spinning
_BLOCK_SECONDS = 0.2
_FEWEST_CALLS = 3
Engine: TypeAlias = Callable[[], Mapping[str, Array]]  # runs the model once


@click.command("bench")
@click.argument("model", type=user_path)
@log_option
@strict_option
@click.option("--against", default="", metavar="onnxruntime,openvino", help="Other engines to time beside Tuneline.")
@click.option(
    "--blocks", type=click.IntRange(1), metavar="N", default=12, show_default=True, help="Turns that each engine gets."
)
@click.option("--profile", "profiled", is_flag=True, help="Also show where the time goes, task by task.")
@input_option
@model_options
@json_option
def command(
    model: str,
    log: str | None,
    strict: bool,
    against: str,
    blocks: int,
    profiled: bool,
    inputs: Sequence[str],
    target: str,
    threads: int | None,
    shapes: Mapping[str, Sequence[int]],
    dims: Mapping[str, int],
    outputs: Sequence[str] | None,
    params_combined: bool | None,
    as_json: bool,
    **passes: Any,
) -> None:
    """Time MODEL, alone or beside other engines. With --log, the untuned model is timed too."""
    given = read_inputs(inputs)
    if is_saved(model):
        _bench_saved(*load_with_inputs(model, threads, given, shapes, dims), blocks, as_json)
        return
    machine, peers = Target.parse(target, threads), _peers(against)
    graph = graph_for(model, given, shapes, dims, outputs, params_combined)
    if peers and outputs:
        raise PipelineError("other engines would run the whole model. Leave out --outputs or --against.")
    if peers and (is_paddle(model) or not os.path.isfile(model)):
        raise PipelineError("other engines need an ONNX file. Name one, or leave out --against.")
    arrays = fill_arguments(graph, 0, {name: given[name] for name in graph.inputs if name in given})
    ours = functools.partial(compile, graph, target=target, threads=threads, **passes)
    engines: dict[str, Engine] = {"tuneline": functools.partial(ours(log=log, strict=strict).run, arrays)}
    if log:
        engines["untuned"] = functools.partial(ours().run, arrays)
    say_if_untuned(log)
    for name in peers:
        try:
            engines[name] = PEERS[name](model, given | arrays, thread_count(threads))
            engines[name]()
        except Exception as error:
            raise JobError(f"{name} cannot run this model: {error}") from None

    results = _compare(engines, blocks)
    report = {"model": graph.name, "target": machine.name, "tuned": log is not None, "engines": results}
    if not as_json:
        _print_engines(results)
    if profiled:
        engines.clear()
        with warnings.catch_warnings(action="ignore", category=TuningWarning):  # it has been given
            code = Compiler(machine, Passes(**passes), log, strict)(graph)
        found = profile(code, arrays, blocks * _BLOCK_SECONDS)
        report["profile"] = dataclasses.asdict(found)
        if not as_json:
            _print_profile(found)
    if as_json:
        print_json(report)


def _bench_saved(model: SavedModel, arrays: Mapping[str, Array], blocks: int, as_json: bool) -> None:
    results = _compare({"tuneline": functools.partial(model.run, arrays)}, blocks)
    if as_json:
        tuned = model.tuning["default"] < sum(model.tuning.values())
        print_json({"model": model._bundle.name, "target": model.target, "tuned": tuned, "engines": results})
    else:
        _print_engines(results)


def _compare(engines: Mapping[str, Engine], blocks: int) -> dict[str, dict[str, Any]]:
    expected, times = engines["tuneline"](), _alternate(engines, blocks)
    return {
        name: {
            "ms": statistics.median(times[name]),
            "ratio": paired_ratio(times["tuneline"], times[name]),
            "difference": _difference(expected, engine()),
        }
        for name, engine in engines.items()
    }


def _print_engines(results: Mapping[str, Mapping[str, Any]]) -> None:
    rows = [
        (name, ms(each["ms"]), f"{each['ratio']:.3f}", "not finite" if gap is None else f"{gap:.1e}")
        for name, each in results.items()
        for gap in [each["difference"]]
    ]
    print_table(["engine", ">ms", ">our time / its", ">output difference"], rows)


def _print_profile(found: Profile) -> None:
    peaks = found.peaks
    click.echo(
        f"\nThis machine's peaks: {peaks.gflops:.0f} GFLOP/s, and {peaks.gbytes_per_second:.1f} GB/s from memory."
    )
    rows = [
        (
            *(task.key[:8], task.name, task.count, ms(task.ms), f"{task.share:.1%}"),
            *(f"{task.gflops:.1f}", f"{task.gflops / peaks.gflops:.0%}"),
            *(f"{task.gbytes_per_second:.1f}", f"{task.gbytes_per_second / peaks.gbytes_per_second:.0%}"),
            task.schedule,
        )
        for task in found.tasks
    ]
    print_table(
        ["key", "task", ">count", ">ms", ">share", ">GFLOP/s", ">of peak", ">GB/s", ">of peak", "schedule"], rows
    )
    click.echo(
        f"Between tasks: {ms(found.between_ms)} ms of the above, in {found.kernels} barriers. "
        f"A whole call takes {ms(found.outside_ms)} ms more than its tasks."
    )


def _peers(against: str) -> list[str]:
    names = list(dict.fromkeys(name.strip() for name in against.split(",") if name.strip()))
    for name in names:
        if name not in PEERS:
            raise PipelineError(f"unknown engine {quoted(name)}. Choose from: {', '.join(PEERS)}.")
        load_peer(name)
    return names


def _alternate(engines: Mapping[str, Engine], blocks: int) -> dict[str, list[float]]:
    """For each engine, the median ms of a call in each of its blocks."""
    times: dict[str, list[float]] = {name: [] for name in engines}
    for _ in range(blocks):
        for name, engine in engines.items():
            time.sleep(_PAUSE_SECONDS)
            engine()
            stamps = [time.perf_counter()]
            while len(stamps) <= _FEWEST_CALLS or stamps[-1] - stamps[0] < _BLOCK_SECONDS:
                engine()
                stamps.append(time.perf_counter())
            times[name].append(float(np.median(np.diff(stamps))) * 1e3)
    return times


def _difference(ours: Mapping[str, Array], theirs: Mapping[str, Array]) -> float | None:
    """The largest in any output, relative to its largest finite value. None if a NaN or an infinity differs."""
    largest = 0.0
    for name, array in ours.items():
        a, b = array.astype(np.float64), theirs[name].astype(np.float64)
        finite = np.isfinite(a) & np.isfinite(b)
        if not np.array_equal(a[~finite], b[~finite], equal_nan=True):
            return None
        a, b = a[finite], b[finite]
        largest = max(largest, float(np.abs(a - b).max(initial=0) / (np.abs(b).max(initial=0) or 1)))
    return largest


def load_peer(name: str) -> Any:
    os.environ.update(ORT_DISABLE_TELEMETRY="1", OPENVINO_TELEMETRY_OPTOUT="1")
    try:
        return importlib.import_module(name)
    except ImportError:
        raise PipelineError(f"{name} is not installed. Install it with `pip install {name}`.") from None


def _onnxruntime(path: str, inputs: Mapping[str, Array], threads: int) -> Engine:
    onnxruntime = load_peer("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads, options.log_severity_level = threads, 1, 3
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda: dict(zip(names, session.run(names, inputs), strict=True))


def _openvino(path: str, inputs: Mapping[str, Array], threads: int) -> Engine:
    core = load_peer("openvino").Core()
    model = core.read_model(path)
    model.reshape({name: list(array.shape) for name, array in inputs.items()})
    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    request = core.compile_model(model, "CPU", settings).create_infer_request()

    def run() -> Mapping[str, Array]:
        results = request.infer(dict(inputs), share_inputs=True)
        return {name: array for port, array in results.items() for name in port.get_names()}

    return run


PEERS: Mapping[str, Callable[[str, Mapping[str, Array], int], Engine]] = {
    "onnxruntime": _onnxruntime,
    "openvino": _openvino,
}
