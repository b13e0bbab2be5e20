"""Gathers and scatters by element, and scatters to one place twice, as plain ones on rows."""

import numpy as np

from webnn_graph.ir import ops
from webnn_graph.ir.decompositions.constants import precomputed
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import options_of
from webnn_graph.ir.sizes import Size, upper_bound
from webnn_graph.ir.target import Target
from webnn_graph.ir.types import product
from webnn_graph.passes.legalize.base import isolated_quirk, quirk
from webnn_graph.passes.legalize.nodes import around


@quirk("constant-element-indices", "webnn.gatherElements", "webnn.scatterElements")
def index_flattened(node: Node, target: Target) -> Value:
    """Index the flattened tensor with `gather` or `scatterND`.

    Chromium takes only constant indices in these operators. Those take this way too, as negative
    and repeated ones need the same care.
    """
    x, indices, *updates = node.operands
    axis = options_of(node)["axis"]
    shape = around(indices.shape, axis)
    along_axis = from_start(ops.reshape(indices, shape), x.shape[axis])
    outer, inner = ops.positions(shape, 0, "int32"), ops.positions(shape, 2, "int32")
    row = outer * x.shape[axis] + along_axis
    flat = ops.flatten(row * shape[2] + inner)
    if not updates:
        return ops.reshape(ops.gather(ops.flatten(x), flat), indices.shape)
    result = ops.scatterND(ops.flatten(x), ops.unsqueeze(flat, 1), ops.flatten(updates[0]))
    return ops.reshape(result, x.shape)


@isolated_quirk("scatter-adds-duplicates", "webnn.scatterND")
def keep_last_updates(node: Node) -> Value:
    """Of the updates to one place keep only the last, as ONNX Runtime does: Chromium adds them."""
    x, indices, updates = node.operands
    depth, count = int(indices.shape[-1]), product(indices.shape[:-1])
    height, width = product(x.shape[:depth]), product(x.shape[depth:])
    coordinates = ops.reshape(indices, [count, depth])
    rows = ops.constant(0, "int32")
    for axis in range(depth):
        column = from_start(ops.narrow(coordinates, 1, axis, 1), x.shape[axis])
        rows = rows * x.shape[axis] + column if axis else column
    table, updates = ops.reshape(x, [height, width]), ops.reshape(updates, [count, width])
    if rows.content and not rows.content.is_symbolic:
        places, from_end = np.unique(rows.content.array()[::-1], return_index=True)
        if len(places) < count:
            rows = ops.constant(places[:, None])
            updates = ops.take(updates, int(count) - 1 - from_end)
    elif upper_bound(count) > 1:
        # The updates that lose go to a spare row.
        rows = ops.where(_is_last(rows, height), rows, height)
        table = ops.pad(table, [0, 0], [1, 0])
    result = ops.scatterND(table, precomputed(rows), updates)
    return ops.reshape(ops.narrow(result, 0, 0, height), x.shape)


def _is_last(rows: Value, height: Size) -> Value:
    """Which of `rows` no later one repeats.

    Bit by bit of their positions, a 0 drops out if a rival for the same row shows a 1.
    That takes n log n steps, where comparing all pairs would take n squared.
    """
    count = rows.shape[0]
    unmarked, marks = ops.full([height + 1], 0, "int32"), ops.full([count], 1, "int32")
    rest = ops.positions(rows.shape, 0, "int32")
    is_alive = ops.constant(1, "uint8")
    last_position = min(upper_bound(count), 2**31) - 1
    for bit in reversed(range(last_position.bit_length())):
        is_set = rest >= 2**bit
        rest = ops.where(is_set, rest - 2**bit, rest)
        marked = ops.scatterND(unmarked, ops.where(is_alive & is_set, rows, height), marks)
        is_alive &= is_set | ops.equal(ops.gather(marked, rows), 0)
    return is_alive


def from_start(indices: Value, extent: Size) -> Value:
    """Indices as WebNN reads them, clamped and with negative ones from the end, in int32."""
    wide = ops.cast(indices, "int64") if indices.dtype == "uint32" else indices
    clamped = ops.cast(ops.min(ops.max(wide, -extent), extent - 1), "int32")
    return ops.where(clamped < 0, clamped + extent, clamped)
