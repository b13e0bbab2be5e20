"""Grouped-query attention, which exporters write by repeating each key and value head."""

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.patterns import match
from webnn_graph.passes.optimize.layout import swaps_last_axes
from webnn_graph.passes.rewriting import rewrite


@rewrite("webnn.matmul")
def repeated_heads(node: Node) -> Value | None:
    """Stack the queries that share a head as rows of one product, and drop the repetition."""
    left, right = node.operands
    swapped = swaps_last_axes(right)
    repeated = swapped or right
    found = match(repeated, ("reshape", ("expand", "shared")))
    if not found or not repeated.producer or not left.rank == repeated.rank == 4:
        return None
    shared, expanded = found["shared"], repeated.producer.operands[0]
    batch, heads, *matrix = repeated.shape
    if shared.rank != 5 or left.shape[:2] != (batch, heads):
        return None
    groups, repeats = expanded.shape[1:3]
    if shared.shape != (batch, groups, 1, *matrix):
        return None
    if expanded.shape != (batch, groups, repeats, *matrix):
        return None
    source = match(shared, ("reshape", "x"))
    shared = ops.reshape(source["x"] if source else shared, [batch, groups, *matrix])
    rows = ops.reshape(left, [batch, groups, repeats * left.shape[2], left.shape[3]])
    products = rows @ (ops.move_axis(shared, -1, -2) if swapped else shared)
    return ops.reshape(products, node.output.shape)
