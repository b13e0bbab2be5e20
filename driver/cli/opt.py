"""The `opt` command."""

import sys
from argparse import Namespace
from pathlib import Path

from webnn_graph.cli.base import argument, command
from webnn_graph.cli.options import ALL_FLAGS, given_options, report
from webnn_graph.ir.errors import Error

MAX_PRINTED_ELEMENTS = 1 << 16


@command(
    "opt",
    argument("input", type=Path, metavar="FILE", help="printed IR, or a model to start from"),
    argument("--passes", metavar="A,B", help="as in a pipeline: 'a, b: {option: 1}'"),
    argument(
        "--output",
        type=Path,
        metavar="FILE",
        help="finish the conversion and write it, or with .ir save the IR (default: print the IR)",
    ),
    *ALL_FLAGS,
)
def opt(arguments: Namespace) -> None:
    """Run passes on an IR dump, and print the IR or finish the conversion."""
    from dataclasses import replace

    from webnn_graph.conversion import convert_model, pipeline_for
    from webnn_graph.ir.formats.printer import print_graph
    from webnn_graph.pipelines.configuration.loading import load_pipeline, pipeline_of

    given = given_options(arguments)
    if not (arguments.pipeline or arguments.optimize):
        pipeline = pipeline_of(arguments.passes or "", arguments.plugins or ())
    elif arguments.passes is None:
        pipeline = pipeline_for(given, resumes=True)
    else:
        raise Error("--passes stands in for a pipeline. Give only one of the two.")
    if arguments.output and arguments.output.suffix.lower() != ".ir" and not pipeline.is_legalizing:
        pipeline = replace(pipeline, stages=pipeline.stages + load_pipeline("default").stages)
    conversion = convert_model(arguments.input, arguments.output, given | {"pipeline": pipeline})
    if not arguments.output:
        text = print_graph(
            conversion.graph, lambda x: x if x.count <= MAX_PRINTED_ELEMENTS else None
        )
        sys.stdout.write(text)
    report(conversion)
