"""Cuts a model short, such as before a tail that WebNN cannot express."""

from webnn_graph.ir.errors import Error, Option, suggestion
from webnn_graph.ir.graph import Graph
from webnn_graph.passes.base import Context, Pass, register_pass


@register_pass("select-outputs")
class SelectOutputs(Pass):
    """Make the values that the setting `outputs` names the graph's outputs."""

    whole_model = True

    def run(self, graph: Graph, context: Context) -> None:
        if names := context.settings.outputs:
            values = {x.name: x for node in graph for x in node.outputs} | graph.outputs
            for name in names:
                if name not in values:
                    hint = suggestion(name, values)
                    raise Error(f"{Option('outputs')}: no value is named {name!r}.{hint}")
            graph.set_outputs({name: values[name] for name in names})
            # At once, or the tail's assumptions about sizes would bind what is left.
            graph.erase_unused()
