"""The `bench` command, and the other engines that it times. Each is held to float32 and to the same threads."""

from __future__ import annotations

import dataclasses
import functools
import importlib
import os
import statistics
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeAlias

import click
import numpy as np

from pipeline.cli.inputs import blaming_made_up, input_flags, load_saved
from pipeline.cli.options import (
    input_option,
    json_option,
    log_option,
    max_error_option,
    model_options,
    read_inputs,
    samples_option,
    say_if_untuned,
    strict_option,
    user_path,
)
from pipeline.cli.output import complain, ms, print_json, print_table, printable
from pipeline.cli.streams import Stream, saved_call, saved_stream, stream_of
from pipeline.compiling.computation import compile
from pipeline.compiling.coverage import is_tuned_only_open
from pipeline.compiling.profile import Profile, profile
from pipeline.export.bundle import Precision
from pipeline.export.container import is_saved
from pipeline.serving.loaded import SavedModel
from stages.create.demand import Demand
from stages.create.frontends import open_model
from stages.create.frontends.paddle import is_paddle
from stages.create.passes import Passes
from stages.create.stage import graph_of_one_size
from stages.errors import JobError, PipelineError, quoted
from stages.ir.dtypes import Array
from stages.ir.shapes import Dims, Shapes, has_ranges
from stages.ir.steering import is_random, steering_inputs
from stages.ir.target import Target, thread_count
from stages.run.random_inputs import fill_arguments
from store.samples import paired_ratio

_PAUSE_SECONDS = 0.1  # between engines, for the threads of the last one to stop spinning
_BLOCK_SECONDS = 0.2
_FEWEST_CALLS = 3
_UNLIKE = "not finite, or other shapes"
Engine: TypeAlias = Callable[[Mapping[str, Array]], Mapping[str, Array]]  # runs the model once


@click.command("bench")
@click.argument("model", type=user_path)
@log_option
@strict_option
@max_error_option()
@click.option("--against", default="", metavar="onnxruntime,openvino", help="Other engines to time beside Tuneline.")
@click.option(
    "--blocks", type=click.IntRange(1), metavar="N", default=12, show_default=True, help="Turns that each engine gets."
)
@click.option("--profile", "profiled", is_flag=True, help="Also show where the time goes, task by task.")
@input_option
@samples_option
@model_options
@json_option
def command(
    model: str,
    log: str | None,
    strict: bool,
    max_error: float | None,
    against: str,
    blocks: int,
    profiled: bool,
    inputs: Sequence[str],
    samples: Stream | None,
    target: str,
    threads: int | None,
    shapes: Shapes,
    dims: Dims,
    outputs: Sequence[str] | None,
    params_combined: bool | None,
    as_json: bool,
    **passes: Any,
) -> None:
    """Time MODEL, alone or beside other engines. With --log, the untuned model is timed too.

    With a range of sizes or with --samples, each turn runs a stream of inputs, each of them once.
    """
    given, is_stream = read_inputs(inputs), samples is not None or has_ranges(shapes, dims)
    if is_saved(model):
        saved = load_saved(model, threads)
        if samples is not None:
            stream = [given | each for each in samples]
        elif is_stream:
            stream = saved_stream(saved, shapes, dims, given)
        else:
            stream = [saved_call(saved, shapes, dims, given)]
        with blaming_made_up([name for name in saved.inputs if samples is None and name not in given]):
            _bench_saved(saved, stream, blocks, as_json)
        return
    machine, peers = Target.parse(target, threads), _peers(against)
    blueprint = open_model(model, outputs, params_combined)
    if peers and outputs:
        raise PipelineError("other engines would run the whole model. Leave out --outputs or --against.")
    if peers and (is_paddle(model) or not os.path.isfile(model)):
        raise PipelineError("other engines need an ONNX file. Name one, or leave out --against.")
    ours = functools.partial(compile, target=target, threads=threads, seed=0, **passes)
    if is_stream:
        stream = stream_of(Demand(blueprint, shapes, dims, given, samples))
        ours = functools.partial(ours, blueprint, shapes=shapes, dims=dims, cache_size=len(stream))
    else:
        graph = graph_of_one_size(blueprint, given, shapes, dims, not target.startswith("cuda"))
        stream = [fill_arguments(graph, 0, {name: given[name] for name in graph.inputs if name in given})]
        if is_tuned_only_open(log, blueprint, shapes, dims, graph, Passes(**passes), machine, max_error is not None):
            stream, ours = [given | stream[0]], functools.partial(ours, blueprint, shapes=shapes, dims=dims)
        else:
            ours = functools.partial(ours, graph)
    given, *stream = map(_owned, (given, *stream))
    compiled = ours(log=log, strict=strict, max_error=max_error)
    engines: dict[str, Engine] = {"tuneline": compiled.run} | ({"untuned": ours().run} if log else {})
    say_if_untuned(log)
    graphs = [each.plan.graph for each in compiled._specialisations.held()]
    steering = dict.fromkeys(name for graph in graphs for name in steering_inputs(graph))
    seeded = [name for name in steering if samples is None and name not in given]
    with blaming_made_up(seeded):
        varies = any(map(is_random, graphs)) and _varies(engines, stream)
        for call in stream if seeded else ():  # before another engine can be blamed
            for engine in engines.values():
                engine(call)
    if seeded:
        complain(f"the model's work depends on values that are seeded data here. Pass {input_flags(seeded)}.", "note")
    for name in peers:
        engines[name] = _peer(name, model, given, stream, thread_count(threads))
    if peers and varies:
        complain("the model draws random numbers, so its outputs cannot be compared with another engine's.", "note")

    results = _compare(engines, stream, blocks, peers if varies else ())
    report: dict[str, Any] = {
        "model": blueprint.name,
        "target": machine.name,
        "tuned": log is not None,
        "calls": len(stream),
        "random": varies,
    }
    report |= {"precision": compiled.precision and vars(compiled.precision), "engines": results}
    if not as_json:
        _print_engines(results, len(stream), peers if varies else ())
        _print_precision(compiled.precision, len(results))
    if profiled:
        engines.clear()
        code = compiled._specialisations
        names = {key: task.name for each in code.open_code for key, task in each.plan.tasks.items()}
        found = profile(list(map(code.for_inputs, stream)), blocks * _BLOCK_SECONDS, names)
        report["profile"] = dataclasses.asdict(found)
        if not as_json:
            _print_profile(found)
    if as_json:
        print_json(report)


