"""`webnn-graph emit-js`."""

import sys
from argparse import Namespace
from pathlib import Path

from webnn_graph.cli.base import argument, command
from webnn_graph.ir.errors import Error


@command(
    "emit-js",
    argument("graph", type=Path, help="a .webnn or JSON file"),
    argument("--output", type=Path, metavar="MODULE.js", help="write it, with types and weights"),
    argument("--target", default="chromium", help="what to legalize for (default: chromium)"),
    argument("--plugin", action="append", default=[], metavar="FILE", help="a Python file to run"),
    argument("--weights", type=Path, metavar="PATH", help="the weights, if not beside the graph"),
    argument("--manifest", type=Path, metavar="PATH", help="their manifest, likewise"),
)
def emit_js(arguments: Namespace) -> None:
    """Print a graph as a JavaScript module that uses the graph's weights file.

    With --output the module gets a weights file of its own.
    """
    from webnn_graph.emitters.base import Output
    from webnn_graph.emitters.javascript import emit_module
    from webnn_graph.emitters.javascript.existing_weights import ExistingWeights
    from webnn_graph.emitters.javascript.files import Files
    from webnn_graph.emitters.javascript.module import model_text, module_text
    from webnn_graph.frontends.webnn.building import build_graph
    from webnn_graph.frontends.webnn.documents import read_document
    from webnn_graph.frontends.webnn.weights import Weights
    from webnn_graph.neighbours import MODULES, usual_names, writing
    from webnn_graph.passes.base import Context
    from webnn_graph.pipelines.configuration.loading import pipeline_of
    from webnn_graph.pipelines.debugging.observers import Timings
    from webnn_graph.pipelines.manager import run_pipeline
    from webnn_graph.pipelines.targets import load_target

    path, output = arguments.graph, arguments.output
    if output and output.suffix.lower() not in MODULES:
        raise Error(f"--output must end in .js or .mjs, but is {output}.")
    pipeline = pipeline_of("pad-dimensions, legalize", arguments.plugin)
    target = load_target(arguments.target)
    document, source = read_document(path)
    weights = Weights(path, document["notes"], arguments.weights, arguments.manifest)
    graph = build_graph(document, source, weights)
    context = Context(target=target, is_for_module=True)
    run_pipeline(pipeline, graph, context, [Timings()] if arguments.debug else [], arguments.debug)
    if output:
        # Named so that the module can lie beside the graph and the graph's own weights.
        own = Path(f"{output}.weights"), Path(f"{output}.manifest.json")
        with writing([output], [path, *weights.files]) as folder:
            emit_module(graph, Output(output, *own, False, target, folder.files))
        print(f"wrote {', '.join(map(str, folder.files.paths))}", file=sys.stderr)
        return
    model = model_text(graph, target, ExistingWeights(weights.entries, weights.absent))
    usual = usual_names(path)
    found = Files(
        path, [weights.path or usual.weights], weights.manifest or usual.manifest, weights.digest
    )
    text = module_text(graph, target, model, found if weights.entries or weights.absent else None)
    sys.stdout.buffer.write(text.encode())
