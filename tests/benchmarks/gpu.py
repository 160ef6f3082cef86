"""The CUDA target beside cuBLAS, cuDNN and PyTorch, all at one precision with TF32 off. It is sized for 8 minutes.

    python -m tests.benchmarks.gpu [FOLDER] [--only matmul|convolution|network] [--time 1.0] [--small] [--no-goals]

FOLDER is what `models.py --seeded` wrote. Without it the networks are left out, as are the rows of a library that is
not installed. `--time` scales every tuning budget. `--small` shrinks the operators, to try the script itself on models
that are `--small` too. A speed above 1 means that Tuneline is faster. The exit status is 1 if a case fails, or if it
misses its goal and there is no `--no-goals`.
"""

import argparse
import asyncio
import functools
import importlib.util
import statistics
import tempfile
import time
import traceback
from pathlib import Path

import numpy as np

import pipeline
from stages.build import build_function, space_of
from stages.check.comparison import task_mismatch
from stages.create.partition.tasks import plan_of
from stages.host.gpu import LIBRARIES, is_installed, load_cupy
from stages.ir import Schedule, Target
from stages.run.timing import make_inputs, measure
from store.events import Trial
from store.samples import paired_ratio

# Rows, depth and columns: the cube, and ViT's projections and its two feed-forward layers.
PRODUCTS = [(4096, 4096, 4096), (197, 768, 768), (197, 768, 3072), (197, 3072, 768)]
PRODUCT_GOALS = {"float32": 0.9, "float16": 0.6}
CONVOLUTION_GOAL = 0.8
# Seconds of tuning for one model of each kind. They add up to 250.
BUDGETS = {"cube": 29, "vit": 30, "convolution": 20, "resnet50": 50, "minilm": 22}
FINALISTS = 3
_SMALL_TRIALS = 4


def length(kind, options):
    """The emulator is too slow for a budget to mean anything."""
    return {"trials": _SMALL_TRIALS} if options.small else {"budget": options.time * BUDGETS[kind]}


async def tuned(model, log, **keywords):
    """The trials that passed."""
    async with pipeline.Tuner(model, target="cuda", log=log, **keywords) as tuner:
        trials = [event async for event in tuner if isinstance(event, Trial)]
    for trial in trials:
        if trial.outcome != "ok":
            print(f"<!-- {trial.outcome}: {trial.schedule}: {trial.reason} -->")
    if wrong := [trial for trial in trials if trial.outcome == "wrong"]:  # a fault of a template, which tuning survives
        print(f"wrong {len(wrong)} of {len(trials)} trials, first {wrong[0].schedule}: {wrong[0].reason}", flush=True)
    return [trial for trial in trials if trial.outcome == "ok"]


class Skipped(Exception):
    """The rival is not on this machine."""


def against_library(graph, library, length, goal):
    """A row for each task that the library serves, in which it meets the best generated schedule.

    The winner is timed afresh, since the samples that chose it flatter it. A short run may not reach a task, so the
    default takes part too, and what has not passed as a trial is checked here.
    """
    if not is_installed(library):
        raise Skipped(f"{library} is not installed")
    with tempfile.TemporaryDirectory() as folder:
        trials = asyncio.run(tuned(graph, Path(folder, "tuning.db"), repeat=3, **length))
    target = Target.parse("cuda")
    for key, task in plan_of(graph, target=target).tasks.items():
        if not task.anchor:
            continue
        scores = {Schedule.from_json(trial.schedule): trial.score for trial in trials if trial.task == key}
        best = sorted((each for each in scores if each.template not in LIBRARIES), key=scores.get)[:FINALISTS]
        generated, rival = list(dict.fromkeys([*best, space_of(task, target).default])), Schedule.of(library)
        functions = {each: build_function(task, target, each) for each in (*generated, rival)}
        inputs = make_inputs(task, 0, {})
        heat = measure(task, target, [functions[each] for each in generated], inputs, 7, False)
        winner = generated[np.argmin([statistics.median(each) for each in (heat.samples_ms, *heat.rivals_ms)])]
        for unchecked in {winner, rival} - scores.keys():
            outputs = measure(task, target, [functions[unchecked]], inputs, 1, False).outputs
            if problem := outputs.breach() or task_mismatch(task.graph, inputs.arrays(), outputs.arrays(), target):
                raise ValueError(f"{unchecked} is wrong for {task.name}: {problem}")
        final = measure(task, target, [functions[winner], functions[rival]], inputs, 25, False)
        name = f"{task.name} {task.graph.types[task.output].dtype}, {len(scores)} trials"
        speed = paired_ratio(*final.rivals_ms, final.samples_ms)
        yield name, library, final.cost_ms, statistics.median(final.rivals_ms[0]), speed, goal


