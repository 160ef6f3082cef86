"""The CUDA target beside cuBLAS, cuDNN and PyTorch, all at one precision with TF32 off. It is sized for 8 minutes.

    pip install -e '.[cuda12]' torch transformers
    python -m tests.benchmarks.gpu [FOLDER] [--only matmul|convolution|network] [--time 1.0] [--small]

FOLDER is what models.py wrote. Without it the networks are left out. `--time` scales every tuning budget, and
`--small` shrinks the operators, to try the script itself. A speed above 1 means that Tuneline is faster. The exit
status is 1 if any goal is missed.
"""

import argparse
import asyncio
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

import pipeline
from stages.build import build_function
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


async def tuned(model, log, budget, **keywords):
    """The trials that passed."""
    async with pipeline.Tuner(model, target="cuda", log=log, budget=budget, **keywords) as tuner:
        trials = [event async for event in tuner if isinstance(event, Trial)]
    for trial in trials:
        if trial.outcome != "ok":
            print(f"<!-- {trial.outcome}: {trial.schedule}: {trial.reason} -->")
    return [trial for trial in trials if trial.outcome == "ok"]


def against_library(graph, library, budget):
    """For each task that the library serves: the ms of the best generated schedule and of the library, and the speed.

    Both have passed the check as trials. The winner is timed afresh, since the samples that chose it flatter it.
    """
    with tempfile.TemporaryDirectory() as folder:
        trials = asyncio.run(tuned(graph, Path(folder, "tuning.db"), budget, repeat=3))
    target = Target.parse("cuda")
    for key, task in plan_of(graph, target=target).tasks.items():
        if not task.anchor:
            continue
        scores = {Schedule.from_json(trial.schedule): trial.score for trial in trials if trial.task == key}
        generated = sorted((each for each in scores if each.template not in LIBRARIES), key=scores.get)[:FINALISTS]
        if not (generated and Schedule.of(library) in scores):
            yield task, None, None, 0
            continue
        functions, inputs = [build_function(task, target, each) for each in generated], make_inputs(task, 0, {})
        heat = measure(task, target, functions, inputs, 7, False)
        times = [statistics.median(each) for each in (heat.samples_ms, *heat.rivals_ms)]
        pair = functions[int(np.argmin(times))], build_function(task, target, Schedule.of(library))
        final = measure(task, target, pair, inputs, 25, False)
        yield (
            task,
            final.cost_ms,
            statistics.median(final.rivals_ms[0]),
            paired_ratio(*final.rivals_ms, final.samples_ms),
        )


