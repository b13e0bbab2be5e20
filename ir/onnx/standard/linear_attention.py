"""Linear attention (gated DeltaNet and its relatives), without a step for each token.

Each head keeps a state matrix S. A token decays it, adds `outer(key, update)`, and reads it with
its query. The update is the value or, under the delta rule, `beta * (value - key @ S)`.

This is the chunkwise parallel form. Within a chunk the recurrence is a few matrix products, and a
whole chunk is an affine map of the state, so a prefix scan gives the state before each chunk.
Tensors have the shape [batch * heads, chunks, tokens of a chunk, features].
"""

from typing import NamedTuple

from webnn_graph.ir import ops
from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.rules import MICROSOFT, output_count, refuse, rule
from webnn_graph.ir.onnx.standard.attention import merge_heads, split_heads
from webnn_graph.ir.onnx.standard.shapes import eye
from webnn_graph.ir.sizes import Size, assume_at_least, maximum, minimum, upper_bound

CHUNK = 32
LONGEST_SINGLE_CHUNK = 128  # one chunk needs no size but the length, which every target can follow
UPDATE_RULES = ("linear", "gated", "delta", "gated_delta")


class _Chunks(NamedTuple):
    """What each chunk does to the state S that it starts from.

    Its updates are `values - recall @ S`, and it leaves `kept * S + keys @ updates`.
    """

    keys: Value
    values: Value
    recall: Value
    kept: Value

    def part(self, start: Size, count: Size) -> "_Chunks":
        return _Chunks._make(ops.narrow(x, 1, start, count) for x in self)

    def updates(self, state: Value) -> Value:
        return self.values - self.recall @ state


