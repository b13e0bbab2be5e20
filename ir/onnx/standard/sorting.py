"""TopK. Ties go to the lower index, and NaN ranks as infinity."""

from typing import Any

from webnn_graph.ir import ops
from webnn_graph.ir.errors import require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.onnx.rules import Argument, rule, sizes
from webnn_graph.ir.sizes import Size, assume_at_least, upper_bound
from webnn_graph.ir.types import is_float, value_range, with_size

SHORT_AXIS = 64


@rule("TopK")
def top_k(
    x: Value, k: Argument, *, axis: int = -1, largest: int = 1, sorted: int = 1
) -> list[Value]:
    axis = ops.axis_of(axis, x.rank)
    count, *others = sizes(k)
    require(not others, "k must hold one number")
    assume_at_least(x.shape[axis], count, "the axis that k elements are taken from")
    if count == 0:
        return [ops.full(with_size(x.shape, axis, 0), 0, dtype) for dtype in (x.dtype, "int64")]
    keys = ops.move_axis(_keys(x, largest), axis, -1)
    is_few = upper_bound(x.shape[axis]) > max(SHORT_AXIS, 4 * upper_bound(count))
    order = _by_selection(keys, count) if is_few else _by_ranking(keys, count)
    indices = ops.move_axis(order, -1, axis)
    return [ops.gatherElements(x, indices, axis=axis), ops.cast(indices, "int64")]


def _keys(x: Value, largest: int) -> Value:
    """Signed numbers, of which the greatest are wanted."""
    if is_float(x.dtype):
        keys = ops.where(ops.isNaN(x), float("inf"), x)
        return keys if largest else -keys
    keys = ops.cast(x, "int64" if x.dtype in ("uint32", "int64", "uint64") else "int32")
    if x.dtype == "uint64":
        keys = keys + value_range("int64")[0]
    return keys if largest else -1 - keys


def _by_ranking(keys: Value, count: Size) -> Value:
    """Counts the elements that beat each one: a few nodes, and quadratic work."""
    index = ops.arange(keys.shape[-1], "int32")
    own, other = ops.unsqueeze(keys, -1), ops.unsqueeze(keys, -2)
    is_beaten = ops.where(index < ops.unsqueeze(index, 1), other >= own, other > own)
    rank = ops.reduceSum(ops.cast(is_beaten, "int32"), axes=[keys.rank])
    wanted = ops.unsqueeze(ops.arange(count, "int32"), 1)
    chosen = ops.where(ops.equal(ops.unsqueeze(rank, -2), wanted), index, 0)
    return ops.reduceSum(chosen, axes=[keys.rank])


def _by_selection(keys: Value, count: Size) -> Value:
    """Strikes out the best element again and again: nodes and linear work for each result.

    It avoids `argMax`, because WebNN leaves open which of several equal elements that finds.
    """
    last: dict[str, Any] = {"axes": [keys.rank - 1], "keepDimensions": True}
    struck = ops.constant(upper_bound(keys.shape[-1]), "int32")
    index = ops.arange(keys.shape[-1], "int32")
    order: list[Value] = []
    for _ in range(upper_bound(count)):
        if order:
            is_taken = ops.equal(index, order[-1])
            keys = ops.where(is_taken, value_range(keys.dtype)[0], keys)
            index = ops.where(is_taken, struck, index)
        is_best = ops.equal(keys, ops.reduceMax(keys, **last))
        order.append(ops.reduceMin(ops.where(is_best, index, struck), **last))
    return ops.narrow(ops.concat(order, -1), -1, 0, count)
