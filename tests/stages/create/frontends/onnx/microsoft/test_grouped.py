import numpy as np
import pytest

import pipeline
from stages.check.comparison import mismatch
from stages.create.frontends import open_model
from stages.errors import PipelineError, UnsupportedError
from stages.ir.reference import reference
from stages.run.random_inputs import fill_arguments
from tests.support.microsoft_models import Case, Given, MicrosoftBuilder, weights, whole
from tests.support.onnx_models import onnxruntime_outputs
from tests.support.open_models import assert_agrees_at, compile_open

# `p` is the length of the cache, and `t` that of the longest sequence with its new positions.
CALLS = (
    {"b": 3, "s": 7, "p": 0, "t": 7},  # prompts, of which some are padded
    {"b": 2, "s": 5, "p": 12, "t": 5},  # into a buffer
    {"b": 3, "s": 1, "p": 10, "t": 11},
    {"b": 2, "s": 1, "p": 20, "t": 9},
    {"b": 1, "s": 3, "p": 6, "t": 9},
    {"b": 1, "s": 4, "p": 20, "t": 13},
    {"b": 1, "s": 1, "p": 0, "t": 1},
)
LAST = Given(
    ("b",), "int32", lambda random, _, sizes: [*random.integers(0, sizes["t"], sizes["b"] - 1), sizes["t"] - 1]
)
# What a window gives for padding depends on which of its kernels ONNX Runtime takes.
UNPADDED = Given(
    ("b",), "int32", lambda random, shape, sizes: np.maximum(LAST.draw(random, shape, sizes), sizes["s"] - 1)
)
TOTAL = Given((), "int32", lambda _, __, sizes: sizes["t"])
CACHE, APART = ("b", 2, "p", 16), (("b", "s", 96), ("b", "s", 32), ("b", "s", 32))
PACKED, TABLES = (("b", "s", 160), None, None), (weights(40, 8), weights(40, 8)[::-1])


def grouped(operands, *rest, cache=CACHE, last=LAST, **attributes):
    attributes = {"num_heads": 6, "kv_num_heads": 2, "outputs": 3} | attributes
    return Case("GroupQueryAttention", *operands, cache, cache, last, TOTAL, *rest, **attributes)


CASES = {
    "rotary": grouped(PACKED, *TABLES, do_rotary=1, local_window_size=3, smooth_softmax=1, last=UNPADDED),
    "given positions": grouped(
        APART,
        *TABLES,
        whole(("b", "s"), 0, 30, "int64"),
        (1, 6, "s", "t"),
        do_rotary=1,
        rotary_interleaved=1,
        softcap=2.0,
    ),
    "sinks": grouped(APART, None, None, None, ("b", 1, "s", "t"), weights(6) * 5, scale=0.1),
    "both ways": grouped((("b", "s", 32), *APART[1:]), num_heads=2, causal=0),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_prompts_and_steps_agree_with_onnxruntime(name):
    CASES[name].check(*CALLS)


def test_it_needs_no_past():
    grouped(APART, cache=None).check(CALLS[0])


@pytest.mark.slow
def test_halves_agree_with_onnxruntime():
    tables = (each.astype(np.float16) for each in TABLES)
    grouped(PACKED, *tables, do_rotary=1, dtype="float16").check(*CALLS[1:3], tolerance=3e-3)


def test_what_a_buffer_holds_beyond_its_length_is_not_read_and_impossible_lengths_fail():
    case = grouped(APART)
    compiled, inputs = compile_open(case.model), case.inputs(b=2, s=1, p=20, t=9)
    for name in "x3", "x4":
        inputs[name][:, :, 8:] = np.nan
    for last in -1, 9, 2**31 - 1:
        with pytest.raises(PipelineError, match="out of range"):
            compiled.run(inputs | {"x5": np.array([last, 8], np.int32)})
    for total in 0, 22, 2**30:
        with pytest.raises(PipelineError, match="total_sequence_length"):
            compiled.run(inputs | {"x6": np.array(total, np.int32)})
    assert_agrees_at(compiled, case.model, inputs)


def decoder(layers):
    """As ONNX Runtime's model builder writes one: both lengths come from the mask."""
    b = MicrosoftBuilder()
    x, mask, presents = b.input("x", ("b", "s", 96)), b.input("mask", ("b", "t"), "int64"), []
    last = b("Cast", b("Sub", b("ReduceSum", mask, np.array([1])), np.array([1])), to=6)
    total, tables = (
        b("Cast", b("Gather", b("Shape", mask), np.array(1)), to=6),
        [b("Identity", each) for each in TABLES],
    )
    for layer in range(layers):
        qkv, pasts = b("MatMul", x, b.normal(96, 160, spread=0.1)), [b.input(f"{kind}{layer}", CACHE) for kind in "kv"]
        y, *present = b.own(
            "GroupQueryAttention",
            qkv,
            None,
            None,
            *pasts,
            last,
            total,
            *tables,
            num_heads=6,
            kv_num_heads=2,
            do_rotary=1,
            outputs=3,
        )
        x, presents = b("Add", b("MatMul", y, b.normal(96, 96, spread=0.1)), x), presents + present
    return b.model(x, *presents)


@pytest.mark.slow
def test_layers_share_their_code_and_read_keys_once_for_a_group():
    model, random = decoder(3), np.random.default_rng(0)
    compiled = compile_open(model)
    (code,) = compiled._specialisations.open_code
    (chain,) = (task for task in code.plan.tasks.values() if task.cuts)
    assert [chain.graph.types[node.inputs[1]].shape[1] for node in chain.graph.nodes if node.op == "matmul"] == [2, 2]
    for sizes in CALLS:
        b, s, p, t = sizes.values()
        inputs = {f"{kind}{n}": random.standard_normal((b, 2, p, 16), np.float32) for kind in "kv" for n in range(3)}
        mask = (np.arange(t) <= np.array(LAST.draw(random, (), sizes))[:, None]).astype(np.int64)
        assert_agrees_at(compiled, model, inputs | {"x": random.standard_normal((b, s, 96), np.float32), "mask": mask})


def test_a_decoder_needs_no_control_and_runs_on_the_random_inputs_of_tuning():
    model = decoder(1)
    graph = open_model(model).graph({"x": (1, 3, 96), "mask": (1, 8), "k0": (1, 2, 5, 16), "v0": (1, 2, 5, 16)}, {})
    inputs = fill_arguments(graph, 0)
    assert mismatch(reference(graph, inputs), onnxruntime_outputs(model, inputs), 1e-5) is None


@pytest.mark.parametrize(
    ("case", "error", "words"),
    [
        (grouped(APART, sliding_window_cache=1), UnsupportedError, "a sliding_window_cache other than 0"),
        (grouped(APART, k_quant_type="PER_TENSOR"), UnsupportedError, "a k_quant_type other than NONE"),
        (grouped(APART, *[None] * 7, weights(16), weights(16)), UnsupportedError, "uses input 14"),
        (grouped(APART, qk_output=1, outputs=4), UnsupportedError, "optional output"),
        (grouped(APART, kv_num_heads=4), PipelineError, "cannot divide 6 heads into 4 groups"),
        (grouped(APART, do_rotary=1), PipelineError, "lacks input 7"),
    ],
)
def test_what_is_not_honoured_is_refused(case, error, words):
    with pytest.raises(error, match=words):
        pipeline.compile(case.model)