def matmul_rows(options):
    for dtype, goal in PRODUCT_GOALS.items():
        for kind, shapes in (("cube", PRODUCTS[:1]), ("vit", PRODUCTS[1:])):
            b, results = pipeline.NetBuilder(kind), []
            for number, sizes in enumerate(shapes):
                m, k, n = (size // 64 for size in sizes) if options.small else sizes
                results.append(b.matmul(b.input(f"a{number}", (m, k), dtype), b.input(f"b{number}", (k, n), dtype)))
            for task, *figures in against_library(b.build(results), "cublas", options.time * BUDGETS[kind]):
                yield f"{task.name} {dtype}", "cuBLAS", *figures, goal


def convolution_rows(options):
    """Channels-last, as in a model. The filters are constants, so neither side pays for rearranging them."""
    batch, size = (1, 6) if options.small else (32, 128)
    shapes = {"x": (batch, 32, size, size), "dy": (batch, 64, size, size)}
    w = np.random.default_rng(0).normal(0, 0.06, (64, 32, 3, 3)).astype(np.float32)
    for form, names in (("conv", ["x"]), ("conv_backward_data", ["dy"]), ("conv_backward_filter", ["x", "dy"])):
        b, last = pipeline.NetBuilder(form), (0, 2, 3, 1)
        operands = [b.transpose(b.input(name, [shapes[name][at] for at in last]), (0, 3, 1, 2)) for name in names]
        result = getattr(b, form)(*(*operands, w)[:2], pads=1)
        graph = b.build({"y": b.transpose(result, (2, 3, 1, 0) if len(names) == 2 else last)})
        for task, *figures in against_library(graph, "cudnn", options.time * BUDGETS["convolution"]):
            yield task.name, "cuDNN", *figures, CONVOLUTION_GOAL


def pytorch_replay(name, feed):
    """A function that replays the published model as a CUDA graph and waits for it, and the tensor that it fills."""
    import torch
    import transformers as hf

    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    tensors = {key: torch.from_numpy(array).cuda() for key, array in feed.items()}
    if name == "resnet50":
        model = hf.ResNetForImageClassification.from_pretrained("microsoft/resnet-50").eval().cuda()
    else:
        model = hf.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2", add_pooling_layer=False)
        model = model.eval().cuda()
        # Given a plain mask, transformers reads it on the host, which a graph cannot capture.
        hidden = 1 - tensors["attention_mask"][:, None, None, :].float()
        tensors["attention_mask"] = (hidden * torch.finfo(torch.float32).min).repeat(1, 1, hidden.shape[-1], 1)
    graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    with torch.no_grad():
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            for _ in range(3):
                model(**tensors)
        torch.cuda.synchronize()
        with torch.cuda.graph(graph):
            output = model(**tensors)[0]

    def replay(kept=(model, tensors)):
        graph.replay()
        torch.cuda.current_stream().synchronize()

    return replay, output


def milliseconds(function, calls=20):
    start = time.perf_counter()
    for _ in range(calls):
        function()
    return (time.perf_counter() - start) * 1e3 / calls


def network_rows(options):
    """Whole calls by the wall clock. Both sides work on buffers that stay on the GPU, and wait for each call."""
    cupy = load_cupy()
    for name in ("resnet50", "minilm") if options.folder else ():
        path, feed = options.folder / f"{name}.onnx", dict(np.load(options.folder / f"{name}.npz"))
        replay, expected = pytorch_replay(name, feed)
        shapes = {key: array.shape for key, array in feed.items()}
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, "tuning.db")
            asyncio.run(tuned(path, log, options.time * BUDGETS[name], shapes=shapes, inputs=feed))
            model = pipeline.compile(path, target="cuda", shapes=shapes, log=log)
        buffers = {key: cupy.asarray(array) for key, array in feed.items()}
        buffers |= model.run(buffers)
        engines = (lambda model=model, buffers=buffers: model.execute(buffers)), replay
        ours, theirs = np.array([[milliseconds(each) for each in engines] for _ in range(16)])[1:].T
        result, expected = buffers[next(iter(model.outputs))].get(), expected.cpu().numpy()
        difference = np.abs(result - expected).max() / np.abs(expected).max()
        speed = paired_ratio(theirs, ours) if difference < 1e-4 else 0
        yield f"{name}, differing by {difference:.0e}", "PyTorch", np.median(ours), np.median(theirs), speed, 1.0


SECTIONS = {"matmul": matmul_rows, "convolution": convolution_rows, "network": network_rows}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--only", choices=SECTIONS)
    parser.add_argument("--time", type=float, default=1.0)
    parser.add_argument("--small", action="store_true")
    options, start, missed = parser.parse_args(), time.perf_counter(), False
    try:
        (target := Target.parse("cuda")).require_runnable()
    except pipeline.PipelineError as error:
        parser.error(str(error))
    if lacking := [library for library in LIBRARIES if not is_installed(library)]:
        parser.error(f"{' and '.join(lacking)} cannot be loaded. Install the extra cuda12 or cuda13.")
    print(f"{target.name}\n\n| case | rival | ms | its ms | speed | goal | met |\n" + "| --- " * 7 + "|")
    for section in [options.only] if options.only else SECTIONS:
        for case, rival, ours, theirs, speed, goal in SECTIONS[section](options):
            times = f"{ours:.4f} | {theirs:.4f}" if ours else "no trial of one side passed | "
            print(
                f"| {case} | {rival} | {times} | {speed:.2f} | {goal} | {'yes' if speed >= goal else 'NO'} |",
                flush=True,
            )
            missed |= bool(speed < goal)
    print(f"\n{time.perf_counter() - start:.0f} s")
    return missed


if __name__ == "__main__":
    raise SystemExit(main())
