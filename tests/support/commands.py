"""For tests of the command line."""

import sys
from pathlib import Path

# `webnn-graph` in a process of its own.
PROGRAM = sys.executable, "-c", "import sys, webnn_graph.cli as cli; sys.exit(cli.main())"


def snapshot(folder=Path()):
    """Every path under the folder, with the bytes of each file."""
    return {x: x.is_file() and x.read_bytes() for x in folder.rglob("*")}
