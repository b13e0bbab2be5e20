"""Quirks whose cure still uses the operator that it cures, and so must not see its own result."""

from collections.abc import Callable

from webnn_graph.ir.builder import Builder
from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.target import Target
from webnn_graph.passes.legalize.base import graph_quirk

Cure = Callable[[Node], Value | None]


def wrapping_quirk(name: str, *ops: str) -> Callable[[Cure], Cure]:
    """Register a cure that runs once on each node of `ops`, in a sweep of its own."""

    def register(cure: Cure) -> Cure:
        @graph_quirk(name)
        def cure_each_once(graph: Graph, _: Target) -> None:
            for node in [x for x in graph if x.op in ops]:
                with Builder(node):
                    if result := cure(node):
                        node.replace_with([result])

        return cure

    return register
