"""Moves a graph from ONNX's operators and types to WebNN's."""

from webnn_graph.ir.builder import Builder
from webnn_graph.ir.caches import mark_cache_lengths
from webnn_graph.ir.errors import Error
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.onnx.application import apply_rule, is_onnx
from webnn_graph.passes.base import Context, Pass, register_pass
from webnn_graph.passes.stand_in_types import use_stand_in_types


@register_pass("lower")
class Lower(Pass):
    """Replace each ONNX node by WebNN nodes, and each type that WebNN lacks by its stand-in."""

    requires = ("resolved",)
    provides = ("webnn",)

    def run(self, graph: Graph, context: Context) -> None:
        mark_cache_lengths(graph)
        for node in filter(is_onnx, graph):
            try:
                with Builder(node, truth="bool"):
                    results = apply_rule(node, graph.opsets) if node.is_used else []
            except Error as error:
                error.blame(node)
                raise
            node.replace_with(results)
        graph.opsets = {}
        use_stand_in_types(graph, context)
