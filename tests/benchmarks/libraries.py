"""rapidocr and fastembed, unchanged, on ONNX Runtime and on Tuneline in its place.

python -m tests.benchmarks.libraries [rapidocr] [fastembed] [--threads 2] [--processes 3] [--passes 2] [--cpu-time]

It needs those two libraries. fastembed downloads its model, unless --fastembed-model names a folder that has it.
Each figure is the least of several fresh processes, which take turns. Start-up is from the first import to the first
result, with a warm kernel cache. The time in the models is the sum over all calls of `InferenceSession.run`.
"""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ENGINES = "onnxruntime", "tuneline"
PAGES = (640, 200), (900, 500), (1240, 700), (480, 800), (1000, 120)


def rapidocr(arguments):
    from rapidocr import RapidOCR

    from tests.support.pages import page

    threads = {"EngineConfig.onnxruntime.intra_op_num_threads": arguments.threads}
    reader = RapidOCR(params={"Global.log_level": "error", **threads})
    yield lambda: reader(page(320, 100)[0])
    yield lambda: [reader(page(*size, seed)[0]).txts for seed, size in enumerate(PAGES)]


def fastembed(arguments):
    import numpy as np
    from fastembed import TextEmbedding

    from tests.support.pages import WORDS

    where = {"specific_model_path": arguments.fastembed_model} if arguments.fastembed_model else {}
    model = TextEmbedding("sentence-transformers/all-MiniLM-L6-v2", threads=arguments.threads, **where)
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(WORDS, int(2 ** random.uniform(1.5, 7)))) for _ in range(96)]
    yield lambda: list(model.embed(["the first text"]))
    yield lambda: [*(next(iter(model.embed([each]))) for each in texts[:32]), *model.embed(texts[32:], batch_size=16)]


LIBRARIES = {each.__name__: each for each in (rapidocr, fastembed)}


def measure(arguments):
    """In a process of its own."""
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    start = clock()
    if arguments.engine == "tuneline":
        import pipeline

        pipeline.replace_onnxruntime()
    steps = LIBRARIES[arguments.libraries[0]](arguments)
    next(steps)()
    ready, work = clock() - start, next(steps)
    session, calls, passes, result = sys.modules["onnxruntime"].InferenceSession, [], [], None
    run = session.run

    def timed(*given, **named):
        start = clock()
        outputs = run(*given, **named)
        calls.append(clock() - start)
        return outputs

    session.run = timed
    for _ in range(arguments.passes):
        result = work()
        passes.append(calls.copy())
        calls.clear()
    arguments.into.write_bytes(pickle.dumps((ready, passes, result)))


def fresh(library, engine, folder, *flags):
    """With bytecode, as pip installs it."""
    command = [sys.executable, "-m", __spec__.name, library, "--engine", engine, "--into", folder / "result", *flags]
    cached = {"PYTHONPYCACHEPREFIX": os.environ.get("PYTHONPYCACHEPREFIX", folder), "PYTHONDONTWRITEBYTECODE": ""}
    subprocess.run(command, env=os.environ | cached, check=True)
    return pickle.loads((folder / "result").read_bytes())


def compare(library, processes, folder, flags):
    import numpy as np

    for engine in ENGINES:
        fresh(library, engine, folder, *flags, "--passes=0")
    runs = [[fresh(library, engine, folder, *flags) for engine in ENGINES] for _ in range(processes)]
    ready, busy, results = [], [], []
    for own in zip(*runs, strict=True):
        ready.append(min(seconds for seconds, _, _ in own))
        busy.append(np.min([calls for _, passes, _ in own for calls in passes], 0).sum())
        results.append(own[0][2])
    if library == "rapidocr":
        agreement = "the same text" if results[0] == results[1] else "DIFFERENT TEXT"
    else:
        agreement = f"embeddings within {np.abs(np.subtract(*results)).max():.1e}"
    print(f"{library}: {agreement}")
    print(f"  in the models: {busy[1]:.2f} s against {busy[0]:.2f} s, {busy[0] / busy[1]:.2f}x as fast")
    print(f"  start-up: {ready[1]:.2f} s against {ready[0]:.2f} s, {ready[1] - ready[0]:+.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("libraries", nargs="*", default=list(LIBRARIES))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--processes", type=int, default=3)
    parser.add_argument("--passes", type=int, default=2)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine, with --threads 1")
    parser.add_argument("--fastembed-model")
    parser.add_argument("--engine", choices=ENGINES, help=argparse.SUPPRESS)
    parser.add_argument("--into", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.engine:
        return measure(arguments)
    flags = [each for each in sys.argv[1:] if each not in LIBRARIES]
    with tempfile.TemporaryDirectory() as folder:
        for library in arguments.libraries:
            compare(library, arguments.processes, Path(folder), flags)
    return None


if __name__ == "__main__":
    main()
