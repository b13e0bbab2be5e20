"""The `convert-onnx` command."""

from argparse import Namespace
from pathlib import Path

from webnn_graph.cli.base import argument, command
from webnn_graph.cli.options import ALL_FLAGS, given_options, report


@command(
    "convert-onnx",
    argument("--input", type=Path, required=True, metavar="MODEL", help="the ONNX model"),
    argument(
        "--output",
        type=Path,
        metavar="FILE",
        help=".webnn, .json, .js, .html, .onnx or .ir (default: MODEL's stem + .webnn, here)",
    ),
    *ALL_FLAGS,
)
def convert_onnx(arguments: Namespace) -> None:
    """Convert an ONNX model to WebNN."""
    from webnn_graph.conversion import convert_model
    from webnn_graph.summary import summarize

    given = given_options(arguments)
    conversion = convert_model(arguments.input, arguments.output, given, [".webnn"])
    print(summarize(conversion))
    report(conversion)
