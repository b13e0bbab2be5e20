"""One forward sweep that gives each value its type and, where it is known, its content."""

from collections.abc import Hashable, Mapping

from webnn_graph.ir.builder import MAX_SIZES, Builder
from webnn_graph.ir.caches import mark_cache_lengths
from webnn_graph.ir.errors import Error
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.onnx.application import apply_rule, is_onnx
from webnn_graph.ir.onnx.rules import RULES
from webnn_graph.ir.onnx.standard.control_flow import chosen_branch
from webnn_graph.ir.operator import OPERATORS
from webnn_graph.ir.tensors import ArrayTensor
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
    folded: dict[Hashable, list[Value]] = {}
    for node in graph:
        if node.op == "onnx.If" and (branch := chosen_branch(node)):
            _sweep(branch, opsets)
            for inner in list(branch):
                inner.move_before(node)
            for output, result in zip(node.outputs, branch.end.operands, strict=True):
                result.name = output.name if result.producer else result.name
            node.replace_with(branch.end.operands)
        elif all(x is None or x.type for x in node.inputs):
            key = _arithmetic_key(node)
            results = folded.get(key) or _results(node, opsets)
            if key and all(x.content for x in results):
                folded[key] = results
            for output, result in zip(node.outputs, results, strict=False):
                output.type, output.content = result.type, result.content


def _arithmetic_key(node: Node) -> Hashable:
    """All that decides a step of shape arithmetic, so that the layers of a model can share it."""
    if node.op == "onnx.Shape":
        return repr(node.attrs), *(x and x.shape for x in node.inputs)
    key: list[Hashable] = []
    for x in node.inputs:
        if not (x and isinstance(x.content, ArrayTensor) and x.content.count <= MAX_SIZES):
            return None
        array = x.content.array()
        key += x.type, tuple(array.flat) if x.content.is_symbolic else array.tobytes()
    # What has no stock rule may be random.
    is_decided = key and node.op in RULES and not node.subgraphs
    return (node.op, repr(node.attrs), len(node.outputs), *key) if is_decided else None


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
