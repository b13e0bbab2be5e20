"""ONNX Runtime's attention operators."""

from collections.abc import Sequence
from typing import Any

from webnn_graph.ir import ops
from webnn_graph.ir.errors import Unsupported, require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.microsoft.integer_products import matmul_integer_to_float
from webnn_graph.ir.onnx.rules import MICROSOFT, refuse, rule
from webnn_graph.ir.onnx.standard import attention as core
from webnn_graph.ir.onnx.standard.sequential import tensor_scatter
from webnn_graph.ir.sizes import Size, assume_at_least, equal

MASKED = -10000.0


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
    """With `past_sequence_length` the cache has a fixed size, and that many slots are filled."""
    refuse(cache_indirection=cache_indirection)
    parts = [part for x in (q, k, v) if x for part in _unpacked(x)]
    if bias:
        hidden = q.shape[2] if q.rank == 3 else parts[0].shape[2]
        biases = ops.split(bias, [hidden, hidden, bias.count - 2 * hidden], 0)
        # Keys and values that come with heads are a cache, which has its bias already.
        parts = [x + b if x.rank == 3 else x for x, b in zip(parts, biases, strict=True)]
    query, key, value = (core.split_heads(x, num_heads) for x in parts)
    start: Value | Size = past_key.shape[2] if past_key else 0
    is_visible = []
    if past_key and past_value and past_sequence_length:
        start = ops.reshape(past_sequence_length, [1])
        is_visible.append(core.key_positions(past_key) < start + key.shape[2])
        starts = ops.expand(start, key.shape[:1])
        key = tensor_scatter(past_key, key, starts)
        value = tensor_scatter(past_value, value, starts)
    else:
        key, value = core.appended(past_key, key), core.appended(past_value, value)
    has_free_slots = bool(is_visible)

    biases = [attention_bias] if attention_bias else []
    if mask:
        biases += core.penalty([_is_unmasked(mask, query, key)], q.dtype, mask_filter_value)
    if has_free_slots:
        for covered in biases:
            assume_at_least(key.shape[2], covered.shape[-1], "the cache and the masks of its keys")
        biases = [core.covering(x, key.shape[2]) for x in biases]
    if unidirectional and query.shape[2] != 1:
        is_visible.append(core.key_positions(key) <= core.query_positions(query, start))
    biases += core.penalty(is_visible, q.dtype)
    attended = core.attend(query, key, value, biases, scale or None)
    scores = [] if has_free_slots else [attended.biased]  # their size would depend on data
    return [core.merge_heads(attended.output), key, value, *scores]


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
    qkv_hidden_sizes: Sequence[int] = (),
    do_rotary: int = 0,
    rotary_embedding_dim: int = 0,
    past_present_share_buffer: int = 0,
    **shared: Any,
) -> list[Value]:
    refuse(do_rotary=do_rotary, past_present_share_buffer=past_present_share_buffer)
    q, k, v = ops.split(projected, qkv_hidden_sizes or 3, 2)
    past_key, past_value = (past and ops.select(past, 0, index) for index in (0, 1))
    y, key, value, _ = multi_head_attention(
        q, k, v, None, mask, attention_bias, past_key, past_value, **shared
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


@rule("MRotaryEmbedding", domain=MICROSOFT)
def multimodal_rotary_embedding(
    x: Value,
    positions: Value,
    cos: Value,
    sin: Value,
    *,
    mrope_section: Sequence[int],
    mrope_layout: int = 0,
    interleaved: int = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
    scale: float = 1.0,
    is_packed_batching: int = 0,
) -> Value:
    """A token has a position in time, height and width. Each pair of features turns by one."""
    refuse(is_packed_batching=is_packed_batching)
    pairs = rotary_embedding_dim // 2 or int(cos.shape[1])
    require(len(mrope_section) == 3, "mrope_section must hold three numbers")
    require(sum(mrope_section) == pairs, f"mrope_section must sum to {pairs}")
    if mrope_layout:  # the three take turns, and time has what is left
        streams = [i % 3 if i < 3 * mrope_section[i % 3] else 0 for i in range(pairs)]
    else:
        streams = [stream for stream, count in enumerate(mrope_section) for _ in range(count)]
    stream = ops.constant(streams, "int32")

    def angles(table: Value) -> Value:
        time, height, width = (
            ops.narrow(ops.take(table, ops.select(positions, 0, i)), 2, 0, pairs) for i in range(3)
        )
        mixed = ops.where(
            ops.equal(stream, 0), time, ops.where(ops.equal(stream, 1), height, width)
        )
        return mixed if scale == 1 else mixed * scale

    return core.rotary_embedding(
        x,
        angles(cos),
        angles(sin),
        interleaved=interleaved,
        num_heads=num_heads or x.shape[-1] // (2 * pairs),
        rotary_embedding_dim=rotary_embedding_dim,
    )
