"""The `verify` command."""

from argparse import Namespace
from pathlib import Path

from webnn_graph.cli import options
from webnn_graph.cli.base import argument, command
from webnn_graph.ir.errors import Error


@command(
    "verify",
    argument("model", type=Path, metavar="MODEL", help="the ONNX model"),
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
    argument("--output", type=Path, metavar="FILE", help="keep the conversion: .webnn or .json"),
    *options.ALL_FLAGS,
)
def verify_model(arguments: Namespace) -> None:
    """Convert a model, read the result back, and compare it with ONNX Runtime on the original."""
    from tempfile import TemporaryDirectory

    from webnn_graph.runtime.arrays import read_arrays
    from webnn_graph.verification.checking import Checker
    from webnn_graph.verification.report import report
    from webnn_graph.verification.trial import Trial

    if arguments.tolerance is not None and not 0 <= arguments.tolerance < float("inf"):
        raise Error("--tolerance must be a number from 0 up, such as 1e-3.")
    given = read_arrays(arguments.inputs) if arguments.inputs else None
    flags = options.given_options(arguments)
    with TemporaryDirectory() as folder:
        output = arguments.output or Path(folder, "model.webnn")
        checker = Checker(Trial(arguments.model, flags, output), arguments.tolerance)
        conversion = checker.converted.conversion
        options.report(conversion if arguments.output else conversion._replace(files=[]))
        for line in report(checker, given, arguments.reproducer, [arguments.inputs]):
            print(line, flush=True)
