"""Indices that are out of range, as they may be in a branch that is not taken."""

from webnn_graph.ir import ops
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import Trait, having
from webnn_graph.ir.ranges import Ranges
from webnn_graph.ir.sizes import lower_bound
from webnn_graph.ir.webnn.indexing import indexed_sizes
from webnn_graph.passes.legalize.base import isolated_quirk
from webnn_graph.passes.rewriting import rebuilt


@isolated_quirk("unclamped-indices", *having(Trait.INDEXING))
def clamp_indices(node: Node) -> Value | None:
    """WebNN clamps indices. rustnn does so only for gathers, and only to a dynamic axis's bound."""
    x, indices, *updates = node.operands
    extents = indexed_sizes(node)
    if not updates and all(isinstance(size, int) for size in extents):
        return None
    least, most = Ranges().of(indices)
    if all(max(-least, most + 1) <= lower_bound(size) for size in extents):
        return None
    limit = ops.constant(extents if node.op.endswith("ND") else extents[0], "int64")
    clamped = ops.min(ops.max(ops.cast(indices, "int64"), -limit), limit - 1)
    return rebuilt(node, [x, clamped, *updates])[0]
