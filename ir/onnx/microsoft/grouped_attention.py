"""ONNX Runtime's GroupQueryAttention, in whose cache each batch has a length of its own."""

from webnn_graph.ir import ops
from webnn_graph.ir.errors import InvalidGraph
from webnn_graph.ir.graph import Value
from webnn_graph.ir.host.dimensions import depends_on_data
from webnn_graph.ir.onnx.rules import APPLICATION, MICROSOFT, fails_if, refuse, rule, sizes
from webnn_graph.ir.onnx.standard import attention as core
from webnn_graph.ir.onnx.standard.normalization import rms_normalization
from webnn_graph.ir.sizes import Size, assume_equal, at_least, equal, maximum

OVERFLOW = (
    "total_sequence_length exceeds the cache of GroupQueryAttention, and a cache can grow by data "
    "only in a model that is converted with stages"
)


def _capacity(total_length: Value, past: Size, new: Size) -> Size:
    """The length of the present cache, which is the greater of the past one's and the total."""
    presents = APPLICATION.get().node.outputs[1:]
    if total_length.content is None and not any(x.users for x in presents):
        return past + new  # room enough, whether the cache grows or not
    if total_length.content is None and at_least(past, new) is not False:
        return past  # preallocated, which the graph checks
    (total,) = sizes(total_length)
    if at_least(past, total) or depends_on_data(total):
        return maximum(past, total)
    if equal(total, past + new) is False:
        return total
    return assume_equal(total, past + new, "the total length and that of the past and new tokens")


def _written(past: Value | None, new: Value, start: Value, capacity: Size) -> Value:
    """The past up to each batch's `start`, then the new tokens, then zeros."""
    if past is None or (past.shape[2] == 0 and capacity == new.shape[2]):
        return new
    slots = ops.unsqueeze(ops.arange(capacity, "int32"), 1)
    is_source = ops.equal(slots - start, ops.arange(new.shape[2], "int32"))
    room = ops.narrow(core.appended(past, new), 2, 0, capacity)
    return ops.where(slots < start, room, ops.cast(is_source, new.dtype) @ new)


def _given_positions(positions: Value, total_length: Value) -> Value:
    """For a first prompt, only the first of them counts."""
    length = positions.shape[1]
    counted = ops.arange(length, positions.dtype) + ops.take(ops.take(positions, 0), 0)
    return ops.where(ops.equal(total_length, length), counted, positions)


@rule("GroupQueryAttention", domain=MICROSOFT)
def group_query_attention(
    q: Value,
    k: Value | None,
    v: Value | None,
    past_key: Value | None,
    past_value: Value | None,
    last_positions: Value,
    total_length: Value,
    cos: Value | None = None,
    sin: Value | None = None,
    positions: Value | None = None,
    attention_bias: Value | None = None,
    sink: Value | None = None,
    k_scale: Value | None = None,
    v_scale: Value | None = None,
    q_norm: Value | None = None,
    k_norm: Value | None = None,
    *,
    num_heads: int,
    kv_num_heads: int,
    causal: int = 1,
    do_rotary: int = 0,
    local_window_size: int = -1,
    rotary_interleaved: int = 0,
    scale: float = 0.0,
    smooth_softmax: int = -1,
    softcap: float = 0.0,
    qk_norm_epsilon: float = 1e-6,
    q_norm_epsilon: float = 0.0,
    k_norm_epsilon: float = 0.0,
    qk_output: int = 0,
    sliding_window_cache: int = 0,
    k_quant_type: str = "NONE",
    v_quant_type: str = "NONE",
    kv_cache_bit_width: int = 0,
) -> list[Value]:
    refuse(
        k_scale=k_scale,
        v_scale=v_scale,
        qk_output=qk_output,
        sliding_window_cache=sliding_window_cache,
    )
    if k and v:
        query = core.split_heads(q, num_heads)
        key, value = core.split_heads(k, kv_num_heads), core.split_heads(v, kv_num_heads)
    else:
        heads = [num_heads, kv_num_heads, kv_num_heads]
        query, key, value = ops.split(core.split_heads(q, sum(heads)), heads, 1)
    length = assume_equal(query.shape[2], key.shape[2], "the lengths of the query and the key")
    if q_norm:
        query = rms_normalization(query, q_norm, epsilon=q_norm_epsilon or qk_norm_epsilon)
    if k_norm:
        key = rms_normalization(key, k_norm, epsilon=k_norm_epsilon or qk_norm_epsilon)

    ends = core.per_batch(last_positions) + 1
    capacity = _capacity(total_length, past_key.shape[2], length) if past_key else length
    if past_key and total_length.content is None and capacity == past_key.shape[2]:
        ends += fails_if(total_length > capacity, OVERFLOW)
    start = ops.max(ends - length, 0)  # a first prompt may be padded on the right
    queries = core.query_positions(query, start)
    if do_rotary:
        if not (cos and sin):
            raise InvalidGraph("do_rotary needs cos_cache and sin_cache")
        rows = (
            _given_positions(positions, total_length) if positions else ops.squeeze(queries, 1, 3)
        )
        angles = ops.take(cos, rows), ops.take(sin, rows)
        query, key = (core.rotated(x, *angles, rotary_interleaved) for x in (query, key))
    key = _written(past_key, key, start, capacity)
    value = _written(past_value, value, start, capacity)

    keys = core.key_positions(key)
    conditions = [keys <= queries if causal else keys < ends]
    if local_window_size >= 0:
        conditions.append(keys > queries - local_window_size)
    biases = core.penalty(conditions, q.dtype)
    if attention_bias:
        biases.append(core.covering(attention_bias, key.shape[2]))
    sink = sink or (ops.constant([0], q.dtype) if smooth_softmax == 1 else None)
    attended = core.attend(query, key, value, biases, scale or None, softcap, sink)
    return [core.merge_heads(attended.output), key, value]
