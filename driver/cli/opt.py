"""The `opt` command."""

import sys
from argparse import Namespace
from pathlib import Path

from webnn_graph.cli.base import argument, command
from webnn_graph.cli.options import (
    conversion_arguments,
    conversion_options,
    debugging_arguments,
    debugging_options,
    output_arguments,
    output_options,
    report,
)
from webnn_graph.ir.errors import Error

MAX_PRINTED_ELEMENTS = 1 << 16


@command(
    "opt",
    argument("input", type=Path, metavar="FILE", help="printed IR, or a model to start from"),
    argument("--passes", metavar="A,B", help="as in a pipeline: 'a, b: {option: 1}'"),
    argument(
        "--plugin",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="a Python file that --passes draws on; repeatable",
    ),
    argument(
        "--output",
        type=Path,
        metavar="FILE",
        help="finish the conversion and write it, or with .ir save the IR (default: print the IR)",
    ),
    output_arguments,
    conversion_arguments,
    debugging_arguments,
)
def opt(arguments: Namespace) -> None:
    """Run passes on an IR dump, and print the IR or finish the conversion."""
    from dataclasses import replace

    from webnn_graph.conversion import Options, convert_model, pipeline_for
    from webnn_graph.ir.formats.printer import print_graph
    from webnn_graph.pipelines.configuration.loading import load_pipeline, pipeline_of

    given = conversion_options(arguments) | output_options(arguments) | debugging_options(arguments)
    options = Options(**given)
    if not (options.pipeline or options.optimize):
        pipeline = pipeline_of(arguments.passes or "", arguments.plugin)
    elif arguments.passes is None and not arguments.plugin:
        pipeline = pipeline_for(options, resumes=True)
    else:
        raise Error("--passes and --plugin stand in for a pipeline. Give either them or one.")
    if arguments.output and arguments.output.suffix.lower() != ".ir" and not pipeline.is_legalizing:
        pipeline = replace(pipeline, stages=pipeline.stages + load_pipeline("default").stages)
    options.pipeline = pipeline
    conversion = convert_model(arguments.input, arguments.output, options)
    if not arguments.output:
        text = print_graph(
            conversion.graph, lambda x: x if x.count <= MAX_PRINTED_ELEMENTS else None
        )
        sys.stdout.write(text)
    report(conversion)
