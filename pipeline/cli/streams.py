"""Many calls of one model: read from a folder of samples, or made up for ranges of sizes."""

from __future__ import annotations

import random
from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

from pipeline.cli.inputs import made_up, read_arrays
from pipeline.serving.loaded import SavedModel
from stages.create.demand import Demand, draws
from stages.create.stage import cannot_stay_open
from stages.errors import PipelineError, quoted
from stages.ir.dtypes import Array
from stages.ir.shapes import Dims, Shapes, narrow_shapes, ranges_of
from stages.ir.sizes import SizeNeededError, by_number
from stages.run.random_inputs import fill_arguments

Stream: TypeAlias = list[dict[str, Array]]


def read_samples(folder: str) -> Stream:
    """In the order of their files' names."""
    try:
        paths = sorted(path for path in Path(folder).iterdir() if path.suffix == ".npz")
    except OSError as error:
        raise PipelineError(
            f"cannot read the samples {quoted(folder)}: {error.strerror}. Name a folder with one .npz file a call."
        ) from None
    if not paths:
        raise PipelineError(f"{quoted(folder)} has no .npz files. Save each call's inputs there with numpy.savez.")
    return list(map(read_arrays, paths))


def stream_of(demand: Demand) -> Stream:
    """The samples, or else seeded data at sizes from all over the ranges, in no order."""
    if demand.samples:
        return demand.samples
    try:
        calls = [(graph, case) for graph, case in demand.calls(demand.graphs()) if case.share]
    except SizeNeededError as error:
        raise cannot_stay_open(error) from None
    return _shuffled([fill_arguments(graph.given(by_number(case.sizes)), 0, case.given) for graph, case in calls])


def saved_stream(model: SavedModel, shapes: Shapes, dims: Dims, given: Mapping[str, Array]) -> Stream:
    """Of the sizes in the ranges, those that the model takes."""
    declared = {name: each.shape for name, each in model.inputs.items()}
    narrowed, stream, refusal = narrow_shapes(declared, shapes, dims), Stream(), None
    fixed = {name: size for name, size in dims.items() if isinstance(size, int)}
    for drawn in (each for each, share in draws(ranges_of(declared, shapes, dims)) if share):
        sized = {
            name: [drawn.get((name, axis), size) for axis, size in enumerate(narrowed[name] or ())] for name, _ in drawn
        }
        whole = {name: [each if isinstance(each, int) else 1 for each in shape] for name, shape in sized.items()}
        try:
            stream.append(made_up(model, {name: given[name] for name in given if name not in whole}, whole, fixed))
        except PipelineError as error:
            refusal = refusal or error
    if refusal and not stream:
        raise refusal
    return _shuffled(stream)


def one_size(shapes: Shapes, dims: Dims, given: Mapping[str, Array]) -> tuple[dict[str, list[int]], dict[str, int]]:
    """For a single call, a range yields to the given inputs, and else stands for its largest size."""

    def size(each: int | range) -> int:
        return each[-1] if isinstance(each, range) else each

    return (
        {name: list(map(size, each)) for name, each in shapes.items() if not (given and range in map(type, each))},
        {name: size(each) for name, each in dims.items() if not (given and isinstance(each, range))},
    )


def _shuffled(stream: Stream) -> Stream:
    return random.Random(0).sample(stream, len(stream))
