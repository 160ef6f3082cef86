"""Three networks from the Hugging Face hub, untuned, beside eager PyTorch and `torch.compile`'s default back end.

    python -m tests.benchmarks.pytorch [NAME ...] [--engines eager,inductor,compile,backend] [--seconds 3] [--check]

`compile` is `pipeline.compile`, with every size open, and `backend` is `torch.compile(backend="tuneline")`. The engines
take turns on one input, and each time is a median. Both back ends compile for exactly that size. With --check, nothing
is timed, and each engine's largest difference from eager PyTorch at three sizes is given, over the largest value.
"""

import argparse
import statistics
import time

import torch
import transformers

import pipeline

NETWORKS = {  # the class, the name on the hub, and three sizes, of which the first is timed
    "resnet50": ("AutoModelForImageClassification", "microsoft/resnet-50", [(1, 224, 224), (2, 160, 200), (3, 97, 64)]),
    "distilbert": ("AutoModel", "distilbert/distilbert-base-uncased", [(1, 128), (3, 17), (2, 60)]),
    "distilgpt2": ("AutoModelForCausalLM", "distilbert/distilgpt2", [(1, 64), (3, 17), (2, 1)]),
}
ENGINES = {
    "eager": lambda module, call, threads: module,
    "inductor": lambda module, call, threads: torch.compile(module),
    "compile": lambda module, call, threads: pipeline.compile(module, example=call, threads=threads),
    "backend": lambda module, call, threads: torch.compile(module, backend="tuneline", options={"threads": threads}),
}
RIVALS = ("eager", "inductor")
TURNS, PAUSE = 5, 0.1  # in seconds, for one engine's threads to stop spinning before the next one's turn


def arguments(name, batch, *sizes):
    if name == "resnet50":
        return {"pixel_values": torch.randn(batch, 3, *sizes)}
    tokens = torch.randint(1000, 20000, (batch, *sizes))
    return {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}


def medians(engines, call, seconds):
    times = {name: [] for name in engines}
    for _ in range(TURNS):
        for name, engine in engines.items():
            time.sleep(PAUSE)
            engine(**call)
            end = time.perf_counter() + seconds / TURNS
            while (start := time.perf_counter()) < end:
                engine(**call)
                times[name].append(time.perf_counter() - start)
    return {name: statistics.median(each) for name, each in times.items()}


def difference(engine, module, call):
    got, expected = engine(**call)[0], module(**call)[0]
    return float((got - expected).abs().max() / expected.abs().max())


@torch.no_grad()
def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--engines", default=",".join(ENGINES))
    parser.add_argument("--seconds", type=float, default=3, help="that each engine works on each network")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--check", action="store_true")
    options = parser.parse_intermixed_args()
    torch.set_num_threads(options.threads)
    for name in options.names or NETWORKS:
        torch.manual_seed(0)
        torch.compiler.reset()
        kind, source, sizes = NETWORKS[name]
        module, calls = getattr(transformers, kind).from_pretrained(source), [arguments(name, *each) for each in sizes]
        engines = {each: ENGINES[each](module, calls[0], options.threads) for each in options.engines.split(",")}
        if options.check:
            for each, engine in engines.items():
                differences = (f"{difference(engine, module, call):.1e}" for call in calls)
                print(f"{name:11} {each:9}", *differences, flush=True)
            continue
        times = medians(engines, calls[0], options.seconds)
        best = min((times[each] for each in RIVALS if each in times), default=None)
        ratios = {each: f" ({best / times[each]:.2f}x)" for each in times if best and each not in RIVALS}
        listed = (f"{each} {1e3 * seconds:.1f} ms{ratios.get(each, '')}" for each, seconds in times.items())
        print(f"{name:11}", ", ".join(listed), flush=True)


if __name__ == "__main__":
    main()
