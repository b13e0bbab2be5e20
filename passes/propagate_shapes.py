"""One forward sweep that gives each value its type and, where it is known, its content."""

from collections.abc import Mapping

from webnn_graph.ir.builder import Builder
from webnn_graph.ir.caches import mark_cache_lengths
from webnn_graph.ir.errors import Error
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.onnx.application import apply_rule, is_onnx
from webnn_graph.ir.onnx.standard.control_flow import chosen_branch
from webnn_graph.ir.operator import OPERATORS
from webnn_graph.passes.base import Context, Pass, register_pass


@register_pass("propagate-shapes")
class PropagateShapes(Pass):
    """Infer types and shapes, follow shape arithmetic, and inline each If that is decided.

    A node that cannot be resolved stays untyped, for `check-static` to explain.
    """

    requires = ("dimensions",)
    provides = ("shapes",)

    def run(self, graph: Graph, context: Context) -> None:
        mark_cache_lengths(graph)
        _sweep(graph, graph.opsets)


def _sweep(graph: Graph, opsets: Mapping[str, int]) -> None:
    for node in graph:
        if node.op == "onnx.If" and (branch := chosen_branch(node)):
            _sweep(branch, opsets)
            for inner in list(branch):
                inner.move_before(node)
            for output, result in zip(node.outputs, branch.end.operands, strict=True):
                result.name = output.name if result.producer else result.name
            node.replace_with(branch.end.operands)
        elif all(x is None or x.type for x in node.inputs):
            for output, result in zip(node.outputs, _results(node, opsets), strict=False):
                output.type, output.content = result.type, result.content


def _results(node: Node, opsets: Mapping[str, int]) -> list[Value]:
    try:
        if is_onnx(node):
            with Builder(None, truth="bool"):
                return apply_rule(node, opsets)
        with Builder(None, truth=node.output.dtype if node.output.type else "uint8"):
            return OPERATORS[node.op].results(*node.inputs, **node.attrs)
    except Error:
        return [Value() for _ in node.outputs]


def refresh_contents(graph: Graph) -> None:
    """Work out anew what nodes are known to give, as an edit may have changed what they read."""
    for node in graph:
        if any(x.content for x in node.outputs):
            for output, result in zip(node.outputs, _results(node, graph.opsets), strict=False):
                output.content = result.content
