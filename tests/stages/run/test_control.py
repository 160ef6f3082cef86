"""Random numbers that are new at each run."""

import multiprocessing

import numpy as np
import pytest

import pipeline
from tests.support.control_models import NOISY, parsed

ZEROS = {"x": np.zeros(4000, np.float32)}


def test_each_run_and_each_node_has_noise_of_its_own():
    model = pipeline.compile(parsed(NOISY))
    draws = np.array([each for _ in range(3) for each in model.run(ZEROS).values()])
    np.testing.assert_allclose(np.cov(draws), np.eye(6), atol=0.12)
    assert abs(draws.mean()) < 0.04


def test_a_seed_makes_the_runs_repeat():
    def runs(seed):
        model = pipeline.compile(parsed(NOISY), seed=seed)
        return [model.run(ZEROS)["y"].tobytes() for _ in range(3)]

    assert runs(7) == runs(7)
    assert len({*runs(7), *runs(8), *runs(-(2**70))}) == 9
    with pytest.raises(pipeline.PipelineError, match="seed must be a whole number"):
        runs(0.5)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forks_draw_different_numbers():
    model, context = pipeline.compile(parsed(NOISY)), multiprocessing.get_context("fork")
    model.run(ZEROS)
    queue = context.SimpleQueue()
    children = [context.Process(target=lambda: queue.put(model.run(ZEROS)["y"][:4].tobytes())) for _ in range(2)]
    for child in children:
        child.start()
    drawn = {queue.get(), queue.get(), model.run(ZEROS)["y"][:4].tobytes()}
    for child in children:
        child.join()
    assert len(drawn) == 3


def test_each_turn_of_a_loop_draws_anew():
    model = parsed("""g (int64 count) => (float[?, 3] rows) {
        rows = Loop(count, "") <body = b (int64 turn, bool goes) => (bool more, float[3] row) {
            more = Identity(goes)
            row = RandomUniform<shape = [3]>()
        }>
    }""")
    first, second = (pipeline.compile(model, seed=1) for _ in range(2))
    first.run({"count": 1000}), second.run({"count": 1})  # so that only one has to grow its memory
    rows = first.run({"count": 1000})["rows"]
    assert len(np.unique(rows, axis=0)) == 1000
    assert np.array_equal(rows, second.run({"count": 1000})["rows"])
