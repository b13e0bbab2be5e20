"""Gives a model's inputs and outputs the names that its caller uses."""

from webnn_graph.ir.graph import Graph
from webnn_graph.ir.ports import rename_ports
from webnn_graph.passes.base import Context, Pass, register_pass


@register_pass("rename-ports")
class RenamePorts(Pass):
    """Rename inputs and outputs: `names` maps each old name to its new one."""

    whole_model = True
    preserves = ("legal",)

    names: dict[str, str]

    def run(self, graph: Graph, context: Context) -> None:
        rename_ports(graph, self.names)
