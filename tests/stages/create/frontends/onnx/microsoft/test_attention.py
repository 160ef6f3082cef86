import numpy as np
import pytest

import pipeline
from stages.errors import PipelineError, UnsupportedError
from tests.support.microsoft_models import Case, Given, weights, whole

CALLS = {"b": 2, "s": 5, "p": 3, "k": 9}, {"b": 1, "s": 1, "p": 0, "k": 1}, {"b": 3, "s": 11, "p": 8, "k": 4}
LOWEST = float(np.finfo(np.float32).min)
X, PAST, CACHE = ("b", "s", 16), (2, "b", 2, "p", 8), ("b", 2, "p", 8)


def flags(*shape):
    """The first key always counts. A row with none would keep only the digits that -10,000 leaves."""
    return Given(
        shape, "int32", lambda random, shape, _: np.where(np.arange(shape[-1]), random.integers(-1, 3, shape), 1)
    )


def attention(*rest, columns=48, **attributes):
    return Case("Attention", X, weights(16, columns), weights(columns), *rest, num_heads=2, **attributes)


def multi_head(*inputs, **attributes):
    return Case("MultiHeadAttention", *inputs, num_heads=2, **attributes)


CASES = {
    "lengths": attention(whole(("b",), 0, "s"), mask_filter_value=LOWEST),
    "ends and starts": attention(whole(("b+b",), 0, "s"), mask_filter_value=-2.0, scale=0.2),
    "mask for each query": attention(
        flags("b", "s", "s"), None, (1, 2, "s", "s"), columns=42, qkv_hidden_sizes=[16, 16, 10]
    ),
    "past": attention(flags("b", "p+s"), PAST, unidirectional=1, outputs=2),
    "padded on the left": attention(whole(("b", "s"), 0, 1), unidirectional=1, mask_filter_value=LOWEST, outputs=2),
    "cross": multi_head(X, ("b", "k", 16), ("b", "k", 6), weights(38), flags("b", "k"), ("b", 2, "s", "k")),
    "cross and causal": multi_head(X, ("b", "k", 16), ("b", "k", 16), unidirectional=1),
    "cross from a cache": multi_head(X, ("b", 2, "k", 8), ("b", 2, "k", 8), weights(48), whole(("b",), 1, "k")),
    "decoder": multi_head(
        X, X, X, weights(48), flags("b", "s", "p+s"), None, CACHE, CACHE, unidirectional=1, outputs=3
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_attention_agrees_with_onnxruntime_at_any_size(name):
    CASES[name].check(*CALLS)


@pytest.mark.parametrize("mask", [[3, 2, 0, 4, 8, 0, 4, 8], [[0]], [[0], [1]]])
def test_the_rarer_masks_agree_with_onnxruntime(mask):
    Case("Attention", (2, 4, 16), weights(16, 48), None, np.array(mask, np.int32), num_heads=2).check()


@pytest.mark.slow
def test_halves_are_computed_in_float32():
    w = weights(16, 48, dtype="float16")
    case = Case(
        "Attention",
        X,
        w,
        w[0],
        flags("b", "p+s"),
        PAST,
        num_heads=2,
        mask_filter_value=LOWEST,
        outputs=2,
        dtype="float16",
    )
    case.check(CALLS[0], tolerance=3e-3)


def test_the_scores_are_an_output():
    case = multi_head(X, X, X, None, None, (1, 1, "s", "s"), outputs=4)
    case.model.graph.output[3].type.tensor_type.elem_type = 1
    case.check(CALLS[0])


def test_a_shared_buffer_is_written_behind_what_is_used():
    used, buffer = Given((1,), "int32", lambda _, __, sizes: [sizes["p"]]), ("b", 2, 12, 8)
    case = multi_head(X, X, X, None, None, None, buffer, buffer, used, unidirectional=1, outputs=3)
    case.check({"b": 2, "s": 1, "p": 3}, {"b": 1, "s": 1, "p": 11})
    with pytest.raises(PipelineError, match="no room in its cache"):
        pipeline.compile(case.model).run(case.inputs(b=1, s=2, p=11))


def test_a_shared_buffer_of_keys_and_values_means_what_its_used_part_does():
    def truth(x, buffer):
        y, present = attention(None, PAST, unidirectional=1, outputs=2).by_onnxruntime(x, buffer[:, :, :, :3].copy())
        return y, np.concatenate([present, buffer[:, :, :, present.shape[3] :]], 3)

    case = attention(
        None, (2, "b", 2, 12, 8), None, np.int32(3), past_present_share_buffer=1, unidirectional=1, outputs=2
    )
    case.check(CALLS[0], truth=truth)


@pytest.mark.slow
def test_packed_inputs_mean_what_their_parts_do():
    def parts(x):
        return [x[:, :, :, number].reshape(*x.shape[:2], 16) for number in range(x.shape[3])]

    plain, cross = multi_head(X, X, X, weights(48)), multi_head(X, ("b", "k", 16), ("b", "k", 16))
    multi_head(("b", "s", 2, 3, 8), None, None, weights(48)).check(
        CALLS[0], truth=lambda x: plain.by_onnxruntime(*parts(x))
    )
    multi_head(X, ("b", "k", 2, 2, 8)).check(CALLS[0], truth=lambda q, x: cross.by_onnxruntime(q, *parts(x)))


def test_a_mask_for_the_longest_sequence_is_cut_to_the_positions_at_hand():
    plain = attention(flags("b", "s", "p+s"), PAST, outputs=2)
    case = attention(flags("b", 1, 12, 12), PAST, outputs=2)
    case.check(CALLS[0], truth=lambda x, mask, past: plain.by_onnxruntime(x, mask[:, 0, 3:8, :8].copy(), past))


@pytest.mark.slow
def test_rotation_goes_on_from_the_past():
    def truth(x, past):
        q, k, v = np.split(x @ weights(16, 48) + weights(48), 3, axis=2)
        turns = np.exp(1j * np.arange(3, 8)[:, None, None] * 10000.0 ** -np.array([0, 0.5]))

        def rotated(x):
            x = x.reshape(2, 5, 2, 8)
            z = (x[..., :2] + 1j * x[..., 2:4]) * turns
            return np.concatenate([z.real, z.imag, x[..., 4:]], -1).reshape(2, 5, 16).astype(np.float32)

        plain = multi_head(X, X, X, None, None, None, CACHE, CACHE, outputs=3)
        y, *present = plain.by_onnxruntime(rotated(q), rotated(k), v.copy(), *past)
        return y, np.stack(present)

    attention(None, PAST, do_rotary=1, rotary_embedding_dim=4, outputs=2).check(CALLS[0], truth=truth)


@pytest.mark.parametrize(
    ("case", "error", "words"),
    [
        (multi_head(X, X, X, *[None] * 6, whole(("b", 1, 4), 0, 0)), UnsupportedError, "uses input 9"),
        (multi_head(X, X, X, window=3), UnsupportedError, 'the attribute "window"'),
        (multi_head(("b", "s", 15), X, X), PipelineError, "cannot divide a width of 15 among 2 heads"),
        (multi_head(X, X, X, None, ("b", "s")), PipelineError, "needs integers as its mask"),
        (multi_head(X, X, X, None, None, None, CACHE), PipelineError, "lacks input 7"),
        (attention(qkv_hidden_sizes=[16, 16, 8]), PipelineError, "make up the 48 columns"),
        (Case("Attention", X, weights(16, 48), num_heads=0), PipelineError, "needs a num_heads above 0"),
    ],
)
def test_what_is_not_honoured_is_refused(case, error, words):
    with pytest.raises(error, match=words):
        pipeline.compile(case.model)
