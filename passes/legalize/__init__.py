"""Rewrites a WebNN graph into what its target computes correctly.

This folder holds the machinery. The cures are in `general/`, `rustnn/` and `chromium/`.
"""

from webnn_graph.ir.errors import Unsupported
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.padding import padding_advice
from webnn_graph.ir.sizes import Undecided
from webnn_graph.ir.target import Target
from webnn_graph.passes.base import Context, Pass, register_pass
from webnn_graph.passes.legalize.base import QUIRKS, NodeQuirk
from webnn_graph.passes.legalize.rustnn.size_checks import remove_size_check
from webnn_graph.passes.rewriting import Rewrite, apply_rewrites


@register_pass("legalize")
class Legalize(Pass):
    """Rewrite, exactly, whatever the target lacks or gets wrong; refuse what cannot be."""

    requires = ("webnn",)
    provides = ("legal",)

    def run(self, graph: Graph, context: Context) -> None:
        if graph.is_program:
            return  # its stages are parts of their own
        if any(node.is_host_step for node in graph):
            raise Unsupported("The graph has host steps, so put split-stages just before legalize.")
        try:
            _cure(graph, context.target)
        except Undecided as error:
            error.add_remedy(padding_advice(error.dimensions))
            raise


def _cure(graph: Graph, target: Target) -> None:
    remove_size_check(graph)
    quirks = [QUIRKS.named(name) for name in target.quirks]
    # Cures of single nodes that follow each other share a sweep, and see each other's results.
    pending: list[Rewrite] = []
    for quirk in quirks:
        if isinstance(quirk, NodeQuirk):
            pending.append(quirk.as_rewrite(target))
        else:
            _sweep(graph, pending)
            quirk(graph, target)
    _sweep(graph, pending)


def _sweep(graph: Graph, pending: list[Rewrite]) -> None:
    if pending:
        apply_rewrites(graph, pending)
        pending.clear()
