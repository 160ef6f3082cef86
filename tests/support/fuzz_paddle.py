"""Fuzz the readers of Paddle's programs and parameters, and what makes tasks of them.

    pip install atheris
    python -m tests.support.fuzz_paddle CORPUS -max_total_time=600

CORPUS is a folder, which is seeded if it is new. Further arguments are libFuzzer's. A finding is an exception other
than a PipelineError, an input that takes 20 seconds, or an allocation of over 3 GB.
"""

import random
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["stages"], exclude=["stages.ir", "stages.create.frontends.netbuilder"]):
    import stages.create.frontends.paddle  # noqa: F401
    from tests.support.paddle_files import FILES, SUFFIXES, becomes_a_model, mutated, single_outputs

BETWEEN = b"\xfe parameters follow \xfe"


def seed(corpus):
    corpus.mkdir(parents=True)
    for format, suffix in SUFFIXES.items():
        for path in (FILES / format).glob(f"*{suffix}"):
            for number, program in enumerate(single_outputs(path)):
                parameters = path.with_suffix(".pdiparams").read_bytes()
                (corpus / f"{path.name}-{number}").write_bytes(program + BETWEEN + parameters)


def mutate(data, most, seed):
    chance, parts = random.Random(seed), list(data.partition(BETWEEN))
    which = 0 if chance.random() < 0.85 else 2
    part = parts[which]
    parts[which] = mutated(part, chance) if chance.random() < 0.7 else atheris.Mutate(part, len(part) + 64)
    return b"".join(parts)[:most]


if __name__ == "__main__":
    if not Path(sys.argv[1]).exists():
        seed(Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as folder:

        def attempt(data):
            program, _, parameters = data.partition(BETWEEN)
            becomes_a_model(Path(folder), program, parameters)

        limits = ["-timeout=20", "-rss_limit_mb=3072", "-max_len=65536"]
        atheris.Setup([sys.argv[0], *limits, *sys.argv[1:]], attempt, custom_mutator=mutate)
        atheris.Fuzz()
