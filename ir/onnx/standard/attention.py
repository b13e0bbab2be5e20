"""Attention and rotary embeddings: the standard operators, and the parts that all variants share.

Queries, keys and values have the shape [batch, heads, length, head size].
"""

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from webnn_graph.ir import ops
from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.rules import output_count, rule
from webnn_graph.ir.onnx.standard.normalization import widened
from webnn_graph.ir.sizes import Size, at_least
from webnn_graph.ir.types import with_size

FLOAT32, FLOAT64 = 1, 11


class Attended(NamedTuple):
    """The result, and the stages on the way to it."""

    output: Value
    scores: Value
    capped: Value
    biased: Value
    weights: Value


def split_heads(x: Value, heads: Size) -> Value:
    """From [batch, length, hidden size]. A tensor that has its heads already is left alone."""
    if x.rank == 4:
        return x
    batch, length, hidden = x.shape
    require(heads, "the number of heads is missing")
    return ops.transpose(ops.reshape(x, [batch, length, heads, hidden // heads]), [0, 2, 1, 3])


def merge_heads(x: Value) -> Value:
    """Back to [batch, length, hidden size]."""
    return ops.flatten(ops.transpose(x, [0, 2, 1, 3]), 2)


def appended(past: Value | None, new: Value) -> Value:
    """The cache, if there is one, followed by the new tokens."""
    return ops.concat([past, new], 2) if past else new


def per_batch(numbers: Value) -> Value:
    """A length or a position for each batch, ready to broadcast against the scores."""
    return ops.along(ops.cast(numbers, "int32"), 0, 4)


def key_positions(key: Value) -> Value:
    """The position of each key, as a row."""
    return ops.arange(key.shape[2], "int32")


def query_positions(query: Value, start: Value | Size) -> Value:
    """The position of each query, counted from `start`, as a column."""
    return ops.unsqueeze(ops.arange(query.shape[2], "int32"), 1) + start


def penalty(conditions: Sequence[Value], dtype: str, fill: float = -math.inf) -> list[Value]:
    """The bias, if one is needed, that hides the keys for which a condition is false."""
    if not conditions:
        return []
    return [ops.where(reduce(ops.logicalAnd, conditions), ops.constant(0, dtype), fill)]


def _grouped_product(a: Value, b: Value) -> Value:
    """`a @ b`, where each head of `b` serves a run of heads of `a`, without being copied."""
    heads, groups = a.shape[1], b.shape[1]
    if groups in (1, heads):
        return a @ b
    grouped = ops.reshape(a, with_size(a.shape, 1, groups, heads // groups))
    return ops.flatten(grouped @ ops.unsqueeze(b, 2), 1, 3)


def attend(
    query: Value,
    key: Value,
    value: Value,
    biases: Sequence[Value],
    scale: float | None,
    softcap: float = 0,
    sink: Value | None = None,
    wide_softmax: bool = False,
) -> Attended:
    """`sink` is the score, for each head, of a further key that has no value."""
    scale = int(query.shape[3]) ** -0.5 if scale is None else scale
    scores = _grouped_product(query * scale, ops.transpose(key, [0, 1, 3, 2]))
    capped = ops.tanh(scores / softcap) * softcap if softcap > 0 else scores
    biased = capped + reduce(ops.add, biases) if biases else capped
    logits = widened(biased) if wide_softmax else biased
    if sink:
        column = ops.expand(ops.along(sink, 1, 4), with_size(logits.shape, 3, 1))
        logits = ops.concat([logits, ops.cast(column, logits.dtype)], 3)
    weights = ops.cast(ops.narrow(ops.softmax(logits, axis=3), 3, 0, biased.shape[3]), value.dtype)
    return Attended(_grouped_product(weights, value), scores, capped, biased, weights)


def covering(bias: Value, length: Size) -> Value:
    """A bias for `length` keys. Those beyond its end are hidden."""
    if not at_least(length, bias.shape[-1]):  # then broadcasting assumes that they are equal
        return bias
    none = [0] * bias.rank
    return ops.pad(bias, none, [*none[1:], length - bias.shape[-1]], -math.inf)


@rule("Attention")
def attention(
    q: Value,
    k: Value,
    v: Value,
    mask: Value | None = None,
    past_key: Value | None = None,
    past_value: Value | None = None,
    lengths: Value | None = None,
    *,
    is_causal: int = 0,
    kv_num_heads: int = 0,
    q_num_heads: int = 0,
    qk_matmul_output_mode: int = 0,
    scale: float | None = None,
    softcap: float = 0.0,
    softmax_precision: int = 0,
    left_window_size: int = -1,
    right_window_size: int = -1,
) -> list[Value]:
    query = split_heads(q, q_num_heads)
    key = appended(past_key, split_heads(k, kv_num_heads))
    value = appended(past_value, split_heads(v, kv_num_heads))
    past_length = past_key.shape[2] if past_key else 0
    start = per_batch(lengths) - query.shape[2] if lengths else past_length
    keys, queries = key_positions(key), query_positions(query, start)
    conditions = [keys < per_batch(lengths)] if lengths else []
    if is_causal or right_window_size >= 0:
        conditions.append(keys <= (queries if is_causal else queries + right_window_size))
    if left_window_size >= 0:
        conditions.append(keys >= queries - left_window_size)
    biases = penalty(conditions, q.dtype)
    if mask:
        bias = penalty([mask], q.dtype)[0] if mask.dtype == "bool" else ops.cast(mask, q.dtype)
        biases = [reduce(ops.add, biases, covering(bias, key.shape[2]))]

    is_wide = softmax_precision in (FLOAT32, FLOAT64)
    y, *stages = attend(query, key, ops.cast(value, q.dtype), biases, scale, softcap, None, is_wide)
    if mask or lengths or left_window_size >= 0:  # a query that sees no key gives 0, not NaN
        best = ops.reduceMax(biases[0], axes=[biases[0].rank - 1], keepDimensions=True)
        is_blind = ops.equal(best, -math.inf)
        y = ops.where(is_blind, 0, y)
        if output_count() == 4:
            stages[3] = ops.where(is_blind, 0, stages[3])
    return [merge_heads(y) if q.rank == 3 else y, key, value, stages[qk_matmul_output_mode]]


def rotated(x: Value, cos: Value, sin: Value, interleaved: int) -> Value:
    """Turns pairs of features. The angles are [batch, length, pairs]; further features stay."""
    pairs = cos.shape[-1]
    cos, sin = ops.unsqueeze(cos, -3), ops.unsqueeze(sin, -3)
    if interleaved:
        first, second = (ops.narrow(x, 3, start, 2 * pairs - 1, 2) for start in (0, 1))
    else:
        first, second = (ops.narrow(x, 3, start, pairs) for start in (0, pairs))
    turned = [first * cos - second * sin, first * sin + second * cos]
    if interleaved:
        turned = [ops.flatten(ops.stack(turned, 4), 3)]
    return ops.concat([*turned, ops.narrow(x, 3, 2 * pairs, x.shape[3] - 2 * pairs)], 3)


@rule("RotaryEmbedding")
def rotary_embedding(
    x: Value,
    cos: Value,
    sin: Value,
    positions: Value | None = None,
    *,
    interleaved: int = 0,
    num_heads: Size = 0,
    rotary_embedding_dim: int = 0,
) -> Value:
    heads = split_heads(x, num_heads)
    pairs = (rotary_embedding_dim or heads.shape[3]) // 2
    tables = (ops.take(table, positions) if positions else table for table in (cos, sin))
    cos, sin = (ops.narrow(table, -1, 0, pairs) for table in tables)
    y = rotated(heads, cos, sin, interleaved)
    return merge_heads(y) if x.rank == 3 else y
