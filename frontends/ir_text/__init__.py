"""Reads the printed IR (see `ir.formats.printer`). By hand, most of it may be left out:

input %x: float32[batch, 2]
%zero = float32[] {0}
%y = webnn.add(%x, %zero)
output %y
"""

from pathlib import Path

from webnn_graph.frontends.base import register_frontend
from webnn_graph.ir.errors import InvalidGraph
from webnn_graph.ir.graph import Graph


def parse_ir(text: str, path: Path = Path("<ir>")) -> Graph:
    """`path` is where the text is from: messages name it, and relative references start there."""
    from webnn_graph.frontends.ir_text.reader import read_text

    return read_text(text, path)


@register_frontend(".ir")
def read_ir(path: Path) -> Graph:
    """The graph in a file of printed IR."""
    try:
        return parse_ir(path.read_text(encoding="utf-8-sig"), path)
    except UnicodeDecodeError:
        raise InvalidGraph(f"{path} is not UTF-8 text, as printed IR is.") from None
