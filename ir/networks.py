"""A networkx view of a graph, for passes that want paths, dominators or components."""

from __future__ import annotations

from typing import TYPE_CHECKING

from webnn_graph.ir.graph import Graph, Node

if TYPE_CHECKING:
    import networkx


def to_networkx(graph: Graph) -> networkx.DiGraph[Node]:
    """The graph's nodes, with an edge from each to those that read its results.

    A node has the attribute `op`, and an edge has `values`: what flows along it. A node with
    subgraphs reads whatever they capture. Later edits to the graph do not show in the view.
    """
    import networkx

    view: networkx.DiGraph[Node] = networkx.DiGraph()
    view.add_nodes_from((node, {"op": node.op}) for node in graph)
    for node in graph:
        for value in dict.fromkeys(node.reads):
            if value.producer and value.producer in view:
                view.add_edge(value.producer, node)
                view.edges[value.producer, node].setdefault("values", []).append(value)
    return view
