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
    from webnn_graph.emitters.staging import Staging
    from webnn_graph.emitters.viewer import graph_page
    from webnn_graph.frontends.base import FRONTENDS

    path = arguments.graph
    page = graph_page(FRONTENDS.get(path.suffix.lower(), FRONTENDS[".webnn"])(path), path.name)
    if arguments.output:
        with Staging([path]) as files:
            files.write_text(arguments.output, page)
    else:
        sys.stdout.buffer.write(page.encode())
