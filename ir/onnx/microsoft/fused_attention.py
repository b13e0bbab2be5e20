"""ONNX Runtime's attention operators."""

from collections.abc import Sequence
from typing import Any

from webnn_graph.ir import ops
from webnn_graph.ir.errors import Unsupported
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.rules import MICROSOFT, rule
from webnn_graph.ir.onnx.standard import attention as core
from webnn_graph.ir.onnx.standard.integer_products import matmul_integer_to_float
from webnn_graph.ir.sizes import equal

MASKED = -10000.0


def refuse(**features: object) -> None:
    for name, is_used in features.items():
        if is_used:
            raise Unsupported(f"{name} is not supported. Export the model without it.")


def _is_unmasked(mask: Value, query: Value, key: Value) -> Value:
    """A mask holds truth values, or each batch's end, or all ends and then all starts."""
    batch, keys = query.shape[0], core.key_positions(key)
    if mask.rank in (2, 3):
        return ops.unsqueeze(mask > 0, *range(1, 5 - mask.rank))
    if mask.rank == 1 and equal(mask.shape[0], 2 * batch):
        ends, starts = map(core.per_batch, ops.split(mask, [batch, batch], 0))
        return (keys < ends) & (keys >= starts)
    if mask.rank != 1 or equal(mask.shape[0], batch) is False:
        raise Unsupported(f"a mask of {mask.type} is not supported. Use one of [batch, length].")
    return keys < core.per_batch(mask)


@rule("MultiHeadAttention", domain=MICROSOFT)
def multi_head_attention(
    q: Value,
    k: Value | None = None,
    v: Value | None = None,
    bias: Value | None = None,
    mask: Value | None = None,
    attention_bias: Value | None = None,
    past_key: Value | None = None,
    past_value: Value | None = None,
    past_sequence_length: Value | None = None,
    cache_indirection: Value | None = None,
    *,
    num_heads: int,
    mask_filter_value: float = MASKED,
    scale: float = 0.0,
    unidirectional: int = 0,
) -> list[Value]:
    refuse(past_sequence_length=past_sequence_length, cache_indirection=cache_indirection)
    parts = [part for x in (q, k, v) if x for part in _unpacked(x)]
    if bias:
        hidden = q.shape[2] if q.rank == 3 else parts[0].shape[2]
        biases = ops.split(bias, [hidden, hidden, bias.count - 2 * hidden], 0)
        # Keys and values that come with heads are a cache, which has its bias already.
        parts = [x + b if x.rank == 3 else x for x, b in zip(parts, biases, strict=True)]
    query, key, value = (core.split_heads(x, num_heads) for x in parts)
    key, value = core.appended(past_key, key), core.appended(past_value, value)

    biases = [attention_bias] if attention_bias else []
    if mask:
        biases += core.penalty([_is_unmasked(mask, query, key)], q.dtype, mask_filter_value)
    if unidirectional and query.shape[2] != 1:
        queries = core.query_positions(query, past_key.shape[2] if past_key else 0)
        biases += core.penalty([core.key_positions(key) <= queries], q.dtype)
    attended = core.attend(query, key, value, biases, scale or None)
    return [core.merge_heads(attended.output), key, value, attended.biased]


def _unpacked(x: Value) -> list[Value]:
    """The tensors in [batch, length, heads, tensors, head size]."""
    if x.rank != 5:
        return [x]
    return [ops.flatten(part, 2) for part in ops.split(x, int(x.shape[3]), 3)]


def _self_attention(
    projected: Value,
    mask: Value | None,
    past: Value | None,
    attention_bias: Value | None,
    *,
    num_heads: int,
    qkv_hidden_sizes: Sequence[int] = (),
    mask_filter_value: float = MASKED,
    scale: float = 0.0,
    unidirectional: int = 0,
    do_rotary: int = 0,
    rotary_embedding_dim: int = 0,
    past_present_share_buffer: int = 0,
) -> list[Value]:
    refuse(do_rotary=do_rotary, past_present_share_buffer=past_present_share_buffer)
    q, k, v = ops.split(projected, qkv_hidden_sizes or 3, 2)
    past_key, past_value = (past and ops.select(past, 0, index) for index in (0, 1))
    y, key, value, _ = multi_head_attention(
        q,
        k,
        v,
        None,
        mask,
        attention_bias,
        past_key,
        past_value,
        num_heads=num_heads,
        mask_filter_value=mask_filter_value,
        scale=scale,
        unidirectional=unidirectional,
    )
    return [y, ops.stack([key, value], 0)] if key.shape == value.shape else [y]


@rule("Attention", domain=MICROSOFT)
def attention(
    x: Value,
    weights: Value,
    bias: Value | None = None,
    mask: Value | None = None,
    past: Value | None = None,
    attention_bias: Value | None = None,
    past_sequence_length: Value | None = None,
    **attributes: Any,
) -> list[Value]:
    projected = x @ weights + bias if bias else x @ weights
    return _self_attention(projected, mask, past, attention_bias, **attributes)


@rule("QAttention", domain=MICROSOFT)
def quantized_attention(
    x: Value,
    weights: Value,
    bias: Value,
    x_scale: Value,
    w_scale: Value,
    mask: Value | None = None,
    x_zero: Value | None = None,
    w_zero: Value | None = None,
    past: Value | None = None,
    **attributes: Any,
) -> list[Value]:
    projected = matmul_integer_to_float(x, weights, x_scale, w_scale, x_zero, w_zero, bias)
    return _self_attention(projected, mask, past, None, **attributes)


@rule("RotaryEmbedding", domain=MICROSOFT)
def rotary_embedding(
    x: Value,
    positions: Value,
    cos: Value,
    sin: Value,
    *,
    interleaved: int = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
    scale: float = 1.0,
    is_packed_batching: int = 0,
) -> Value:
    refuse(scale=scale != 1, is_packed_batching=is_packed_batching)
    if positions.rank < 2:  # only the first position is given
        positions = ops.arange(x.shape[-2], positions.dtype) + positions
    heads = num_heads if rotary_embedding_dim else x.shape[-1] // (2 * cos.shape[1])
    return core.rotary_embedding(
        x,
        cos,
        sin,
        positions,
        interleaved=interleaved,
        num_heads=heads,
        rotary_embedding_dim=rotary_embedding_dim,
    )
