"""The command line. Results go to stdout and messages to stderr."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence

from webnn_graph.cli.base import COMMANDS
from webnn_graph.ir.errors import Error, os_errors_as_refusals
from webnn_graph.spelling import naming_flags

DEBUG_HELP = "verify the IR after each pass, time the passes, and show tracebacks"


class _Version(argparse.Action):
    """Looks the version up only when asked, which keeps start-up short."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(parser.prog, version(parser.prog))
        parser.exit()


def build_parser(only: str | None = None) -> argparse.ArgumentParser:
    """The parser of all registered commands. It is quicker to build for the `only` one in use."""
    parser = argparse.ArgumentParser("webnn-graph", description="A compiler from ONNX to WebNN.")
    parser.add_argument("--debug", action="store_true", help=DEBUG_HELP)
    parser.add_argument("-V", "--version", action=_Version, nargs=0, help="show the version")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in [only] if only else sorted(COMMANDS):
        run, arguments = COMMANDS[name]
        summary = (run.__doc__ or "").partition("\n")[0]
        subparser = commands.add_parser(name, help=summary, description=run.__doc__)
        subparser.set_defaults(run=run)
        for add_argument in arguments:
            add_argument(subparser)
        subparser.add_argument(
            "--debug", action="store_true", default=argparse.SUPPRESS, help=DEBUG_HELP
        )
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    first, *_ = (sys.argv[1:] if argv is None else argv) or [""]
    parser = build_parser(first if first in COMMANDS else None)
    if "_ARGCOMPLETE" in os.environ:  # the shell is asking for completions
        from argcomplete import autocomplete

        autocomplete(parser)
    arguments = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # whatever the locale
    try:
        with naming_flags(), os_errors_as_refusals():
            arguments.run(arguments)
    except Error as error:
        if arguments.debug:
            raise
        print(f"error: {error}", file=sys.stderr)
        return 1
    except UnicodeEncodeError:
        print("error: a name on the command line is not valid UTF-8. Change it.", file=sys.stderr)
        return 1
    except MemoryError:
        print("error: out of memory. Use smaller sizes or bounds.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    return 0


def script() -> int:
    """`main` as a whole process, whose objects nearly all live until it ends."""
    # numpy's idle threads would spin for 50 ms after its import. This is 2 ** 16 cycles.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    gc.set_threshold(1_000_000)
    status = main()
    gc.freeze()  # spares the collections at exit
    return status
