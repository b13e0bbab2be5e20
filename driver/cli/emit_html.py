"""`webnn-graph emit-html`."""

import sys
from argparse import Namespace
from pathlib import Path

from webnn_graph.cli.base import argument, command


@command(
    "emit-html",
    argument("graph", type=Path, help="a .webnn, JSON, .ir or .onnx file"),
    argument("--output", type=Path, metavar="PATH", help="write the page here, not to stdout"),
)
def emit_html(arguments: Namespace) -> None:
    """Print an offline page that draws a graph."""
    from webnn_graph.emitters.viewer import graph_page
    from webnn_graph.frontends.base import FRONTENDS
    from webnn_graph.neighbours import writing
    from webnn_graph.sources import weight_files

    path = arguments.graph
    graph = FRONTENDS.get(path.suffix.lower(), FRONTENDS[".webnn"])(path)
    page = graph_page(graph, path.name)
    if arguments.output:
        with writing([arguments.output], [path, *weight_files(graph)]) as folder:
            folder.files.write_text(arguments.output, page)
    else:
        sys.stdout.buffer.write(page.encode())
