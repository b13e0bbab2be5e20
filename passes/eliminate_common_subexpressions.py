"""Computes, and stores, each thing once."""

from collections.abc import Hashable

from webnn_graph.ir.equal_tensors import first_equals
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.onnx.application import is_onnx
from webnn_graph.ir.onnx.rules import RULES
from webnn_graph.ir.tensors import Tensor
from webnn_graph.passes.base import Context, Pass, register_pass


@register_pass("eliminate-common-subexpressions")
class EliminateCommonSubexpressions(Pass):
    """Merge constants with equal bytes, then nodes with the same operator, operands and options."""

    def run(self, graph: Graph, context: Context) -> None:
        merge_equals(graph)


def merge_equals(graph: Graph) -> None:
    """Let the first of equal constants, and then of equal nodes, stand for the others."""
    constants = {x: x.content for x in graph.constants if x.content}
    firsts = first_equals(constants.values())
    kept: dict[Tensor, Value] = {}
    for value, content in constants.items():
        value.replace_with(kept.setdefault(firsts[content], value))
    seen: dict[Hashable, Node] = {}
    for node in graph:
        key = _node_key(node)
        first = seen.setdefault(key, node) if key else node
        if first is not node:
            node.replace_with(first.outputs)


def _node_key(node: Node) -> Hashable:
    if is_onnx(node) and (node.subgraphs or node.op not in RULES):  # it may be random
        return None
    # By their text, since 0.0 == -0.0; a tensor's text is its identity.
    attrs = repr(sorted(node.attrs.items())) if node.attrs else ""
    return node.op, node.inputs, attrs, tuple(bool(x.name or x.type) for x in node.outputs)