def matmul_cases(options):
    for dtype, goal in PRODUCT_GOALS.items():
        for kind, shapes in (("cube", PRODUCTS[:1]), ("vit", PRODUCTS[1:])):
            b, results = pipeline.NetBuilder(kind), []
            for number, sizes in enumerate(shapes):
                m, k, n = (size // 64 for size in sizes) if options.small else sizes
                results.append(b.matmul(b.input(f"a{number}", (m, k), dtype), b.input(f"b{number}", (k, n), dtype)))
            yield f"{kind} {dtype}", against_library(b.build(results), "cublas", length(kind, options), goal)


def convolution_cases(options):
    """Channels-last, as in a model. The filters are constants, so neither side pays for rearranging them."""
    batch, size = (1, 6) if options.small else (32, 128)
    shapes = {"x": (batch, 32, size, size), "dy": (batch, 64, size, size)}
    w = np.random.default_rng(0).normal(0, 0.06, (64, 32, 3, 3)).astype(np.float32)
    for form, names in (("conv", ["x"]), ("conv_backward_data", ["dy"]), ("conv_backward_filter", ["x", "dy"])):
        b, last = pipeline.NetBuilder(form), (0, 2, 3, 1)
        operands = [b.transpose(b.input(name, [shapes[name][at] for at in last]), (0, 3, 1, 2)) for name in names]
        result = getattr(b, form)(*(*operands, w)[:2], pads=1)
        graph = b.build({"y": b.transpose(result, (2, 3, 1, 0) if len(names) == 2 else last)})
        yield form, against_library(graph, "cudnn", length("convolution", options), CONVOLUTION_GOAL)


def pytorch_inputs(feed, device):
    import torch

    tensors = {key: torch.from_numpy(array).to(device) for key, array in feed.items()}
    if "attention_mask" in tensors:
        # Given a plain mask, transformers reads it on the host, which a graph cannot capture.
        hidden = 1 - tensors["attention_mask"][:, None, None, :].float()
        tensors["attention_mask"] = (hidden * torch.finfo(torch.float32).min).repeat(1, 1, hidden.shape[-1], 1)
    return tensors


def pytorch_replay(model, feed):
    """A function that replays the model as a CUDA graph and waits for it."""
    import torch

    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    model, tensors = model.cuda(), pytorch_inputs(feed, "cuda")
    graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    with torch.no_grad():
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            for _ in range(3):
                model(**tensors)
        torch.cuda.synchronize()
        with torch.cuda.graph(graph):
            output = model(**tensors)[0]

    def replay(kept=(model, tensors, output)):
        graph.replay()
        torch.cuda.current_stream().synchronize()

    return replay


def milliseconds(function, calls=20):
    start = time.perf_counter()
    for _ in range(calls):
        function()
    return (time.perf_counter() - start) * 1e3 / calls


def against_pytorch(name, options):
    """Whole calls by the wall clock. Both sides work on buffers that stay on the GPU, and wait for each call."""
    if not all(map(importlib.util.find_spec, ("torch", "transformers"))):
        raise Skipped("it needs torch and transformers")
    import torch

    from tests.benchmarks.models import seeded

    path, (rival, feed) = options.folder / f"{name}.onnx", seeded(name, options.small)
    shapes = {key: array.shape for key, array in feed.items()}
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "tuning.db")
        asyncio.run(tuned(path, log, shapes=shapes, inputs=feed, **length(name, options)))
        model = pipeline.compile(path, target="cuda", shapes=shapes, log=log)
    buffers = {key: load_cupy().asarray(array) for key, array in feed.items()}
    buffers |= model.run(buffers)
    result, expected = (
        buffers[next(iter(model.outputs))].get(),
        rival(**pytorch_inputs(feed, "cpu"))[0].detach().numpy(),
    )
    if not (difference := np.abs(result - expected).max() / np.abs(expected).max()) < 1e-4:
        raise ValueError(f"it differs from PyTorch by {difference:.0e}. Was it written with --seeded?")
    if not torch.cuda.is_available():
        raise Skipped(f"PyTorch sees no GPU. On the CPU it differs by {difference:.0e}")
    engines = functools.partial(model.execute, buffers), pytorch_replay(rival, feed)
    ours, theirs = np.array([[milliseconds(each) for each in engines] for _ in range(16)])[1:].T
    yield name, "PyTorch", np.median(ours), np.median(theirs), paired_ratio(theirs, ours), 1.0


def network_cases(options):
    for name in ("resnet50", "minilm") if options.folder else ():
        yield name, against_pytorch(name, options)


SECTIONS = {"matmul": matmul_cases, "convolution": convolution_cases, "network": network_cases}


def print_case(name, rows, goals):
    """Whether it failed. `rows` does the work as it is read."""
    failed = False
    try:
        for case, rival, ours, theirs, speed, goal in rows:
            met = "yes" if speed >= goal else "NO"
            print(f"| {case} | {rival} | {ours:.4f} | {theirs:.4f} | {speed:.2f} | {goal} | {met} |", flush=True)
            failed |= goals and met == "NO"
        if not failed:
            print(f"passed {name}", flush=True)
    except Skipped as reason:
        print(f"skipped {name}: {reason}", flush=True)
    except Exception as error:
        print(f"failed {name}: {type(error).__name__}: {error}\n{traceback.format_exc()}", flush=True)
        failed = True
    return failed


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--only", choices=SECTIONS)
    parser.add_argument("--time", type=float, default=1.0)
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--no-goals", dest="goals", action="store_false")
    options, start, failed = parser.parse_args(), time.perf_counter(), False
    try:
        (target := Target.parse("cuda")).require_runnable()
    except pipeline.PipelineError as error:
        parser.error(str(error))
    print(f"{target.name}\n\n| case | rival | ms | its ms | speed | goal | met |\n" + "| --- " * 7 + "|", flush=True)
    for section in [options.only] if options.only else SECTIONS:
        for name, rows in SECTIONS[section](options):
            failed |= print_case(name, rows, options.goals)
    print(f"\n{time.perf_counter() - start:.0f} s")
    return failed


if __name__ == "__main__":
    raise SystemExit(main())
