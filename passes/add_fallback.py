"""Keeps a graph as it is before legalization, for browsers without WebNN."""

from dataclasses import replace

from webnn_graph.ir.graph import Graph
from webnn_graph.passes.base import Context, Pass, register_pass

# Its cure decides which bytes are stored, and both graphs must read the same.
SHARED_QUIRKS = ("slow-quantized-weights",)


@register_pass("add-fallback")
class AddFallback(Pass):
    """With the setting `fallback`, give a module's graph a copy for ONNX Runtime Web.

    `legalize` leaves the copy alone, so the cures for WebNN cost that runtime nothing. A graph that
    has none, or that a later pass edits, goes to the runtime as it is.
    """

    requires = ("webnn",)
    preserves = ("legal",)
    is_finishing = True

    def run(self, graph: Graph, context: Context) -> None:
        is_wanted = context.settings.fallback and context.is_for_module
        if not is_wanted or graph.padding or graph.is_program:
            return
        from webnn_graph.passes.legalize import Legalize
        from webnn_graph.passes.optimize import fused

        copy = fused(graph)
        copy.is_closed = True
        quirks = tuple(x for x in context.target.quirks if x in SHARED_QUIRKS)
        Legalize().run(copy, Context(target=replace(context.target, quirks=quirks)))
        copy.erase_unused()
        graph.fallback = copy
