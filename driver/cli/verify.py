"""The `verify` command."""

from argparse import Namespace
from functools import partial
from pathlib import Path

from webnn_graph.cli import options
from webnn_graph.cli.base import argument, command


@command(
    "verify",
    argument("model", type=Path, metavar="MODEL", help="an ONNX model, or a graph file"),
    argument("--inputs", type=Path, metavar="IN.npz", help="default: made up, at several sizes"),
    argument(
        "--tolerance",
        type=float,
        metavar="SHARE",
        help="of an output's largest value (default: 1e-3; 2e-2 with float16 or quantization)",
    ),
    argument(
        "--reproducer", type=Path, metavar="FILE", help="save the wrong part as an ONNX model"
    ),
    argument(
        "--output", type=Path, metavar="FILE", help="the form to verify, and where to keep it"
    ),
    argument(
        "--browser",
        nargs="?",
        const=True,
        metavar="PATH",
        help="run the module in Chromium (default: $WEBNN_GRAPH_BROWSER, or one on the PATH)",
    ),
    *options.ALL_FLAGS,
)
def verify_model(arguments: Namespace) -> None:
    """Convert a model, read the result back, and compare it with ONNX Runtime on the original."""
    from webnn_graph.verification.report import Verification

    show = partial(print, flush=True)
    how = arguments.inputs, arguments.tolerance, arguments.browser, arguments.reproducer
    given = options.given_options(arguments)
    Verification(show, *how).run(arguments.model, arguments.output, given, options.report)
