"""PyTorch's attention, where its exporter has no translation or one that gives other results."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch
from onnxscript import ir
from onnxscript import opset18 as op
from onnxscript.function_libs.torch_lib.ops.nn import aten_scaled_dot_product_attention
from torch.nn import functional

_KEY_PADDING = 1  # the type of a mask of (batch, keys). The others broadcast as they are


def _scaled_dot_product(
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    """In ONNX. A query that sees no key gives zeros, as the padding before a decoder's prompt does."""
    operands, rank = (query, key, value), max(len(each.shape) for each in (query, key, value))
    result = aten_scaled_dot_product_attention(
        *map(_of_rank_4, operands), attn_mask, dropout_p, is_causal, scale, enable_gqa
    )
    if attn_mask is not None:
        hidden = 0.0 if attn_mask.dtype == ir.DataType.BOOL else -math.inf
        is_blind = op.Equal(op.ReduceMax(op.Cast(attn_mask, to=ir.DataType.FLOAT), [-1]), hidden)
        result = op.Where(is_blind, op.CastLike(0.0, query), result)
    return op.Squeeze(result, list(range(4 - rank))) if rank < 4 else result


def _of_rank_4(x: Any) -> Any:
    """The exporter takes no other, and reads the shape."""
    if (lacking := 4 - len(x.shape)) <= 0:
        return x
    made = op.Unsqueeze(x, list(range(lacking)))
    made.shape, made.dtype = ir.Shape([1] * lacking + list(x.shape)), x.dtype
    return made


def _attention(
    query: Any,
    key: Any,
    value: Any,
    width: int,
    heads: int,
    weight: Any,
    bias: Any,
    out_weight: Any,
    out_bias: Any,
    mask: Any = None,
    need_weights: bool = True,
    average_weights: bool = True,
    mask_type: int | None = None,
) -> tuple[Any, Any]:
    q, k, v = (
        functional.linear(*each).unflatten(-1, (heads, width // heads)).transpose(1, 2)
        for each in zip((query, key, value), weight.chunk(3), bias.chunk(3), strict=True)
    )
    scores = q @ k.transpose(2, 3) / math.sqrt(width // heads)
    if mask is not None:  # the fused operator hides a key wherever the mask is not 0, also if that is of floats
        scores = scores.masked_fill((mask[:, None, None] if mask_type == _KEY_PADDING else mask).bool(), -math.inf)
    shares = scores.softmax(-1)
    output = functional.linear((shares @ v).transpose(1, 2).flatten(2), out_weight, out_bias)
    return output, (shares.mean(1) if average_weights else shares) if need_weights else None


def _encoder_layer(x: Any, width: int, heads: int, *rest: Any) -> Any:
    projections, (use_gelu, norm_first, eps), norms = rest[:4], rest[4:7], (rest[7:9], rest[9:11])
    widening, narrowing, (mask, mask_type) = rest[11:13], rest[13:15], (*rest[15:], None, None)[:2]

    def attend(x: Any) -> Any:
        return _attention(x, x, x, width, heads, *projections, mask, False, False, mask_type)[0]  # type: ignore[call-arg]

    def feed_forward(x: Any) -> Any:
        activation = functional.gelu if use_gelu else functional.relu
        return functional.linear(activation(functional.linear(x, *widening)), *narrowing)

    for block, norm in zip((attend, feed_forward), norms, strict=True):
        if norm_first:
            x = x + block(functional.layer_norm(x, (width,), *norm, eps))
        else:
            x = functional.layer_norm(x + block(x), (width,), *norm, eps)
    return x


TRANSLATIONS = {torch.ops.aten.scaled_dot_product_attention.default: _scaled_dot_product}
#: What `torch.nn`'s transformer layers call at inference. An export never meets these, but Dynamo's graphs hold them.
UNFUSED: dict[Any, Callable[..., Any]] = {
    torch._native_multi_head_attention: _attention,
    torch._transformer_encoder_layer_fwd: _encoder_layer,
}
