"""Refuses a graph whose weights the browser cannot hold. It would lose its context on them."""

from webnn_graph.ir.errors import Remedy, Unsupported
from webnn_graph.ir.graph import Graph, Node
from webnn_graph.ir.kernels import DEQUANTIZE, is_expanded_at_load
from webnn_graph.ir.target import Target
from webnn_graph.ir.types import byte_length


def check_weights_fit(graph: Graph, target: Target) -> None:
    """Counts the least that each graph can be built with. `load` checks what it really takes."""
    limit = target.max_weight_bytes
    for part in graph.parts() if limit else ():
        blocked = [x for x in part if _has_blocks(x) and is_expanded_at_load(x, target)]
        held = {*part.constants, *(x.output for x in blocked)}
        held -= {operand for x in blocked for operand in x.operands}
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


def _has_blocks(node: Node) -> bool:
    """Weights with a scale for each block are floats in the browser, whatever `load` is told."""
    if node.op != DEQUANTIZE:
        return False
    codes, scale, _ = node.operands
    return scale.count != 1 and (scale.count, scale.count) not in zip(
        scale.shape, codes.shape, strict=True
    )
