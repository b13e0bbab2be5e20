"""The `run` command."""

import sys
from argparse import Namespace
from pathlib import Path

from webnn_graph.cli.base import argument, command


@command(
    "run",
    argument("graph", type=Path, help="a .webnn, JSON or .ir file"),
    argument("--inputs", type=Path, metavar="IN.npz", help="an array for each input, by name"),
    argument("--outputs", type=Path, metavar="OUT.npz", help="where to save the outputs"),
    argument("--backend", default="onnxruntime", help="onnxruntime (the default), numpy or coreml"),
    argument("--seed", type=int, help="make random operators repeat their numbers"),
    argument("--weights", type=Path, help="the weights, if they are not beside the graph"),
    argument("--manifest", type=Path, help="their manifest, if it is not beside the graph"),
)
def run_graph(arguments: Namespace) -> None:
    """Run a graph on the arrays of an .npz file, and list its outputs."""
    from webnn_graph.api import load
    from webnn_graph.frontends.webnn import read_graph
    from webnn_graph.ir.types import TensorType
    from webnn_graph.neighbours import writing
    from webnn_graph.pipelines.debugging.terminal import printable
    from webnn_graph.runtime import run
    from webnn_graph.runtime.arrays import read_arrays, write_arrays
    from webnn_graph.sources import weight_files

    path, weights, manifest = arguments.graph, arguments.weights, arguments.manifest
    graph = read_graph(path, weights, manifest) if weights or manifest else load(path)
    inputs = read_arrays(arguments.inputs) if arguments.inputs else {}
    outputs = run(graph, inputs, arguments.backend, seed=arguments.seed)
    for name, array in outputs.items():
        print(f"{printable(name)}: {TensorType(array.dtype.name, array.shape)}")
    if arguments.outputs:
        sources = filter(None, [path, weights, manifest, arguments.inputs, *weight_files(graph)])
        with (
            writing([arguments.outputs], sources) as folder,
            folder.files.open(arguments.outputs) as file,
        ):
            write_arrays(file, outputs)
        print(f"Wrote {arguments.outputs}", file=sys.stderr)
