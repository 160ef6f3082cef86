"""A small language model, as a merged decoder and as one loop that generates."""

import numpy as np
import pytest

from tests.support.control_models import assert_as_onnxruntime
from tests.support.generation import feed_of, greedy, merged
from tests.support.onnx_models import OnnxBuilder

pytestmark = pytest.mark.slow


def step(layers=3, width=8, words=50):
    b = OnnxBuilder(18)
    ids, mask, positions = (
        b.input(name, (1, dim), "int64") for name, dim in (("ids", "n"), ("mask", "t"), ("at", "n"))
    )
    x = b(
        "Add",
        b("Gather", b.normal(words, width, spread=1), ids),
        b("Gather", b.normal(200, width, spread=1), positions),
    )
    x, bias, presents = b("Unsqueeze", x, [1]), b("Log", b("Cast", mask, to=1)), []
    for layer in range(layers):
        query, *new = (b("MatMul", x, b.normal(width, width, spread=0.4)) for _ in range(3))
        pasts = (b.input(f"{kind}{layer}", (1, 1, "past", width)) for kind in ("keys", "values"))
        presents += (b("Concat", *pair, axis=2) for pair in zip(pasts, new, strict=True))
        scores = b("Add", b("MatMul", query, b("Transpose", presents[-2], perm=[0, 1, 3, 2])), bias)
        x = b("Add", x, b("MatMul", b("Softmax", scores), presents[-1]))
    return b.model(b("MatMul", b("Squeeze", x, [1]), b.normal(width, words, spread=1)), *presents)


@pytest.mark.parametrize("by_flag", [True, False])
def test_a_merged_decoder_chooses_by_its_cache(by_flag):
    feeds = [feed_of(step(), *each) for each in ((5, 0), (1, 5), (1, 40), (3, 0))]
    flags = [{"use_cache_branch": np.array([each["keys0"].size > 0])} if by_flag else {} for each in feeds]
    assert_as_onnxruntime(merged(step(), by_flag), *map(dict.__or__, feeds, flags))


def test_greedy_generation_is_one_loop_whose_layers_share_their_tasks():
    feeds = [feed_of(step(), 4, 0, seed) | {"most": np.array(60), "stop": np.array(-1)} for seed in range(2)]
    compiled = assert_as_onnxruntime(greedy(step()), *feeds)
    tokens = compiled.run(feeds[0])["tokens"].tolist()
    assert compiled.run(feeds[0] | {"stop": tokens[5]})["tokens"].tolist() == tokens[: tokens.index(tokens[5]) + 1]
    assert len(assert_as_onnxruntime(greedy(step(6))).schedules) == len(compiled.schedules)
