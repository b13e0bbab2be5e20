"""Lowers a graph in which a size, a branch or a number of trips depends on data."""

from webnn_graph.ir.builder import Builder
from webnn_graph.ir.errors import Error
from webnn_graph.ir.graph import Graph, Node
from webnn_graph.ir.host.dimensions import defined_by, drop_needless_steps
from webnn_graph.ir.onnx.application import apply_rule, is_onnx
from webnn_graph.ir.onnx.host_rules import Host, hosted_by
from webnn_graph.passes.base import Context, Pass, register_pass
from webnn_graph.passes.check_static import lacks_a_type

MAY_BE_HUGE = ("onnx.If", "onnx.Loop", "onnx.Scan", "onnx.TopK")


@register_pass("add-host-steps")
class AddHostSteps(Pass):
    """Where shapes depend on data, lower the graph now, with host steps that define dimensions.

    Before:  y = onnx.Gather(x, onnx.NonZero(mask))
    After:   rows: int64[count, 1] = host.nonZero(mask, defines=[count])
             y = gather(x, transpose(rows))

    A node that still cannot be lowered stays, for `check-static` to explain.
    """

    requires = ("shapes",)
    whole_model = True

    def run(self, graph: Graph, context: Context) -> None:
        saves_work = bool(context.settings.stages)
        if not any(lacks_a_type(x) or (saves_work and x.op in MAY_BE_HUGE) for x in graph):
            return
        with hosted_by(Host(graph, context.settings.max_dims, saves_work)):
            for node in filter(is_onnx, graph):
                _lower(node, graph)
        graph.inner_dimensions = [x for node in graph for x in defined_by(node)]
        drop_needless_steps(graph)


def _lower(node: Node, graph: Graph) -> None:
    try:
        with Builder(node, truth="bool"):
            node.replace_with(apply_rule(node, graph.opsets))
    except Error:
        for output in node.outputs:  # its readers must not be lowered either
            output.type = output.content = None