def _owned(inputs: Mapping[str, Array]) -> dict[str, Array]:
    """What was read from a file is read-only, and OpenVINO refuses such a scalar."""
    return {name: np.require(array, requirements=["C", "W"]) for name, array in inputs.items()}


def _bench_saved(model: SavedModel, stream: Stream, blocks: int, as_json: bool) -> None:
    results = _compare({"tuneline": model.run}, stream, blocks)
    if as_json:
        tuned = model.tuning["default"] < sum(model.tuning.values())
        about = {"model": model._bundle.name, "target": model.target, "tuned": tuned, "calls": len(stream)}
        print_json(about | {"precision": model.precision and vars(model.precision), "engines": results})
    else:
        _print_engines(results, len(stream))
        _print_precision(model.precision, len(results))


def _peer(name: str, path: str, given: Mapping[str, Array], stream: Stream, threads: int) -> Engine:
    """`given` has the inputs that became constants of our own model."""
    constants = {key: array for key, array in given.items() if key not in stream[0]}
    try:
        engine = PEERS[name](path, [constants | each for each in stream], threads)
        for inputs in stream:
            engine(constants | inputs)
    except Exception as error:
        raise JobError(f"{name} cannot run this model: {error}") from None
    return (lambda inputs: engine({**constants, **inputs})) if constants else engine


def _varies(engines: Mapping[str, Engine], stream: Stream) -> bool:
    """Whether its random numbers reach the outputs. Our engines draw the same ones if they are called equally often."""
    gaps = [_difference(engine(inputs), engine(inputs)) for inputs in stream for engine in engines.values()]
    return any(gap != 0 for gap in gaps)


def _compare(
    engines: Mapping[str, Engine], stream: Stream, blocks: int, incomparable: Collection[str] = ()
) -> dict[str, dict[str, Any]]:
    gaps: dict[str, list[float | None]] = {name: [] for name in engines}
    for inputs in stream:
        outputs = {name: engine(inputs) for name, engine in engines.items()}
        for name, each in outputs.items():
            gaps[name].append(None if name in incomparable else _difference(outputs["tuneline"], each))
    times = _alternate(engines, stream, blocks)
    return {
        name: {
            "ms": statistics.median(times[name]),
            "ratio": paired_ratio(times["tuneline"], times[name]),
            "difference": None if None in gaps[name] else max(gap or 0.0 for gap in gaps[name]),
        }
        for name in engines
    }


