"""Writes one offline HTML page that draws a graph, or the steps of a conversion."""

from webnn_graph.emitters.base import Output, register_emitter
from webnn_graph.ir.graph import Graph


@register_emitter(".html")
def emit(graph: Graph, output: Output) -> None:
    """Writes the page, under the name of the model's file if there is one."""
    output.files.write_text(output.path, graph_page(graph, graph.file_name or output.path.name))


def graph_page(graph: Graph, title: str) -> str:
    """The page for one graph."""
    from webnn_graph.emitters.viewer.page import Page

    page = Page()
    page.add_step(graph.name, graph)
    return page.html(title)