@rule("LinearAttention")
@rule("LinearAttention", domain=MICROSOFT)
def linear_attention(
    q: Value,
    k: Value,
    v: Value,
    past: Value | None = None,
    decay: Value | None = None,
    beta: Value | None = None,
    *,
    q_num_heads: int,
    kv_num_heads: int,
    v_num_heads: int = 0,
    update_rule: str = "gated_delta",
    scale: float = 0.0,
    chunk_size: int = 64,
    state_window: int = 0,
) -> list[Value]:
    """The output, the last state and, if the node asks for them, the states after each token."""
    refuse(state_window=state_window)
    require(update_rule in UPDATE_RULES, f"there is no update_rule {update_rule!r}")
    require(decay or "gated" not in update_rule, f"{update_rule} needs the input decay")
    require(beta or "delta" not in update_rule, f"{update_rule} needs the input beta")
    state_heads = v_num_heads or kv_num_heads
    require(min(q_num_heads, state_heads) > 0, "the numbers of heads must be positive")
    heads = max(q_num_heads, state_heads)
    batch, length = q.shape[:2]
    key_size, value_size = int(q.shape[2]) // q_num_heads, int(v.shape[2]) // state_heads
    past = past or ops.full([batch, state_heads, key_size, value_size], 0, q.dtype)
    if length == 0:
        y = ops.full([batch, 0, heads * value_size], 0, q.dtype)
        return [y, past, ops.full([batch, 0, *past.shape[1:]], 0, past.dtype)]
    assume_at_least(length, 1, "the number of tokens")
    longest = upper_bound(length)
    chunk = 1 if output_count() > 2 else longest if longest <= LONGEST_SINGLE_CHUNK else CHUNK

    def chunked(x: Value, own_heads: Size) -> Value:
        return _in_chunks(_for_each_head(split_heads(x, own_heads), heads), chunk)

    def of_state_heads(states: Value) -> Value:
        by_head = ops.reshape(states, [batch, heads, *states.shape[1:]])
        return ops.cast(ops.narrow(by_head, 1, 0, heads, heads // state_heads), past.dtype)

    gate = decay if decay and "gated" in update_rule else ops.full([batch, length, 1], 0, q.dtype)
    y, before, last = _recurrence(
        chunked(q, q_num_heads) * (scale or key_size**-0.5),
        chunked(k, k.shape[2] // key_size),
        chunked(v, state_heads),
        chunked(gate, minimum(gate.shape[2], state_heads)),
        chunked(beta, beta.shape[2]) if beta and "delta" in update_rule else None,
        ops.unsqueeze(_for_each_head(past, heads), 1),
    )
    y = ops.narrow(
        ops.reshape(y, [batch, heads, y.shape[1] * y.shape[2], value_size]), 2, 0, length
    )
    results = [merge_heads(ops.cast(y, q.dtype)), of_state_heads(ops.squeeze(last, 1))]
    if output_count() > 2:
        after = ops.narrow(ops.concat([before, last], 1), 1, 1, length)
        results.append(ops.move_axis(of_state_heads(after), 2, 1))
    return results


def _for_each_head(x: Value, heads: int) -> Value:
    """From [batch, fewer heads, ...] to float32 [batch * heads, ...]. Neighbours share a head."""
    batch, own, *rest = x.shape
    require(heads % int(own) == 0, f"{heads} heads cannot share {own}")
    x = ops.cast(x, "float32")
    if own != heads:
        x = ops.expand(ops.unsqueeze(x, 2), [batch, own, heads // own, *rest])
    return ops.reshape(x, [batch * heads, *rest])


def _in_chunks(x: Value, chunk: int) -> Value:
    """Splits the token axis. The zeros that fill up the last chunk leave the state as it is."""
    rows, length, features = x.shape
    if upper_bound(length) <= chunk:
        return ops.unsqueeze(x, 1)
    count, size = (length + chunk - 1) // chunk, minimum(length, chunk)
    filled = ops.pad(x, [0, 0, 0], [0, count * size - length, 0])
    return ops.reshape(filled, [rows, count, size, features])


def _recurrence(
    query: Value, key: Value, value: Value, gate: Value, beta: Value | None, state: Value
) -> tuple[Value, Value, Value]:
    """The outputs, the state before each chunk, and the last state. `gate` is the decay's log."""
    count, size = query.shape[1:3]
    token = ops.arange(size, "int32")
    row, column = ops.along(token, 0, 3), ops.along(token, 1, 3)
    # Summed for each pair of tokens: differences of running sums would cancel after a strong decay.
    between = ops.cumulativeSum(ops.where(row > column, ops.unsqueeze(gate, 3), 0), axis=2)
    fading = ops.where(row >= column, ops.exp(between), 0)
    since_start = ops.exp(ops.cumulativeSum(gate, axis=2))
    until_end = ops.exp(ops.cumulativeSum(gate, axis=2, exclusive=True, reversed=True))

    recall = ops.full(key.shape, 0, "float32")
    if beta:
        solver = _unit_lower_inverse(_scores(key * beta, key, fading))
        value, recall = solver @ (value * beta), solver @ (key * since_start * beta)
    kept = ops.exp(ops.reduceSum(gate, axes=[2], keepDimensions=True))
    chunks = _Chunks(_transposed(key * until_end), value, recall, _transposed(kept))

    before = _states_before(chunks, state)
    updates = chunks.updates(before)
    y = (query * since_start) @ before + _scores(query, key, fading) @ updates
    final = chunks.part(count - 1, 1)
    last_before, last_updates = (ops.narrow(x, 1, count - 1, 1) for x in (before, updates))
    return y, before, final.kept * last_before + final.keys @ last_updates


def _transposed(x: Value) -> Value:
    return ops.move_axis(x, -1, -2)


def _scores(a: Value, b: Value, fading: Value) -> Value:
    """The products of all pairs of tokens, with each feature faded by the decay between them."""
    if fading.shape[4] == 1:
        return a @ _transposed(b) * ops.squeeze(fading, 4)
    return ops.reduceSum(ops.unsqueeze(a, 3) * fading * ops.unsqueeze(b, 2), axes=[4])


def _unit_lower_inverse(x: Value) -> Value:
    """The inverse of the identity plus the part of `x` below its diagonal.

    Each step joins neighbouring diagonal blocks. A power series would overflow on similar keys.
    """
    size = x.shape[-1]
    token = ops.arange(size, "int32")
    inverse = eye([size, size], "float32")
    for level in range((upper_bound(size) - 1).bit_length()):
        block = token / 2**level
        is_second = ops.notEqual(block, block / 2 * 2)
        joins = ops.unsqueeze(is_second, 1) & ops.equal(ops.unsqueeze(block, 1), block + 1)
        inverse = inverse - inverse @ ops.where(joins, x, 0) @ inverse
    return inverse


def _states_before(chunks: _Chunks, state: Value) -> Value:
    """A prefix scan of the maps `S -> factor @ S + offset`. With one chunk it is all empty."""
    count = chunks.values.shape[1] - 1
    if count == 0:
        return state
    keys, values, recall, kept = chunks.part(0, count)
    identity = eye([keys.shape[2]] * 2, "float32")
    factor, offset = kept * identity - keys @ recall, keys @ values
    for level in range((upper_bound(count) - 1).bit_length()):
        done, rest = minimum(count, 2**level), maximum(count - 2**level, 0)
        first_factor, later_factor = ops.split(factor, [done, rest], 1)
        first_offset, later_offset = ops.split(offset, [done, rest], 1)
        earlier_factor, earlier_offset = (ops.narrow(x, 1, 0, rest) for x in (factor, offset))
        factor = ops.concat([first_factor, later_factor @ earlier_factor], 1)
        offset = ops.concat([first_offset, later_factor @ earlier_offset + later_offset], 1)
    return ops.concat([state, factor @ state + offset], 1)