def _print_engines(results: Mapping[str, Mapping[str, Any]], calls: int, incomparable: Collection[str] = ()) -> None:
    rows = [
        (
            name,
            ms(each["ms"]),
            f"{each['ratio']:.3f}",
            "-" if name in incomparable else _UNLIKE if gap is None else f"{gap:.1e}",
        )
        for name, each in results.items()
        for gap in [each["difference"]]
    ]
    print_table(["engine", ">ms", ">our time / its", ">output difference"], rows)
    if calls > 1:
        click.echo(f"Times are those of the mean call, in a stream of {calls}.")


def _print_precision(precision: Precision | None, engines: int) -> None:
    if precision:
        click.echo(printable(f"tuneline has {precision}.") + " All others are exact." * (engines > 1))


def _print_profile(found: Profile) -> None:
    peaks = found.peaks
    rates = [f"{peaks.gflops:.0f} GFLOP/s"]
    if any(task.peak_gflops != peaks.gflops for task in found.tasks):
        rates += f"{peaks.int8_gops:.0f} in int8", f"{peaks.int16_gops:.0f} in int16"
    click.echo(f"\nThis machine's peaks: {', '.join(rates)}, and {peaks.gbytes_per_second:.1f} GB/s from memory.")
    rows = [
        (
            *(task.key[:8], task.name, task.count, ms(task.ms), f"{task.share:.1%}"),
            *(f"{task.gflops:.1f}", f"{task.gflops / task.peak_gflops:.0%}"),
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


def _alternate(engines: Mapping[str, Engine], stream: Stream, blocks: int) -> dict[str, list[float]]:
    """For each engine, the ms of a call in each of its blocks."""
    times: dict[str, list[float]] = {name: [] for name in engines}
    for _ in range(blocks):
        for name, engine in engines.items():
            time.sleep(_PAUSE_SECONDS)
            engine(stream[-1])
            times[name].append(_median_ms(engine, stream[0]) if len(stream) == 1 else _mean_ms(engine, stream))
    return times


def _median_ms(engine: Engine, inputs: Mapping[str, Array]) -> float:
    stamps = [time.perf_counter()]
    while len(stamps) <= _FEWEST_CALLS or stamps[-1] - stamps[0] < _BLOCK_SECONDS:
        engine(inputs)
        stamps.append(time.perf_counter())
    return float(np.median(np.diff(stamps))) * 1e3


def _mean_ms(engine: Engine, stream: Stream) -> float:
    start = time.perf_counter()
    for inputs in stream:
        engine(inputs)
    return (time.perf_counter() - start) * 1e3 / len(stream)


def _difference(ours: Mapping[str, Array], theirs: Mapping[str, Array]) -> float | None:
    """The largest in any output, relative to its largest finite value. None if a shape, NaN or infinity differs."""
    largest = 0.0
    for name, array in ours.items():
        a, b = array.astype(np.float64), theirs[name].astype(np.float64)
        if a.shape != b.shape and not a.size == b.size == 1:
            return None
        a, b = a.ravel(), b.ravel()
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


def _onnxruntime(path: str, stream: Stream, threads: int) -> Engine:
    onnxruntime = load_peer("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads, options.log_severity_level = threads, 1, 3
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(names, inputs), strict=True))


def _openvino(path: str, stream: Stream, threads: int) -> Engine:
    core = load_peer("openvino").Core()
    model = core.read_model(path)
    extents = {name: zip(*(each[name].shape for each in stream), strict=True) for name in stream[0]}
    model.reshape({name: [sizes[0] if len({*sizes}) == 1 else -1 for sizes in each] for name, each in extents.items()})
    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    request = core.compile_model(model, "CPU", settings).create_infer_request()

    def run(inputs: Mapping[str, Array]) -> Mapping[str, Array]:
        results = request.infer(dict(inputs), share_inputs=True)
        return {name: array for port, array in results.items() for name in port.get_names()}

    return run


PEERS: Mapping[str, Callable[[str, Stream, int], Engine]] = {
    "onnxruntime": _onnxruntime,
    "openvino": _openvino,
}
