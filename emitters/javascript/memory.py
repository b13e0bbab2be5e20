"""Refuses a graph whose weights the browser cannot hold. It would lose its context on them."""

from webnn_graph.ir.errors import Remedy, Unsupported
from webnn_graph.ir.graph import Graph
from webnn_graph.ir.kernels import is_expanded_at_load
from webnn_graph.ir.target import Target
from webnn_graph.ir.types import byte_length


def check_weights_fit(graph: Graph, target: Target) -> None:
    """Narrow weights count as the floats that they become, unless integer kernels read them."""
    limit = target.max_weight_bytes
    for part in graph.parts() if limit else ():
        expanded = [x for x in part if is_expanded_at_load(x, target)]
        held = {*part.constants, *(x.output for x in expanded)}
        held -= {operand for x in expanded for operand in x.operands}
        needed = sum(byte_length(x.dtype, int(x.count)) for x in held)
        if limit and needed > limit:
            raise Unsupported(
                f"Its weights take {needed:,} bytes in the browser, and {target.name} holds "
                f"{limit:,} in one graph.",
                Remedy("With {}", "compress", "int8"),
                Remedy("and {} they stay 8-bit there.", "calibration", "DIR"),
                Remedy(
                    "For a browser that holds more, raise max_weight_bytes in a target profile."
                ),
            )
