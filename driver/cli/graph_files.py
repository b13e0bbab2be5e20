"""`webnn-graph parse`, `serialize` and `validate`."""

import sys
from argparse import Namespace
from pathlib import Path

from webnn_graph.cli.base import argument, command
from webnn_graph.ir.errors import Unsupported

GRAPH = argument("graph", type=Path, help="a .webnn or JSON file")


@command("parse", GRAPH)
def parse(arguments: Namespace) -> None:
    """Print a .webnn graph as JSON."""
    from webnn_graph.emitters.webnn.json_form import json_chunks
    from webnn_graph.frontends.webnn.documents import read_document

    document, _ = read_document(arguments.graph)
    sys.stdout.buffer.writelines(map(str.encode, json_chunks(document)))


@command(
    "serialize", GRAPH, argument("--quantized", action="store_true", help="mark it @quantized")
)
def serialize(arguments: Namespace) -> None:
    """Print a JSON graph as .webnn text."""
    from webnn_graph.emitters.webnn.text_form import text_chunks
    from webnn_graph.frontends.webnn.documents import read_document

    document, _ = read_document(arguments.graph)
    document["quantized"] |= arguments.quantized
    try:
        text = "".join(text_chunks(document))
    except Unsupported as error:
        raise Unsupported(f"{arguments.graph}: {error}") from None
    sys.stdout.buffer.write(text.encode())


@command(
    "validate",
    GRAPH,
    argument("--weights-manifest", type=Path, metavar="PATH", help="check constants against it"),
    argument("--weights", type=Path, metavar="PATH", help="the weights, if not beside the graph"),
    argument("--target", help="check its limits too: webnn, rustnn, chromium or a file"),
)
def validate(arguments: Namespace) -> None:
    """Check a graph's names, operators, options, types, shapes and weights."""
    from webnn_graph.frontends.webnn import read_graph

    graph = read_graph(arguments.graph, arguments.weights, arguments.weights_manifest)
    if arguments.target:
        from webnn_graph.passes.legalize.general.limits import violations
        from webnn_graph.pipelines.targets import load_target

        target = load_target(arguments.target)
        graphs = (x for x in graph.parts() if not x.is_program)
        if problems := [problem for x in graphs for problem in violations(x, target)]:
            heading = f"{arguments.graph} is beyond the limits of the target {target.name}:"
            raise Unsupported("\n  ".join([heading, *problems]))
    print("OK", file=sys.stderr)
