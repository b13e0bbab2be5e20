"""Reads `.webnn` text and JSON graphs, with their weights."""

from pathlib import Path

from webnn_graph.frontends.base import register_frontend
from webnn_graph.ir.graph import Graph


def read_graph(path: Path, weights: Path | None = None, manifest: Path | None = None) -> Graph:
    """The graph or program as written. Weights and manifest are sought beside it unless given.

    A graph whose weights are nowhere can be checked and drawn; reading a weight then fails.
    """
    from webnn_graph.frontends.webnn.building import build_graph
    from webnn_graph.frontends.webnn.documents import read_document
    from webnn_graph.frontends.webnn.program import is_program_file, read_program
    from webnn_graph.frontends.webnn.weights import Weights

    def read_stage(path: Path) -> Graph:
        document, source = read_document(path)
        return build_graph(document, source, Weights(path, document["notes"], weights, manifest))

    return read_program(path, read_stage) if is_program_file(path) else read_stage(path)


register_frontend(".webnn")(read_graph)
register_frontend(".json")(read_graph)
