"""Many calls of one model: read from a folder of samples, or made up for ranges of sizes."""

from __future__ import annotations

import random
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypeAlias

from pipeline.cli.inputs import made_up, read_arrays
from pipeline.serving.loaded import SavedModel
from stages.create.demand import Demand, Sample, draws
from stages.create.stage import cannot_stay_open
from stages.errors import PipelineError, quoted
from stages.host.system import require_memory
from stages.ir.dtypes import Array
from stages.ir.graph import Graph, Shape
from stages.ir.shapes import Dims, Shapes, has_ranges, narrow_shapes, ranges_of
from stages.ir.sizes import SizeNeededError, by_number
from stages.ir.workload import Case
from stages.run.random_inputs import fill_arguments

Stream: TypeAlias = list[dict[str, Array]]


def read_samples(folder: str) -> Stream:
    """In the order of their files' names. Hidden files are passed over: macOS leaves one beside each that it copies."""
    try:
        paths = sorted(path for path in Path(folder).iterdir() if path.suffix == ".npz" and path.name[0] != ".")
    except OSError as error:
        raise PipelineError(
            f"cannot read the samples {quoted(folder)}: {error.strerror}. Name a folder with one .npz file a call."
        ) from None
    if not paths:
        raise PipelineError(f"{quoted(folder)} has no .npz files. Save each call's inputs there with numpy.savez.")
    samples = [Sample(read_arrays(path)) for path in paths]
    for path, sample in zip(paths, samples, strict=True):
        sample.label = f"the sample {quoted(str(path))}"
    return [*samples]


def stream_of(demand: Demand) -> Stream:
    """The samples, or else seeded data at sizes from all over the ranges, in no order."""
    if demand.samples:
        return demand.samples
    calls = [(graph.given(by_number(case.sizes)), case) for graph, case in _calls(demand) if case.share]
    require_memory(sum(graph.types[name].nbytes for graph, _ in calls for name in graph.inputs), "the stream of inputs")
    return _shuffled([fill_arguments(graph, 0, case.given) for graph, case in calls])


def largest_shapes(demand: Demand) -> dict[str, Shape]:
    """Those of the call at the top of the ranges, or near it if the model refuses that."""
    graph, case = _calls(demand)[-1]
    return {name: graph.types[name].given(by_number(case.sizes)).shape for name in graph.inputs}


def _calls(demand: Demand) -> list[tuple[Graph, Case]]:
    try:
        return demand.calls(demand.graphs())
    except SizeNeededError as error:
        raise cannot_stay_open(error) from None


def saved_stream(model: SavedModel, shapes: Shapes, dims: Dims, given: Mapping[str, Array]) -> Stream:
    """Of the sizes in the ranges, those that the model takes."""
    return _shuffled(list(_saved_calls(model, shapes, dims, given, largest_first=False)))


def saved_call(model: SavedModel, shapes: Shapes, dims: Dims, given: Mapping[str, Array]) -> dict[str, Array]:
    """A range yields to the given inputs, and else stands for the largest of its sizes that the model takes."""
    if has_ranges(shapes, dims) and not given:
        return next(_saved_calls(model, shapes, dims, given, largest_first=True))
    return made_up(model, given, *without_ranges(shapes, dims))


def _saved_calls(
    model: SavedModel, shapes: Shapes, dims: Dims, given: Mapping[str, Array], largest_first: bool
) -> Iterator[dict[str, Array]]:
    declared = {name: each.shape for name, each in model.inputs.items()}
    narrowed, nbytes, has_any, refusal = narrow_shapes(declared, shapes, dims), 0, False, None
    fixed = {name: size for name, size in dims.items() if isinstance(size, int)}
    wanted = [each for each, share in draws(ranges_of(declared, shapes, dims)) if share or largest_first]
    for drawn in sorted(wanted, key=lambda each: -sum(each.values())) if largest_first else wanted:
        sized = {
            name: [drawn.get((name, axis), size) for axis, size in enumerate(narrowed[name] or ())] for name, _ in drawn
        }
        whole = {name: [each if isinstance(each, int) else 1 for each in shape] for name, shape in sized.items()}
        try:
            call = made_up(model, {name: given[name] for name in given if name not in whole}, whole, fixed)
        except PipelineError as error:
            refusal = refusal or error
            continue
        has_any, nbytes = True, nbytes + sum(each.nbytes for each in call.values())
        require_memory(nbytes, "the stream of inputs")
        yield call
    if refusal and not has_any:
        raise refusal


def without_ranges(shapes: Shapes, dims: Dims) -> tuple[dict[str, list[int]], dict[str, int]]:
    whole = {name: [size for size in each if isinstance(size, int)] for name, each in shapes.items()}
    return (
        {name: each for name, each in whole.items() if len(each) == len(shapes[name])},
        {name: each for name, each in dims.items() if isinstance(each, int)},
    )


def _shuffled(stream: Stream) -> Stream:
    return random.Random(0).sample(stream, len(stream))
