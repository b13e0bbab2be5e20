"""Replaces nodes by their results, where those are known and no larger than what they replace."""

from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.tensors import WHOLE_BYTES, ComputedTensor
from webnn_graph.passes.base import Context, Pass, register_pass
from webnn_graph.passes.stand_in_types import report_stand_in_types

NEGLIGIBLE_BYTES = 1 << 14  # a shared constant of this size may be stored twice


@register_pass("fold-constants")
class FoldConstants(Pass):
    """Replace each node whose operands are all known by a constant that holds its result.

    A node stays if its result is larger than what it replaces, as with fills, tiles and quantized
    weights, or than `max_bytes`.
    """

    requires = ("shapes",)

    max_bytes: int = 1 << 20

    def run(self, graph: Graph, context: Context) -> None:
        report_stand_in_types(graph.constants, context)  # a folded Cast would hide them
        for node in graph:
            if node.outputs and not node.output.content:
                continue  # the common case
            if all(x.content and x.dtype != "sequence" for x in node.outputs) and self._fits(node):
                constants = [Value.holding(x.content, x.name) for x in node.outputs if x.content]
                node.replace_with(constants)

    def _fits(self, node: Node) -> bool:
        """Whether storing its results takes at most `max_bytes`, and no more than it frees."""
        needed = sum(
            x.content.nbytes for x in node.outputs if isinstance(x.content, ComputedTensor)
        )
        if not needed:
            return True
        held = (max(x.content.nbytes, x.content.peak_bytes) for x in node.operands if x.content)
        if max(held, default=0) > max(self.max_bytes, WHOLE_BYTES):
            return False
        freed = sum(
            x.content.source_bytes
            for x in set(node.operands)
            if x.content and (len(x.users) == 1 or x.content.nbytes <= NEGLIGIBLE_BYTES)
        )
        return needed <= min(freed, self.max_bytes)
