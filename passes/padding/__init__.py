"""Makes a graph that is built at a capacity compute the model's result for every smaller size.

`choosing` decides what is padded, `preparing` leaves few kinds of operator, and `sweep` rebuilds
those by the rules in `operators/`.
"""

from webnn_graph.ir.graph import Graph
from webnn_graph.passes.base import Context, Pass, register_pass


@register_pass("pad-dimensions")
class PadDimensions(Pass):
    """Give dynamic dimensions a fixed capacity, and take their true sizes as inputs.

    Each axis keeps its true elements first, and an operator that combines elements masks the rest:

        y = reduceSum(x[n])  ->  y = reduceSum(where(iota(8) < size_of_n, x[8], 0))

    A module gets a padded twin of its graph, whose capacities it chooses in the page. Any other
    graph is padded itself, along the dimensions that were given a capacity.
    """

    requires = ("webnn",)
    is_finishing = True

    def run(self, graph: Graph, context: Context) -> None:
        if context.settings.pad_dims or (context.is_for_module and graph.dimensions):
            from webnn_graph.passes.padding.choosing import pad_as_asked

            pad_as_asked(graph, context)
